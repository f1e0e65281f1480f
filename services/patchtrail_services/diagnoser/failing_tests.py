"""Shows that the tests which an issue calls wrong or flaky do fail on the base, and how often."""

from collections.abc import Sequence

from patchtrail_agent.tools.rejected import Rejected
from patchtrail_contracts.artifacts import FailingTests
from patchtrail_contracts.events import Prepared
from patchtrail_contracts.test_results import TestRun
from patchtrail_runtime.job import Job
from patchtrail_testing import describe_run, ids, run_tests
from patchtrail_testing.results import passed, red, statuses

MOST_TRIES = 20
#: This many failures say well enough how often a test fails.
ENOUGH_FAILURES = 3
BUDGET_S = 150


async def failing_on_base(job: Job, step: str, names: Sequence[str]) -> FailingTests:
    """The tests are tried alone and, if they never fail so, with the rest of their files."""
    paths = await job.trees.modes(job.run.workspace.base)
    named = [ids.resolve(name, paths) for name in names if name.strip()]
    tests = tuple(dict.fromkeys(filter(None, named)))
    if not (named and all(named)):
        raise Rejected("give as tests the id of each existing test that is wrong or flaky")
    runs: list[TestRun] = []
    for number, targets in enumerate(dict.fromkeys([tests, tuple(ids.files_of(tests))])):
        runs = await _tries(job, f"{step}/tries-{number}", tests, targets)
        if failed := [run for run in runs if _failures(run, tests)]:
            failing = sorted({test for run in failed for test in _failures(run, tests)})
            return FailingTests(tuple(failing), targets, len(runs), len(failed), failed[0])
    raise Rejected(
        f"these tests did not fail in {len(runs)} tries on the base",
        ". If they fail only elsewhere or more rarely, give_up with ask_person, and say what you found.",
    )


async def _tries(job: Job, step: str, tests: Sequence[str], targets: Sequence[str]) -> list[TestRun]:
    setup = await job.ledger.load(job.run.result(Prepared).setup)
    runs: list[TestRun] = []
    for number in range(1, MOST_TRIES + 1):
        seed = {"PYTHONHASHSEED": str(number)}
        run = await run_tests(job, f"{step}-{number}", setup, job.run.workspace.base, targets, variables=seed)
        if run.aborted or not (_failures(run, tests) or passed(statuses(run))):
            raise Rejected("these tests do not run; check their ids", f".\n{await describe_run(job, run)}")
        runs.append(run)
        failures = sum(bool(_failures(each, tests)) for each in runs)
        if failures == ENOUGH_FAILURES or sum(each.seconds for each in runs) > BUDGET_S:
            break
    return runs


def _failures(run: TestRun, tests: Sequence[str]) -> set[str]:
    return {failing for failing in red(statuses(run)) if any(ids.overlap(failing, test) for test in tests)}
