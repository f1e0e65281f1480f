"""A retry is a child run that starts with a copy of all that a failed run did, and goes on from there."""

from collections.abc import Mapping
from typing import Any

from patchtrail_contracts.errors import BadInput, Refused
from patchtrail_contracts.events import Retried, SentBack, StepRecorded, Stopped
from patchtrail_contracts.providers import ModelKeys
from patchtrail_contracts.run import Run, RunKind
from patchtrail_contracts.settings import ModelChoice
from patchtrail_contracts.stages import ORCHESTRATOR
from patchtrail_forge.port import Account
from patchtrail_gateway.context import GatewayContext
from patchtrail_gateway.forges import threads
from patchtrail_gateway.fork import child_settings, start_child
from patchtrail_gateway.limits import CAPPED
from patchtrail_gateway.run_actions import append_user_action
from patchtrail_gateway.settings import settings_from
from patchtrail_gateway.start_run import new_run_id
from patchtrail_ledger.client import Entry, History


async def retry(
    context: GatewayContext,
    run: Run,
    limits: Mapping[str, Any] = {},
    *,
    model: ModelChoice | None = None,
    key: ModelKeys | None = None,
    forge: Account | None = None,
) -> str:
    """The id of the child. A run has only one, so asking again goes on from the last that failed, or gives it."""
    _require_failed_fix(run)
    if other := next((name for name in limits if name not in CAPPED), None):
        raise BadInput(f"A retry cannot change `{other}`, only {', '.join(CAPPED)}; start a new run.")
    chosen = settings_from(None, limits)
    while await context.ledger.history(child_id := new_run_id(f"retry/{run.id}")):
        child = await context.ledger.run(child_id)
        if child.status not in ("failed", "cancelled"):
            return child_id
        run = child
    await _require_idle_thread(context, run, child_id)

    settings = run.started.settings.replace(**{name: getattr(chosen, name) for name in limits})
    started = run.started.replace(
        retry_of=run.id,
        settings=child_settings(context, settings),
        model=context.model_for_child(run, model),
    )
    entries = [
        Entry(started, "started"),
        *_copies(await context.ledger.history(run.id)),
        Entry(Retried(run.earlier_usage + run.usage, run.written, run.unconfirmed), "retried", ORCHESTRATOR),
    ]
    await start_child(context, run, child_id, entries, key, forge)
    await _take_over_send_back(context, run, child_id)
    return child_id


def _require_failed_fix(run: Run) -> None:
    if run.kind is not RunKind.FIX:
        raise Refused(f"Run {run.id} is a {run.kind}, and only a fix can be retried; run the same command again.")
    if run.status != "failed":
        instead = f"`patchtrail fork {run.id} --at STAGE` redoes a part of it"
        instead = instead if run.ended else f"`patchtrail resume {run.id}` goes on with it"
        raise Refused(f"Run {run.id} is {run.status}, and only a failed run can be retried; {instead}.")


async def _require_idle_thread(context: GatewayContext, run: Run, child_id: str) -> None:
    if (target := run.started.delivery.target) and target.thread:
        active = (await threads.read(context.ledger, target.project, target.thread)).active
        if active and active.id != child_id:
            raise Refused(f"Run {active.id} is at work on the same issue; let it finish or cancel it first.")


def _copies(history: History) -> list[Entry]:
    """Events keep their numbers, by which others name them. Of those after the stop, only late steps are of use."""
    stop = next(record.seq for record in history if isinstance(record.event, Stopped))
    entries = []
    for record in history[1:]:
        event = record.event
        if isinstance(event, StepRecorded) and (record.cause or stop) < stop:
            event = event.replace(usage=None, seconds=0)
        elif record.seq >= stop:
            continue
        entries.append(Entry(event, f"inherited/{record.seq}", cause=record.cause))
    return entries


async def _take_over_send_back(context: GatewayContext, failed: Run, child_id: str) -> None:
    """If the failed run was to redo one that was sent back, the child does so now, and replaces its pull request."""
    if parent := failed.started.parent:
        events = [record.event for record in await context.ledger.history(parent.run)]
        if sent := next((each for each in events if isinstance(each, SentBack) and each.child == failed.id), None):
            handed_on = sent.replace(child=child_id)
            await append_user_action(context, parent.run, lambda now: handed_on if now.verdict == "sent_back" else None)
