"""The known test runners. A new one is a file here and a line in RUNNERS."""

from functools import lru_cache

from patchtrail_contracts.test_results import TestSetup
from patchtrail_testing.runners.bun import Bun
from patchtrail_testing.runners.cargo import Cargo
from patchtrail_testing.runners.command import AnyCommand
from patchtrail_testing.runners.django import Django
from patchtrail_testing.runners.go import GoTest
from patchtrail_testing.runners.gradle import Gradle
from patchtrail_testing.runners.jest import Jest
from patchtrail_testing.runners.maven import Maven
from patchtrail_testing.runners.mocha import Mocha
from patchtrail_testing.runners.node import NodeTest
from patchtrail_testing.runners.pytest import Pytest
from patchtrail_testing.runners.runner import Runner
from patchtrail_testing.runners.unittest import Unittest
from patchtrail_testing.runners.vitest import Vitest

__all__ = ["RUNNERS", "AnyCommand", "Runner", "recognise", "runner_for"]

RUNNERS: tuple[type[Runner], ...] = (
    Pytest,
    Unittest,
    Django,
    NodeTest,
    Jest,
    Vitest,
    Mocha,
    Bun,
    GoTest,
    Cargo,
    Maven,
    Gradle,
)


def recognise(command: str) -> Runner:
    runners = (kind(command) for kind in RUNNERS)
    return next((runner for runner in runners if runner.start), AnyCommand(command))


def runner_for(setup: TestSetup) -> Runner:
    return _runner(setup.runner, setup.command)


@lru_cache(64)
def _runner(name: str, command: str) -> Runner:
    """This is cached, because it is called for every test file and parsing a command is slow."""
    return next((kind for kind in RUNNERS if kind.name == name), AnyCommand)(command)
