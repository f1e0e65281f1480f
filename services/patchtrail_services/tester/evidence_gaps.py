"""Why the evidence for a patch does not hold, if it does not."""

from collections.abc import Collection, Mapping, Sequence

from patchtrail_code.languages.file_roles import is_prose
from patchtrail_contracts.failure import Failure, FailureClass
from patchtrail_contracts.rule_names import allow_hint
from patchtrail_contracts.test_results import ShardOutcome, TestRun, TestSetup
from patchtrail_contracts.text import listed
from patchtrail_runtime.job import Job
from patchtrail_services.tester.verdict import is_among
from patchtrail_testing.execute import commands_of, suite_of
from patchtrail_testing.ids import EVERYTHING, files_of
from patchtrail_testing.labels import BASE, OWN, PATCHED, is_on_the_patch
from patchtrail_testing.preparation.smoke_run import cause_of_stop
from patchtrail_testing.preparation.unusable import how_to_set, not_run_failure
from patchtrail_testing.results import RED, exit_agrees, passed, plain_log, red, shortened, statuses
from patchtrail_testing.runners import runner_for
from patchtrail_testing.runners.command import REACHED_ITS_END
from patchtrail_testing.runners.complaints import has_runner, is_complaint
from patchtrail_testing.summary import describe_run


async def unsound_run(job: Job, before: TestRun, after: TestRun) -> Failure:
    """For a run on the patch that hit a limit, or whose exit status is not what its tests reported."""
    detail = await describe_run(job, after)
    if after.limit:
        seconds = job.run.settings.test_timeout_s
        what = f"timed out after {seconds:g} s" if after.limit == "time" else f"went over the {after.limit} limit"
        if before.limit != after.limit:
            return job.failure(f"The tests {what} with the patch, and not on the base.", detail=detail)
        advice = "Raise test_timeout_s or narrow --test." if after.limit == "time" else "The operator can raise it."
        return job.failure(f"The tests {what}, on the base too. {advice}", FailureClass.ENVIRONMENT, detail=detail)
    if after.refused and not before.refused:
        return job.failure(_refusal(after), FailureClass.PERMISSION, detail=detail)
    reason = f"The test command exited with {after.exit_status}, which is not what its tests reported."
    if exit_agrees(before):
        return job.failure(reason, detail=detail)
    reason += " It does so on the base too; correct the command."
    return job.failure(reason, FailureClass.ENVIRONMENT, detail=detail)


async def red_tests(job: Job, found: ShardOutcome, runs: Mapping[str, TestRun], fixed: set[str]) -> Failure | None:
    if not (blamed := found.still_red | found.broken):
        return None
    reasons: list[str] = []
    if found.still_red:
        reasons.append(f"These new tests do not pass with the patch: {listed(found.still_red)}.")
    if found.broken:
        reasons.append(f"The patch breaks, skips or loses tests of the base: {listed(found.broken)}.")
    patched = [run for label, run in runs.items() if is_on_the_patch(label)]
    existing = [statuses(run) for label, run in runs.items() if label.startswith(PATCHED)]
    if unsteady := found.broken & set().union(*map(passed, existing)) & set().union(*map(red, existing)):
        reasons.append(f"{listed(unsteady, 1)} passes in some runs with the patch, and in all on the base.")
    kind = None
    if found.broken and found.broken <= found.removed:
        if fixed & statuses(runs.get(OWN)).keys():
            reasons.append("If its new tests are meant to replace them, a person must decide that.")
            kind = FailureClass.PERMISSION if job.run.is_check and not found.still_red else None
        reasons.append(allow_hint("deleted-tests"))
    refused_on_base = {run.refused for label, run in runs.items() if BASE in label}
    details: list[str] = []
    told: set[str] = set()
    for run in patched:
        failing = {test for test in red(statuses(run)) - told if is_among(test, blamed)}
        if failing or (not exit_agrees(run) and not details):
            details.append(await describe_run(job, run, failing))
            told |= failing
        if (failing or not exit_agrees(run)) and not kind and run.refused and run.refused not in refused_on_base:
            reasons.append(_refusal(run))
            kind = FailureClass.PERMISSION
    if silent := {test for test in blamed if not is_among(test, told)}:
        details.append(f"Skipped, or did not report: {listed(silent, 20)}")
    return job.failure(" ".join(reasons), kind, detail="\n\n".join(details))


