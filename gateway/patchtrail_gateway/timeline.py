"""A run's events as spans: one for each request, with its time, its cost and what became of it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from patchtrail_contracts.base import Value
from patchtrail_contracts.events import Event, Requested, Result, StepRecorded, Usage
from patchtrail_contracts.fold import fold
from patchtrail_contracts.record import Record
from patchtrail_contracts.stages import Stage


class StageSpan(Value):
    stage: Stage
    node: str | None
    service: str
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
    run = fold(records)
    standing = {record.seq for record in run.results.values()}
    spans: dict[int | None, StageSpan] = {}
    for record in records:
        event, span = record.event, spans.get(record.cause)
        if isinstance(event, Requested):
            spans[record.seq] = StageSpan(
                stage=event.stage,
                node=event.node,
                service=event.stage.service,
                request=record.seq,
                result=None,
                state="running" if record.seq in run.open else "abandoned",
                stands=False,
                started_at=record.at,
                ended_at=None if record.seq in run.open else record.at,
                usage=Usage(),
            )
        elif span and isinstance(event, StepRecorded):
            usage = span.usage + event.usage if event.usage else span.usage
            spans[record.cause] = span.replace(usage=usage, ended_at=span.ended_at and record.at)
        elif span and isinstance(event, Result):
            state = "inherited" if record.inherited else "failed" if event.failure else "done"
            spans[record.cause] = span.replace(
                result=record.seq, state=state, stands=record.seq in standing, ended_at=record.at
            )
    return list(spans.values())
