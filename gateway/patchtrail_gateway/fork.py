"""A fork, a send-back and a follow-up are one mechanism: a child run that inherits the results before some stage."""

from typing import Any, cast

from patchtrail_contracts.artifacts import Note
from patchtrail_contracts.errors import Refused
from patchtrail_contracts.events import Parent, Requested, RunStarted
from patchtrail_contracts.providers import ModelKeys
from patchtrail_contracts.run import Run, RunKind
from patchtrail_contracts.settings import DEFAULT_BUDGET_USD, Settings
from patchtrail_contracts.stages import FORK_POINTS, ORCHESTRATOR, Stage
from patchtrail_forge.port import Account
from patchtrail_gateway.context import GatewayContext
from patchtrail_gateway.forges import fetch, threads
from patchtrail_gateway.pasted_keys import without_keys
from patchtrail_gateway.start_run import append_first_events, new_run_id
from patchtrail_ledger.client import Entry


async def fork(
    context: GatewayContext,
    parent: Run,
    stage: Stage,
    *,
    hint: str | None = None,
    key: ModelKeys | None = None,
    idempotency_key: str | None = None,
    **replaced: Any,
) -> str:
    """Start the child and give its id. `replaced` are fields of RunStarted, such as `model`."""
    if parent.kind is not RunKind.FIX or stage not in FORK_POINTS:
        raise Refused(f"Only a fix can be forked, and only at {', '.join(FORK_POINTS)}.")
    # Plan nodes are coded and patched in turn, so the two stages are redone together.
    stage = Stage.CODE if stage is Stage.PATCH else stage
    earlier = FORK_POINTS[: FORK_POINTS.index(stage)]
    inherited = {slot: r for slot, r in parent.results.items() if slot[0] in earlier and not r.event.failure}
    # A run may have had no challenge, or nothing to weigh. If the child needs either, its route asks for it.
    present = {Stage.CHALLENGE, Stage.WEIGH, *(slot[0] for slot in inherited)}
    if missing := [one for one in earlier if one not in present]:
        raise Refused(f"Run {parent.id} has no result of its {missing[0]} stage to inherit; fork at {missing[0]}.")

    note = context.ledger.keep(Note(without_keys(context, hint))) if hint and hint.strip() else None
    settings = child_settings(context, parent.settings)
    origin = Parent(parent.id, stage, note, parent.owes_approval)
    started = parent.started.replace(parent=origin, retry_of=None, settings=settings).replace(**replaced)
    entries = [Entry(started, "started", ORCHESTRATOR)]
    for (its_stage, node), record in inherited.items():
        entries.append(Entry(Requested(its_stage, node), f"inherited/{record.cause}"))
        entries.append(Entry(record.event, f"inherited/{record.seq}", cause=len(entries)))
    run_id = new_run_id(idempotency_key)
    await start_child(context, parent, run_id, entries, key)
    return run_id


def child_settings(context: GatewayContext, settings: Settings) -> Settings:
    """A child is a new run, so it has a budget even if its parent had none."""
    return context.limits.applied_to(settings.replace(budget_usd=settings.budget_usd or DEFAULT_BUDGET_USD))


async def start_child(
    context: GatewayContext,
    parent: Run,
    run_id: str,
    entries: list[Entry],
    key: ModelKeys | None,
    forge: Account | None = None,
) -> None:
    """Hand on the parent's credentials, and append the child's first events unless it exists."""
    started = cast(RunStarted, entries[0].event)
    if context.local and started.model:
        for name in started.model.names:
            context.local.inherit_key(parent.id, run_id, started.model.endpoint(name).server.url)
    context.set_run_keys(run_id, started.model, key)
    if (target := started.delivery.target) and context.forges:
        fetch.account_for(context, target.project)  # Refuses what the operator does not allow, or no longer does.
        context.forges.inherit_token(parent.id, run_id, target.site)
        fetch.set_run_token(context, run_id, forge)
    if not await context.ledger.history(run_id):
        await append_first_events(context, run_id, [entries[0]._replace(event=started.replace(by=None)), *entries[1:]])
    if target and target.thread:
        await threads.link(context.ledger, target.project, target.thread, run_id)
