"""Tracks the runs of an issue or a pull request. Each has its own ledger stream, called a thread.

A thread's name is how the forge refers to it, such as `#12`.
"""

from dataclasses import dataclass

from patchtrail_contracts.base import digest
from patchtrail_contracts.events import RunLinked, ThreadOpened
from patchtrail_contracts.run import Run
from patchtrail_gateway.context import PRODUCER
from patchtrail_ledger.client import Entry, Ledger


@dataclass(frozen=True)
class Thread:
    #: Newest first.
    runs: list[Run]
    #: The run that handled each webhook event, by the event's id.
    handled: dict[str, str]
    #: The idempotency key of the next run. Callers that read the same state of the thread start the same run.
    next_key: str

    @property
    def active(self) -> Run | None:
        return self.runs[0] if self.runs and not self.runs[0].ended else None

    @property
    def openers(self) -> list[Run]:
        """The runs that are not follow-ups, newest first."""
        return [run for run in self.runs if (to := run.started.delivery.target) and not to.pull]

    @property
    def opener(self) -> Run | None:
        return next(iter(self.openers), None)


async def read(ledger: Ledger, project: str, name: str) -> Thread:
    # The first event's hash differs from ledger to ledger, and so do the run ids and branches that derive from it.
    history = await ledger.append(_stream(project, name), [Entry(ThreadOpened(), "opened")], producer=PRODUCER)
    handled = {record.key: record.event.run for record in history if isinstance(record.event, RunLinked)}
    run_ids = [key for key, run_id in handled.items() if key == run_id]
    runs = [await ledger.run(run_id) for run_id in reversed(run_ids)]
    return Thread(runs, handled, f"{history[0].hash}/{len(runs)}")


async def has_runs(ledger: Ledger, project: str, name: str) -> bool:
    """Unlike `read`, this stores nothing."""
    return len(await ledger.history(_stream(project, name))) > 1


async def link(ledger: Ledger, project: str, name: str, run_id: str, event_id: str | None = None) -> None:
    links = [Entry(RunLinked(run_id), key) for key in (run_id, event_id) if key]
    await ledger.append(_stream(project, name), [Entry(ThreadOpened(), "opened"), *links], producer=PRODUCER)


def _stream(project: str, name: str) -> str:
    return f"thread-{digest(f'{project.lower()}{name}'.encode())[:32]}"
