"""The attempt that was last rolled back. The diagnoser must never be shown it, or its test would follow the patch."""

from patchtrail_agent.context.prompt import diff_text, note_rows, section
from patchtrail_agent.context.workspace_reader import shortened
from patchtrail_agent.editing import display
from patchtrail_contracts.artifacts import Draft, Plan
from patchtrail_contracts.base import Ref
from patchtrail_contracts.events import Classified, Drafted, Planned
from patchtrail_contracts.workspace import Workspace
from patchtrail_runtime.job import Job

LONGEST_DETAIL = 8000


async def last_attempt(job: Job) -> str:
    """Its plan, what each coder said, the patch of all its nodes, and how it failed."""
    if not (attempt := job.run.last_failed_attempt):
        return ""
    plan, drafts = await _work(job)
    rows = [f"Planned: {node.output} ({', '.join(node.files)})" for node in (plan.nodes if plan else ())]
    for draft in drafts:
        rows += [f"Coded: {draft.summary}", *note_rows(draft.notes)]
    before, after = await last_patch(job)
    detail = attempt.failure.detail
    met = shortened(display(await job.ledger.read(detail)), LONGEST_DETAIL) if detail else ""
    if met == (await job.ledger.load(attempt.classified.lesson)).text:
        met = ""  # Every prompt has the lesson.
    diff = await diff_text(job, before, after) if before != after else ""
    return section("The last attempt, now rolled back", *rows, diff, met and f"How it failed:\n{met}")


async def last_patch(job: Job) -> tuple[Workspace, Workspace]:
    """The files of that attempt's drafts as it found them, which may be with frozen tests, and as it left them."""
    _, drafts = await _work(job)
    base, changes = job.run.workspace.base, [change for draft in drafts for change in draft.changes]
    found = {change.path: await job.trees.file(change.before) for change in reversed(changes)}
    before = base.edited(await job.trees.changes(base, found))
    return before, before.edited(changes)


async def _work(job: Job) -> tuple[Plan | None, list[Draft]]:
    earlier = job.history[: job.record.seq]
    failed = max((record.seq for record in earlier if isinstance(record.event, Classified)), default=0)
    plan: Ref[Plan] | None = None
    drafts: list[Ref[Draft]] = []
    for record in earlier[:failed]:
        if isinstance(record.event, Planned):
            plan, drafts = record.event.plan, []
        elif isinstance(record.event, Drafted):
            drafts.append(record.event.draft)
    return await job.ledger.load(plan) if plan else None, [await job.ledger.load(draft) for draft in drafts]
