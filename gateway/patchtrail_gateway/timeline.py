"""A run's events as spans: one for each request, with its time, its cost and what became of it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from patchtrail_contracts.base import Value
from patchtrail_contracts.events import Event, Requested, Result, StepRecorded, Usage
from patchtrail_contracts.failure import activity
from patchtrail_contracts.fold import evolve, fold
from patchtrail_contracts.record import Record
from patchtrail_contracts.stages import Stage


class StageSpan(Value):
    stage: Stage
    node: str | None
    service: str
    #: What the stage does, in words that can follow "while".
    activity: str
    #: The sequence numbers of its request and its result.
    request: int
    result: int | None
    state: Literal["running", "done", "failed", "abandoned", "inherited"]
    #: Whether the run still builds on its result.
    stands: bool
    started_at: datetime
    ended_at: datetime | None
    usage: Usage


def timeline(records: Sequence[Record[Event]]) -> list[StageSpan]:
    run = fold(records[:1])
    spans: dict[int | None, StageSpan] = {}
    for record in records[1:]:
        was_open, run = run.open, evolve(run, record)
        for seq in was_open.keys() - run.open.keys():
            spans[seq] = spans[seq].replace(state="abandoned", ended_at=record.at)
        event, span = record.event, spans.get(record.cause)
        if isinstance(event, Requested):
            spans[record.seq] = StageSpan(
                stage=event.stage,
                node=event.node,
                service=event.stage.service,
                activity=activity(event.stage),
                request=record.seq,
                result=None,
                state="running",
                stands=False,
                started_at=record.at,
                ended_at=None,
                usage=Usage(),
            )
        elif span and isinstance(event, StepRecorded):
            spans[record.cause] = span.replace(usage=span.usage + (event.usage or Usage()))
        elif span and isinstance(event, Result):
            state = "inherited" if record.inherited else "failed" if event.failure else "done"
            spans[record.cause] = span.replace(result=record.seq, state=state, ended_at=record.at)
    standing = {record.seq for record in run.results.values()}
    return [span.replace(stands=span.result in standing) for span in spans.values()]
