"""Which tests run the code that a refactor changes. They are run once more to find out, with that code made to fail."""

import asyncio

from patchtrail_code.languages.file_roles import is_runnable_test
from patchtrail_contracts.events import Prepared, TestsSelected
from patchtrail_runtime.job import Job
from patchtrail_services.reviewer.change import Change
from patchtrail_services.reviewer.inject_failures import UNLOADABLE, with_injected_failures
from patchtrail_testing import run_tests
from patchtrail_testing.labels import ON_THE_PATCH, SHARD
from patchtrail_testing.results import RED, passed, status_of, statuses
from patchtrail_workspace.objects import File

#: Of a larger suite, only the likeliest files run.
_MOST_FILES = 20


async def tests_that_reach(job: Job, change: Change) -> tuple[str, ...] | None:
    """Only tests that pass before and after the patch count. None if the patch leaves no changed code to reach."""
    files = await asyncio.to_thread(_files_with_failures, change)
    if not files:
        return None
    report, workspace = change.report, job.run.workspace
    runs = [run for label, run in report.runs.items() if label.partition(SHARD)[0] in ON_THE_PATCH]
    green = passed(statuses(*runs)) - {*report.fixed, *report.flaky}
    if not green:
        return ()
    setup = await job.ledger.load(job.run.result(Prepared).setup)
    selection = await job.ledger.load(job.run.result(TestsSelected).selection)
    targets = (
        set(list(selection.reasons)[:_MOST_FILES]) if len(selection.seconds) > _MOST_FILES else set(selection.seconds)
    )
    targets |= {file.path for file in change.files if file.change.after and is_runnable_test(file.path)}
    failing = workspace.edited(await job.trees.changes(workspace, files))
    outcome = await run_tests(job, "tripwires", setup, failing, only=targets or None)
    # A run that was cut off before any test reported lists them all as errors, which shows nothing.
    results = statuses(None if outcome.aborted and outcome.limit else outcome)
    return tuple(sorted(test for test in green if status_of(test, results) in RED))


def _files_with_failures(change: Change) -> dict[str, File | None]:
    """Loading a file counts only if no function changes, for nearly every test loads nearly every file."""
    edited = [(file, file.change.after.mode) for file in change.program_changes if file.change.after]
    injected: dict[str, File | None] = {
        file.path: File(content, mode)
        for file, mode in edited
        if (content := with_injected_failures(file.old, file.new))
    }
    return injected or {file.path: File(UNLOADABLE, mode) for file, mode in edited}
