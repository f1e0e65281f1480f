"""A user's actions on a run. Each is an event, appended only if the run has not changed since it was read."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from patchtrail_contracts.artifacts import Note
from patchtrail_contracts.errors import Refused
from patchtrail_contracts.events import Answered, CancelRequested, Event
from patchtrail_contracts.fold import fold
from patchtrail_contracts.report import report
from patchtrail_contracts.run import Run
from patchtrail_contracts.settings import COMMIT_RULES
from patchtrail_contracts.stages import ORCHESTRATOR
from patchtrail_gateway import settings
from patchtrail_gateway.context import PRODUCER, GatewayContext
from patchtrail_gateway.pasted_keys import without_keys
from patchtrail_gateway.people import attributed
from patchtrail_ledger.client import Entry
from patchtrail_ledger.rpc import WriteConflict

#: The settings that an answer can correct.
CORRECTABLE = ("test", "setup", "build", *COMMIT_RULES)


async def append_user_action(context: GatewayContext, run_id: str, choose: Callable[[Run], Event | None]) -> Run:
    """Append the event that `choose` picks for the run as it stands. It raises Refused if there can be none."""
    while True:
        history = await context.ledger.history(run_id)
        run = fold(history)
        event = choose(run)
        if event is None:
            return run
        entry = Entry(attributed(event), f"person/{run.version + 1}", "" if run.ended else ORCHESTRATOR)
        with suppress(WriteConflict):
            trace = history[0].trace
            return fold(
                await context.ledger.append(run_id, [entry], producer=PRODUCER, trace=trace, expected=run.version)
            )


async def cancel(context: GatewayContext, run_id: str) -> Run:
    def choose(run: Run) -> Event | None:
        if run.cancelled:
            return None
        if run.stopped:
            raise Refused(f"Run {run.id} has already ended, so there is nothing to cancel.")
        if run.publishing:
            raise Refused(f"Run {run.id} is being published and can no longer be cancelled; let it finish.")
        return CancelRequested()

    return await append_user_action(context, run_id, choose)


async def cancel_if_possible(context: GatewayContext, run_id: str) -> None:
    """A run that has ended, or is being published, is left as it is."""
    with suppress(Refused):
        await cancel(context, run_id)


def require_ended(run: Run) -> None:
    if not run.ended:
        raise Refused(f"Run {run.id} is still {run.status}; let it finish or cancel it first.")


async def corrected_settings(
    context: GatewayContext, run: Run, file: bytes, names: tuple[str, ...] = CORRECTABLE
) -> dict[str, Any]:
    """The settings that a person has written into their `patchtrail.toml` since the run took its snapshot."""
    at_first = await context.trees.read(run.workspace.base, settings.FILE)
    old, new = (settings.settings_from(each, {}) for each in (at_first.content if at_first else None, file))
    commands = {name: getattr(new, name) for name in names if getattr(new, name) != getattr(old, name)}
    return {name: command for name, command in commands.items() if command is not None}


async def resume(
    context: GatewayContext,
    run_id: str,
    message: str | None,
    commands: Mapping[str, Any] | None = None,
    search_path: str | None = None,
    *,
    approve: bool = False,
) -> Run:
    """Answer a waiting run. Only `approve` approves: words given instead of it go to the planner."""
    settings.settings_from(None, {name: given for name, given in (commands or {}).items() if name in COMMIT_RULES})
    message = (message or "").strip()

    def choose(run: Run) -> Event | None:
        # A shell sends its variables with every answer, and only a rule that differs calls for another commit.
        corrections = {
            name: given
            for name, given in (commands or {}).items()
            if name not in COMMIT_RULES or given != getattr(run.settings, name)
        }
        needs_approval = report(run).task.needs_approval
        may_allow = run.status == "waiting" and run.asked and run.asked.failure.rule
        if approve and not (needs_approval or may_allow):
            raise Refused(f"Run {run.id} is {run.status} and has asked for no approval; resume it without one.")
        is_answer = bool(message or corrections or approve)
        if run.status == "waiting" and (is_answer or not needs_approval):
            note = context.ledger.keep(Note(without_keys(context, message))) if message else None
            return Answered(note, agreed=approve, search_path=search_path, **corrections)
        if is_answer:
            raise Refused(f"Run {run.id} is {run.status} and has asked nothing; resume it without an answer.")
        return None

    return await append_user_action(context, run_id, choose)


def supply_variables(context: GatewayContext, run: Run, values: dict[str, str]) -> None:
    """After a restart. Only all of a run's variables will do, and no others."""
    if (named := run.started.environment.variables) and set(named.names) == set(values):
        context.require_local("pass variables").add_variables(values, named)
