"""The orchestrator keeps nothing: it folds a run's events, decides, and appends with the version that it saw."""

import logging
from contextlib import suppress
from datetime import UTC, datetime

from patchtrail_contracts.events import Event, Requested, StatusChanged, Stopped
from patchtrail_contracts.failure import Failure, FailureClass
from patchtrail_contracts.fold import evolve, fold
from patchtrail_contracts.record import Pointer, Record
from patchtrail_contracts.run import Run
from patchtrail_contracts.stages import ORCHESTRATOR, Stage
from patchtrail_ledger.client import Entry, Ledger
from patchtrail_ledger.rpc import WriteConflict
from patchtrail_services.orchestrator.advice import start_again
from patchtrail_services.orchestrator.decide import Decision, decide


class Orchestrator:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    async def __call__(self, pointer: Pointer) -> None:
        # In one process the trigger is already cached; if more has happened since, the append's version says so.
        history = await self._ledger.history(pointer.stream, beyond=pointer.seq - 1)
        while len(history) >= pointer.seq:
            entries = next_entries(fold(history), pointer.seq)
            with suppress(WriteConflict):
                await self._ledger.append(
                    pointer.stream,
                    entries,
                    producer=ORCHESTRATOR,
                    trace=history[pointer.seq - 1].trace,
                    expected=len(history),
                    settles=[pointer.seq],
                )
                return
            history = await self._ledger.history(pointer.stream)


def next_entries(run: Run, cause: int) -> list[Entry]:
    """Everything that follows from the run's state before some worker or person must act."""
    entries = []
    while events := _decide_or_give_up(run):
        for event in events:
            seq = run.version + 1
            entries.append(Entry(event, f"decision/{seq}", _addressee(run, event), cause))
            run = evolve(run, Record(run.id, seq, "", cause, ORCHESTRATOR, "", datetime.now(UTC), "", event))
    return entries


def _decide_or_give_up(run: Run) -> Decision:
    """`decide` is pure, so one that raises would raise on every delivery. That ends the run, through the finalizer."""
    try:
        return decide(run)
    except Exception as error:
        if run.stopped:
            raise
        logging.getLogger(__name__).exception("no decision can be made", extra={"run": run.id})
        reason = f"The orchestrator met an error that it did not expect ({type(error).__name__}: {error})."
        return [start_again(run, Stopped("error", Failure(ORCHESTRATOR, reason, FailureClass.ENVIRONMENT)))]


def _addressee(run: Run, event: Event) -> str:
    if isinstance(event, StatusChanged):
        return Stage.PUBLISH.service
    return event.stage.service if isinstance(event, Requested) and not run.is_for_client(event) else ""
