"""Limits on a run's processor time, which a busy machine does not use up any sooner."""

import math
import signal
from importlib.resources import files
from typing import NamedTuple

from patchtrail_contracts.sandbox import Outcome
from patchtrail_contracts.test_results import TestCase
from patchtrail_testing.runners import Runner
from patchtrail_testing.runners.pytest import Pytest
from patchtrail_testing.runners.runner import Launch

_PLUGIN = "patchtrail_cpu_limits"
_SOURCE = files(__package__).joinpath(f"{_PLUGIN}.py").read_bytes()
STOPPED = "Stopped for lack of time."


class CpuLimits(NamedTuple):
    #: For each process of the run.
    run_s: float
    #: For one test, if pytest runs it. It is then skipped, and the others go on.
    test_s: float

    def applied(self, runner: Runner, launch: Launch) -> Launch:
        script = f"ulimit -c 0; ulimit -S -t {math.ceil(self.run_s)}\n{launch.script}"
        if not isinstance(runner, Pytest):
            return Launch(script, launch.files)
        variables = f"export PYTEST_PLUGINS={_PLUGIN} PATCHTRAIL_LONGEST_TEST_S={self.test_s}"
        return Launch(f"{variables}\n{script}", launch.files | {f"python/{_PLUGIN}.py": _SOURCE})

    @staticmethod
    def noted(outcome: Outcome) -> Outcome:
        return outcome.replace(limit="time") if outcome.exit_status == 128 + signal.SIGXCPU else outcome


def was_stopped(case: TestCase) -> bool:
    return case.status != "passed" and STOPPED in case.message
