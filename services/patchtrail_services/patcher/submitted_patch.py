"""The patch of a `check` run. The gateway has read it, so that a patch that cannot be read starts no run."""

from patchtrail_agent.editing import Policy
from patchtrail_agent.editing.protected_paths import protecting_glob
from patchtrail_contracts.events import Candidate
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.rule_names import allow_hint
from patchtrail_contracts.workspace import FileChange
from patchtrail_runtime.job import Job, StageFailure
from patchtrail_workspace.git import GitError

#: The patch's paths are compared with the protected ones here, where the refusal can name the flag.
POLICY = Policy(("!*",), by_model=False)


async def changes_in_candidate(job: Job, candidate: Candidate) -> tuple[FileChange, ...]:
    if candidate.conflict:
        raise _does_not_apply(candidate.conflict)
    try:
        changes = await job.trees.changes_in_patch(job.run.workspace, await job.ledger.read(candidate.patch))
    except GitError as error:
        raise _does_not_apply(str(error)) from None
    settings = job.run.settings
    for change in () if settings.allows("protected-paths") else changes:
        if glob := protecting_glob(change.path, settings.protected):
            reason = f"{change.path} is protected (by {glob!r}), so a patch may not change it."
            raise StageFailure(f"{reason} {allow_hint('protected-paths')}", FailureClass.IMPLEMENTATION)
    return changes


def _does_not_apply(reason: str) -> StageFailure:
    return StageFailure(f"The patch does not apply to its base: {reason}", FailureClass.IMPLEMENTATION)