async def old_tests_kept_from_running(
    job: Job, found: ShardOutcome, runs: Mapping[str, TestRun], wrappers: Collection[str]
) -> Failure | None:
    """Another step, such as a type check, may refuse the base's tests beside the patch's code."""
    old, new = statuses(runs.get(PATCHED)), statuses(runs.get(OWN))
    tests = {test for test in found.broken if test not in wrappers and not is_complaint(test)}
    if found.still_red or not (tests and red(old).intersection(wrappers)) or has_runner(old):
        return None
    if not (has_runner(new) and {*tests, *wrappers} <= passed(new)):
        return None
    reason = (
        "The test command passes with the patch's tests. With the base's, one of its other steps fails and keeps them "
        "from running. Give --test with a command that only runs the tests."
    )
    return job.failure(reason, FailureClass.ENVIRONMENT, detail=await describe_run(job, runs[PATCHED]))


async def unloadable_tests(job: Job, reached: Collection[str], runs: Mapping[str, TestRun]) -> Failure | None:
    """For test files that the change reaches, and that load on neither side."""
    if not reached or (job.run.settings.allows("not-run") and EVERYTHING not in reached):
        return None
    run = next(run for label, run in runs.items() if is_on_the_patch(label) and _inside(run, reached))
    if EVERYTHING in reached:
        cure = f"Correct it, or, to install packages with which it starts, {how_to_set(job, 'setup')}."
        cause = shortened(cause_of_stop(await plain_log(job.ledger, run)), 200)
        reason = f"The test command stops before its first test, on the base too ({cause}). {cure}"
        return job.failure(reason, FailureClass.ENVIRONMENT, detail=await describe_run(job, run))
    reason = (
        f"The change reaches test files that cannot load in the sandbox, and so did not run: {listed(reached)}. "
        "Install or build what they import."
    )
    return not_run_failure(job, reason, "them", await describe_run(job, run, _inside(run, reached)))


def behind_a_red_step(
    setup: TestSetup, files: Collection[str], runs: Sequence[TestRun], old: Collection[str]
) -> set[str]:
    """The test files that a wrapper may never have come to, because one of its steps fails on the base too."""
    failing = commands_of(setup).intersection(old)
    stopped = {it.id for run in runs for it in run.cases if it.id in failing and REACHED_ITS_END not in it.message}
    reported = set(files_of(statuses(*runs))).intersection(files)
    # Of a runner that names no files, it cannot be told which ones ran.
    if not (stopped and reported):
        return set()
    return {file for file in set(files) - reported if (it := suite_of(setup, file)) and runner_for(it[1]).id in stopped}


async def tests_cut_off(job: Job, reached: Collection[str], runs: Sequence[TestRun]) -> Failure | None:
    if not reached or job.run.settings.allows("not-run"):
        return None
    reason = (
        "A step of the test command fails on the base too, and test files that the change reaches did not run: "
        f"{listed(reached)}. Mend that step, or give --test with a command that only runs the tests."
    )
    return not_run_failure(job, reason, "them", await describe_run(job, runs[-1]))


async def no_passing_test(
    job: Job, runs: Sequence[TestRun], green: Collection[str], wrappers: Collection[str]
) -> Failure | None:
    """It follows `red_tests`, so whatever is red here is red on the base too."""
    if green or all(map(is_prose, job.run.workspace.paths)):
        return None
    failing = [case for run in runs for case in run.cases if case.status in RED]
    detail = "\n\n".join([await describe_run(job, run) for run in runs])
    said = [case.message for case in failing if is_complaint(case.id)]
    if said and all(case.id in wrappers or is_complaint(case.id) for case in failing):
        # The first complaint is only the exit status.
        reason = (
            f"No test passed, because `{failing[0].id}` fails before any test reports, on the base too "
            f"({shortened(said[:2][-1], 200)}). Give --test with a command that only runs the tests."
        )
        return job.failure(reason, FailureClass.ENVIRONMENT, detail=detail)
    reason = "No test passed on the patch." if failing else "No test was collected, so nothing checks the patch."
    return job.failure(reason, FailureClass.TEST_SELECTION, detail=detail)


def _inside(run: TestRun, files: Collection[str]) -> set[str]:
    return {test for test in red(statuses(run)) if is_among(test, files)}


def _refusal(run: TestRun) -> str:
    return f"The sandbox refused {run.refused}, which the base does not ask for."
