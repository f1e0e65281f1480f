"""Finds out before any model call whether most of the suite can load. A check finds that out by its verdict."""

from patchtrail_code.snapshot_index import code_index
from patchtrail_contracts.failure import Failure, FailureClass
from patchtrail_contracts.test_results import TestSetup
from patchtrail_runtime.job import Job
from patchtrail_testing import describe_run, run_tests
from patchtrail_testing.execute import suite_of
from patchtrail_testing.loading import missing_import, mostly_unloadable
from patchtrail_testing.preparation.smoke_run import check_start
from patchtrail_testing.results import shortened
from patchtrail_testing.runners import runner_for

#: Runners load files before they run them, and a file that cannot load fails at once.
_LOADING_S = 10


async def unloadable_suite(job: Job, setup: TestSetup) -> Failure | None:
    if job.run.is_check or job.run.settings.allows("not-run") or not runner_for(setup).starts_quickly:
        return None
    files = [file for file in (await code_index(job)).test_files if suite_of(setup, file)]
    if len(files if setup.nested else runner_for(setup).likely_files(files)) < 2:
        return None  # The smoke run has shown that.
    run = await run_tests(job, "loading", setup, job.run.workspace.base, timeout_s=_LOADING_S)
    # The smoke run named its files, so it did not meet what only the whole collection loads.
    await check_start(job, setup, runner_for(setup), run)
    errors = mostly_unloadable(run, files, (await job.ledger.load(job.run.started.issue)).text)
    if not (errors and (cause := missing_import(errors[0]))):
        return None
    reason = (
        f"Most of the {len(files)} test files cannot load in the sandbox ({shortened(cause[0], 200)}). "
        f"Install or build what they import. To go on without them, run `patchtrail resume {job.run.id} --approve`."
    )
    detail = await describe_run(job, run, [case.id for case in errors])
    return job.failure(reason, FailureClass.ENVIRONMENT, detail=detail).replace(rule="not-run")
