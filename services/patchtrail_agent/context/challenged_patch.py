"""A patch that the challenger broke is mended, and not begun again: its diagnosis, its plan and its edits are kept."""

from typing import NamedTuple

from patchtrail_contracts.artifacts import Draft, Plan
from patchtrail_contracts.challenge import Challenge
from patchtrail_contracts.events import Diagnosed, Drafted, PatchApplied, Planned, Result, Weighed
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.fold import fold
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.workspace import FileChange
from patchtrail_runtime.job import Job


class ChallengedPatch(NamedTuple):
    challenge: Challenge
    #: With the findings' tests among the frozen ones.
    diagnosed: Diagnosed
    plan: Plan
    drafts: list[Draft]
    #: The files that the coders changed, as the patcher left them.
    changes: tuple[FileChange, ...]


async def challenged_patch(job: Job) -> ChallengedPatch | None:
    """None unless a finding ended the last attempt, and no person has said anything since."""
    attempt = job.run.last_failed_attempt
    if not (attempt and attempt.stage is Stage.WEIGH and attempt.classified.kind is FailureClass.IMPLEMENTATION):
        return None
    earlier, load = job.history[: job.record.seq], job.ledger.load
    failed = [record for record in earlier if isinstance(record.event, Result) and record.event.failure][-1]
    then = fold(earlier[: failed.seq])
    if not isinstance(failed.event, Weighed) or then.guidance != job.run.guidance:
        return None
    challenge, diagnosed = await load(failed.event.challenge), then.result(Diagnosed)
    patches = then.records(PatchApplied, Stage.PATCH).values()
    return ChallengedPatch(
        challenge,
        diagnosed.replace(diagnosis=challenge.extended or diagnosed.diagnosis),
        await load(then.result(Planned).plan),
        [await load(record.event.draft) for record in then.records(Drafted).values()],
        then.workspace.only(change.path for record in patches for change in record.event.changes).changes,
    )
