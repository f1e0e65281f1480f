"""Lets a coder start from the diagnoser's trial fix, and not type it again."""

from collections.abc import Sequence

from patchtrail_agent.editing import Drafts
from patchtrail_agent.editing.test_parts import code_only, holds_code_and_tests
from patchtrail_agent.tools.command_edits import CommandEdits
from patchtrail_agent.tools.rejected import Rejected
from patchtrail_contracts.events import Diagnosed
from patchtrail_contracts.text import listed
from patchtrail_runtime.job import Job
from patchtrail_testing.configuration import with_tests_of
from patchtrail_workspace.objects import File


async def take_trial(job: Job, drafts: Drafts, command_edits: CommandEdits, paths: Sequence[str]) -> None:
    """Takes all of `paths` or nothing. With no `paths`, it takes the whole trial."""
    diagnosed = job.run.find(Diagnosed)
    diagnosis = await job.ledger.load(diagnosed.diagnosis) if diagnosed else None
    if not (diagnosis and diagnosis.trial):
        raise Rejected("there is no trial fix")
    trial = job.run.workspace.base.edited(diagnosis.trial)
    if unknown := set(paths) - set(trial.paths):
        raise Rejected(f"the trial does not change {listed(unknown)}")
    wanted = paths or trial.paths
    edited = {*(await code_only(job.trees, drafts.workspace)).paths}
    edited |= {path for path in drafts.workspace.paths if not holds_code_and_tests(path)}
    if lost := edited.intersection(wanted):
        raise Rejected(f"that would undo the edits to {listed(lost)}; name the other files, or take the trial first")
    files: dict[str, File | None] = {}
    for path in wanted:
        file, now = await job.trees.read(trial, path), await job.trees.read(drafts.workspace, path)
        if file and now and path in drafts.workspace.paths:
            file = File(with_tests_of(path, file.content, now.content) or b"", file.mode)
        files[path] = file
    await command_edits.adopt(files, diagnosis.trial_by_commands)
