"""The coder goes on from a patch that the challenger broke."""

from patchtrail_agent.context.challenged_patch import ChallengedPatch
from patchtrail_agent.context.prompt import diff_text, section
from patchtrail_agent.tools.rejected import Rejected
from patchtrail_agent.tools.toolbox import Toolbox
from patchtrail_contracts.artifacts import Draft
from patchtrail_runtime.job import Job

_TASK = (
    "The challenger broke this patch, as told just above it. Mend the cause of each finding, and keep what works. "
    "Your summary is for the whole patch as it ends up, and does not tell of this round. The earlier one was:"
)


class Mending:
    def __init__(self, job: Job, toolbox: Toolbox, kept: ChallengedPatch) -> None:
        self._job, self._toolbox, self._kept = job, toolbox, kept
        self._start = job.run.workspace

    async def begin(self) -> str:
        """Puts the patch among the drafts, and gives the prompt's section on it."""
        job, drafts = self._job, self._toolbox.drafts
        for widening in (each for draft in self._kept.drafts for each in draft.widened):
            self._toolbox.scope.widen(widening.paths, widening.reason)
        refused = await drafts.take({it.path: await job.trees.file(it.after) for it in self._kept.changes})
        self._start = drafts.workspace
        return section(
            "Your patch so far, which is applied on top of the files above",
            await diff_text(job, job.run.workspace, drafts.workspace),
            *(f"The edits to {path} could not be kept: {why}" for path, why in refused.items()),
            _TASK,
            *(draft.summary for draft in self._kept.drafts),
        )

    def finished(self, draft: Draft) -> Draft:
        """With what the earlier drafts admitted, and the commands that wrote the files that are still theirs."""
        edited = {change.path for change in self._start.changes_to(self._toolbox.drafts.workspace)}
        notes = [note for each in (*self._kept.drafts, draft) for note in each.notes]
        commands = [edit for each in self._kept.drafts for edit in each.by_commands if edited.isdisjoint(edit.paths)]
        return draft.replace(notes=tuple(dict.fromkeys(notes)), by_commands=(*commands, *draft.by_commands))

    def require_change(self) -> None:
        if self._toolbox.drafts.workspace == self._start:
            raise Rejected("this is still the patch that the challenger broke")
