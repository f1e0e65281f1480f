"""Runs the project's formatters in the sandbox, so that the tests see the bytes that are delivered."""

from collections.abc import Sequence

from patchtrail_code.languages import language_of
from patchtrail_contracts.events import Prepared
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.sandbox import Outcome
from patchtrail_contracts.workspace import FileChange, Workspace
from patchtrail_runtime.job import Job, StageFailure
from patchtrail_testing.lint import checks_of
from patchtrail_testing.linters.complaints import FileEdit
from patchtrail_testing.linters.execute import execute, obstacle_in, why_it_failed
from patchtrail_testing.linters.formatting import formatted_at
from patchtrail_testing.linters.tools import Check
from patchtrail_workspace.objects import File


async def formatted(job: Job, changes: Sequence[FileChange]) -> tuple[FileChange, ...]:
    """`changes` as the formatters leave them. What they do to any other file is discarded.

    A formatter that was only detected and cannot run is passed over here; the tester names it as not run.
    """
    workspace, paths = job.run.workspace.edited(changes), [change.path for change in changes if change.after]
    formatters = [check for check in await checks_of(job, workspace) if check.kind == "format"] if paths else []
    for number, check in enumerate(formatters):
        if job.run.settings.format:
            files = await _format_by_setting(job, check, workspace, paths)
        else:
            files = await _format_new_lines(job, f"format-{number}", check, workspace, paths)
        workspace = await _with_contents(job, workspace, files)
    return job.run.workspace.changes_to(workspace) if formatters else tuple(changes)


async def _format_by_setting(job: Job, check: Check, workspace: Workspace, paths: Sequence[str]) -> dict[str, bytes]:
    outcome = await _run(job, "formatter", check, workspace, paths)
    files = await _rewritten(job, workspace, outcome)
    # Some formatters exit 1 when they change a file, or when they are handed one that is not code.
    did_not_work = outcome.exit_status and not files and all(map(language_of, paths))
    if problem := obstacle_in(outcome) or (did_not_work and why_it_failed(outcome)):
        reason = f"The formatter `{check.command}` does not work: {problem} Install it or correct the `format` setting."
        raise StageFailure(reason, FailureClass.ENVIRONMENT, detail=outcome.output)
    return files


async def _format_new_lines(
    job: Job, step: str, check: Check, workspace: Workspace, paths: Sequence[str]
) -> dict[str, bytes]:
    """Of a file that was untidy on the base, only the lines that the run wrote are formatted."""
    outcome = await _run(job, step, check, workspace, paths)
    whole = {} if outcome.limit else await _rewritten(job, workspace, outcome)
    base, partial = workspace.base, {}
    for path in await _rewritten(job, base, await _run(job, f"{step}-base", check, base, list(whole))):
        before, after = await _content(job, base, path), await _content(job, workspace, path)
        partial[path] = formatted_at(FileEdit(before, after).written, after, whole[path])
    # A part of a formatter's changes can break code. It has not, if the formatter makes the same file of it.
    again = await _run(job, f"{step}-again", check, await _with_contents(job, workspace, partial), list(partial))
    return whole | {path: content for path, content in partial.items() if again.files.get(path) == whole[path]}


async def _run(job: Job, step: str, check: Check, workspace: Workspace, paths: Sequence[str]) -> Outcome:
    prepared = job.run.find(Prepared)
    environment = (await job.ledger.load(prepared.setup)).environment if prepared else job.run.started.environment
    return await execute(job, step, check, environment, workspace, paths)


async def _rewritten(job: Job, workspace: Workspace, outcome: Outcome) -> dict[str, bytes]:
    return {path: it for path, it in outcome.files.items() if it != await _content(job, workspace, path)}


async def _content(job: Job, workspace: Workspace, path: str) -> bytes:
    file = await job.trees.read(workspace, path)
    return file.content if file else b""


async def _with_contents(job: Job, workspace: Workspace, contents: dict[str, bytes]) -> Workspace:
    modes = await job.trees.modes(workspace)
    files = {path: File(content, modes[path]) for path, content in contents.items()}
    return workspace.edited(await job.trees.changes(workspace, files))
