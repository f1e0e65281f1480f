"""The patcher is the one way into a run's workspace: it checks each edit, records it, and can take it back."""

import asyncio
from collections.abc import Sequence

from patchtrail_agent.editing import Edit, EditRefused, Policy, check_edits
from patchtrail_agent.editing.scope import is_accounted_for
from patchtrail_contracts.base import Blob
from patchtrail_contracts.events import Diagnosed, Drafted, PatchApplied, PatchesReverted, Planned
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.rule_names import allow_hint
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.workspace import FileChange
from patchtrail_runtime.job import Handler, Job, StageFailure
from patchtrail_services.patcher import submitted_patch
from patchtrail_services.patcher.formatter import formatted


async def freeze(job: Job) -> PatchApplied:
    diagnosis = await job.ledger.load(job.run.result(Diagnosed).diagnosis)
    return await _apply(job, diagnosis.changes, Policy(job.run.settings.protected))


async def patch(job: Job) -> PatchApplied:
    run = job.run
    if candidate := run.started.candidate:
        return await _apply(job, await submitted_patch.changes_in_candidate(job, candidate), submitted_patch.POLICY)

    draft = await job.ledger.load(run.records(Drafted)[job.request.node].event.draft)
    plan = await job.ledger.load(run.result(Planned).plan)
    node = next(node for node in plan.nodes if node.id == job.request.node)
    reproduction = run.find(PatchApplied, Stage.FREEZE)
    frozen = [change.path for change in reproduction.changes] if reproduction else []

    def allowed(path: str) -> str | None:
        return (
            None
            if is_accounted_for(path, node, draft)
            else f"{path} is not among the files of the plan's step {node.id}."
        )

    return await _apply(job, draft.changes, Policy(run.settings.protected, allowed, frozen=frozen))


async def revert(job: Job) -> PatchesReverted:
    stale, workspace = job.run.stale_patches, job.run.workspace
    reverted = workspace.edited(change.undone() for record in reversed(stale) for change in record.event.changes)
    changes = workspace.changes_to(reverted)
    return PatchesReverted(tuple(record.seq for record in stale), changes, await _diff(job, changes))


async def _apply(job: Job, changes: Sequence[FileChange], policy: Policy) -> PatchApplied:
    await _check(job, changes, policy)
    # Someone else's patch is judged as it was written.
    if policy.by_model and (tidied := await formatted(job, changes)) != tuple(changes):
        await _check(job, changes := tidied, policy)
    return PatchApplied(tuple(changes), await _diff(job, changes))


async def _check(job: Job, changes: Sequence[FileChange], policy: Policy) -> None:
    trees, workspace = job.trees, job.run.workspace
    edits = [Edit(change.path, await trees.file(change.before), await trees.file(change.after)) for change in changes]
    try:
        for edit in edits:
            if await trees.read(workspace, edit.path) != edit.before:
                raise EditRefused(f"{edit.path} is no longer the file that the edit was written against.")
        await asyncio.to_thread(check_edits, edits, await trees.modes(workspace), policy)
    except EditRefused as refusal:
        reason = str(refusal) if policy.by_model else f"{refusal} {allow_hint('unsound-edit')}"
        raise StageFailure(reason, FailureClass.IMPLEMENTATION) from None


async def _diff(job: Job, changes: Sequence[FileChange]) -> Blob:
    return job.ledger.keep_bytes(await job.trees.diff(job.run.workspace, job.run.workspace.edited(changes)))


HANDLERS: dict[Stage, Handler] = {Stage.FREEZE: freeze, Stage.PATCH: patch, Stage.REVERT: revert}
