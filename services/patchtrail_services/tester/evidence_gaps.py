"""Why the evidence for a patch does not hold, if it does not."""

from collections.abc import Collection, Iterator

from patchtrail_contracts.failure import Failure, FailureClass
from patchtrail_contracts.run import RunKind
from patchtrail_contracts.test_results import TestRun
from patchtrail_runtime.job import Job
from patchtrail_services.tester.verdict import Runs, Verdict, is_among
from patchtrail_testing.labels import BEFORE, OWN
from patchtrail_testing.results import exit_agrees, red, status_of, statuses
from patchtrail_testing.summary import describe_run, listed


async def evidence_failure(
    job: Job, shards: Collection[Runs], verdict: Verdict, *, needs_a_test: bool
) -> Failure | None:
    for before, after in _pairs(shards):
        if after.limit:
            return await _over_limit(job, before, after)
        # No test is red, so the refusal alone failed the command.
        if not exit_agrees(after) and (refusal := _new_refusal(before, after)):
            return job.failure(refusal, FailureClass.PERMISSION, detail=await describe_run(job, after))
    if blamed := verdict.still_red | verdict.broken:
        return await _red_tests(job, shards, verdict, blamed)
    for before, after in _pairs(shards):
        if not exit_agrees(after):
            reason = f"The test command exited with {after.exit_status}, which is not what its tests reported."
            kind = FailureClass.ENVIRONMENT if before and not exit_agrees(before) else None
            advice = " It does so on the base too; correct the command." if kind else ""
            return job.failure(reason + advice, kind, detail=await describe_run(job, after))
    if needs_a_test and not verdict.supporting:
        details = [await describe_run(job, after) for _, after in _pairs(shards)]
        reason = (
            "No test passed on the patch." if verdict.ran else "No test was collected, so nothing checks the patch."
        )
        return job.failure(reason, FailureClass.TEST_SELECTION, detail="\n\n".join(details))
    return None


def _pairs(shards: Collection[Runs]) -> Iterator[tuple[TestRun | None, TestRun]]:
    """Each first run on the patch, after its counterpart on the base."""
    return ((runs.get(before), runs[label]) for runs in shards for label, before in BEFORE.items() if label in runs)


def _new_refusal(before: TestRun | None, after: TestRun) -> str | None:
    is_new = after.refused and not (before and before.refused)
    return f"The sandbox refused {after.refused}, which the base does not ask for." if is_new else None


async def _over_limit(job: Job, before: TestRun | None, after: TestRun) -> Failure:
    seconds = job.run.settings.test_timeout_s
    what = f"timed out after {seconds:g} s" if after.limit == "time" else f"went over the {after.limit} limit"
    detail = await describe_run(job, after)
    if before and before.limit == after.limit:
        advice = "Raise test_timeout_s or narrow --test." if after.limit == "time" else "The operator can raise it."
        return job.failure(f"The tests {what}, on the base too. {advice}", FailureClass.ENVIRONMENT, detail=detail)
    return job.failure(f"The tests {what} with the patch, and not on the base.", detail=detail)


async def _red_tests(job: Job, shards: Collection[Runs], verdict: Verdict, blamed: set[str]) -> Failure:
    reasons: list[str] = []
    details: list[str] = []
    if verdict.still_red:
        reasons.append(f"These new tests do not pass with the patch: {listed(verdict.still_red)}.")
    if verdict.broken:
        reasons.append(f"The patch breaks, skips or loses tests of the base: {listed(verdict.broken)}.")
    own = statuses(*(runs.get(OWN) for runs in shards))
    kind = None
    if verdict.broken and verdict.fixed & own.keys() and not any(status_of(test, own) for test in verdict.broken):
        reasons.append("If its new tests are meant to replace them, a person must decide that.")
        kind = FailureClass.PERMISSION if job.run.kind is RunKind.CHECK and not verdict.still_red else None
    told: set[str] = set()
    for before, after in _pairs(shards):
        failing = {test for test in red(statuses(after)) - told if is_among(test, blamed)}
        if failing or (not exit_agrees(after) and not details):
            details.append(await describe_run(job, after, failing))
            told |= failing
        if failing and not kind and (refusal := _new_refusal(before, after)):
            reasons.append(refusal)
            kind = FailureClass.PERMISSION
    if silent := {test for test in blamed if not is_among(test, told)}:
        details.append(f"Skipped, or did not report: {listed(silent, 20)}")
    return job.failure(" ".join(reasons), kind, detail="\n\n".join(details))
