"""The proof for a wrong or flaky test: what failed on the base passes many times in a row on the patch."""

import math

from patchtrail_contracts.artifacts import FailingTests
from patchtrail_contracts.failure import Failure
from patchtrail_contracts.test_results import TestReport, TestSetup
from patchtrail_contracts.text import listed
from patchtrail_runtime.job import Job
from patchtrail_services.tester.verdict import passes
from patchtrail_testing import describe_run, run_tests
from patchtrail_testing.labels import IN_A_ROW
from patchtrail_testing.results import statuses

FEWEST_PASSES = 10
#: A test that still failed as often as on the base would get through this rarely.
LUCK = 0.01


def passes_needed(failing: FailingTests) -> int:
    passing = 1 - failing.failures / failing.tries
    return max(FEWEST_PASSES, math.ceil(math.log(LUCK, passing)) if passing else 0)


async def with_passes_in_a_row(
    job: Job, setup: TestSetup, report: TestReport, failing: FailingTests
) -> tuple[TestReport, Failure | None]:
    """The runs begin with the hash seeds under which the base failed."""
    runs, needed = dict(report.runs), passes_needed(failing)
    for number in range(1, needed + 1):
        label, seed = f"{IN_A_ROW}{number}", {"PYTHONHASHSEED": str(number)}
        run = runs[label] = await run_tests(job, label, setup, job.run.workspace, failing.targets, variables=seed)
        if still_red := tuple(test for test in failing.tests if not passes(test, statuses(run))):
            reason = f"{listed(still_red)} must pass {needed} times in a row, and did not in run {number}."
            failure = job.failure(reason, detail=await describe_run(job, run))
            return report.replace(runs=runs, still_red=still_red), failure
    flaky = tuple(test for test in report.flaky if test not in failing.tests)
    return report.replace(runs=runs, flaky=flaky, repaired=failing.tests, passes_in_a_row=needed), None
