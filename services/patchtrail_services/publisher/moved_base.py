"""A base that moved during the run is tested again, before the pull request says anything about it."""

from patchtrail_contracts.events import Described, Prepared, TestsCompared
from patchtrail_contracts.settings import Snapshot
from patchtrail_contracts.workspace import Workspace
from patchtrail_forge.pull_request.markdown import code
from patchtrail_forge.pull_request.phrases import phrases_for
from patchtrail_runtime.job import Job, StageFailure
from patchtrail_services.publisher.failures import fatal_failure
from patchtrail_testing import ids, run_tests
from patchtrail_testing.results import exit_agrees, passed, red, statuses
from patchtrail_workspace.git import GitError


async def retest_on_moved_base(job: Job, moved: Snapshot) -> str:
    """Run the suite on the patch as it would merge. Gives the PR's note."""
    run, base = job.run, Workspace(moved.tree)

    def refusal(what: str) -> StageFailure:
        reason = f"{moved.branch} moved to {moved.commit[:12]} during the run, and {what}; start again from there."
        return fatal_failure(reason)

    try:
        merged = base.edited(await job.trees.changes_in_patch(base, await job.ledger.read(run.result(Described).diff)))
    except GitError:
        raise refusal("the patch no longer applies") from None
    setup = await job.ledger.load(run.result(Prepared).setup)
    report = await job.ledger.load(run.result(TestsCompared).report)
    limit = max(run.settings.test_timeout_s, run.settings.suite_budget_s)
    outcome = await run_tests(
        job, f"merged-suite/{moved.commit}", setup, merged, without=report.too_slow, timeout_s=limit
    )
    after = statuses(outcome)
    had_green = set(report.ran) - set(report.failing_on_base)
    if outcome.limit or not exit_agrees(outcome) or (had_green and not passed(after)):
        raise refusal("the tests do not run to their end there")
    failing = red(after) - set(report.flaky)
    if failing:
        failing -= red(
            statuses(
                await run_tests(
                    job, f"moved-suite/{moved.commit}", setup, base, without=report.too_slow, timeout_s=limit
                )
            )
        )
    # A file that the base could not load is fixed as a whole, and now reports as its tests.
    green = {each for test in passed(after) for each in (test, *ids.parents(test))}
    if blamed := sorted(failing | (set(report.fixed) - green)):
        raise refusal(f"with the patch these tests fail there: {', '.join(blamed[:5])}")
    note = (await phrases_for(job.ledger, run)).moved
    return note.format(branch=code(moved.branch or ""), commit=moved.commit, passed=len(passed(after)), ran=len(after))
