"""The known test runners. A new one is a file here and a line in RUNNERS."""

from functools import lru_cache

from patchtrail_contracts.testing import TestSetup
from patchtrail_services.shared.testing.runners.cargo import Cargo
from patchtrail_services.shared.testing.runners.command import AnyCommand
from patchtrail_services.shared.testing.runners.django import Django
from patchtrail_services.shared.testing.runners.go import GoTest
from patchtrail_services.shared.testing.runners.jest import Jest
from patchtrail_services.shared.testing.runners.maven import Maven
from patchtrail_services.shared.testing.runners.mocha import Mocha
from patchtrail_services.shared.testing.runners.node import NodeTest
from patchtrail_services.shared.testing.runners.pytest import Pytest
from patchtrail_services.shared.testing.runners.runner import Runner
from patchtrail_services.shared.testing.runners.unittest import Unittest
from patchtrail_services.shared.testing.runners.vitest import Vitest

__all__ = ["RUNNERS", "AnyCommand", "Runner", "recognise", "runner_for"]

RUNNERS: tuple[type[Runner], ...] = (
    Pytest,
    Unittest,
    Django,
    NodeTest,
    Jest,
    Vitest,
    Mocha,
    GoTest,
    Cargo,
    Maven,
)


def recognise(command: str) -> Runner:
    runners = (kind(command) for kind in RUNNERS)
    return next((runner for runner in runners if runner.start), AnyCommand(command))


def runner_for(setup: TestSetup) -> Runner:
    return _runner(setup.runner, setup.command)


@lru_cache(64)
def _runner(name: str, command: str) -> Runner:
    """Asked for once for every test file, and parsing the command is slow."""
    return next((kind for kind in RUNNERS if kind.name == name), AnyCommand)(command)
