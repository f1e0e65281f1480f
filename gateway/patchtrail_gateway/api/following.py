"""Routes that show runs."""

from collections.abc import AsyncIterator
from typing import Annotated

import msgspec
from fastapi import APIRouter, Header, Query, Response
from fastapi.responses import StreamingResponse

from patchtrail_contracts.events import Event, RunEnded
from patchtrail_contracts.record import Record
from patchtrail_contracts.report import RunReport, RunsQuery
from patchtrail_contracts.run import Status
from patchtrail_gateway.api.wire import TheDesk, TheRun, as_json
from patchtrail_gateway.outputs import full_report, output_files
from patchtrail_gateway.replay import replay
from patchtrail_ledger.client import Ledger

router = APIRouter()
KEEP_ALIVE_S = 10


@router.get("/runs")
async def list_runs(
    desk: TheDesk,
    repo: str | None = None,
    status: Status | None = None,
    before: str | None = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> Response:
    """Runs, newest first. Pass `next` as `before` for the page after."""
    runs = await desk.ledger.query("runs", RunsQuery(repo, status, None, before, limit + 1), list[RunReport])
    return as_json({"runs": runs[:limit], "next": runs[limit - 1].run_id if len(runs) > limit else None})


@router.get("/runs/{run_id}")
async def get_run(desk: TheDesk, run: TheRun) -> Response:
    return as_json(await full_report(desk.ledger, run))


@router.get("/runs/{run_id}/events")
async def get_events(desk: TheDesk, run: TheRun, last_event_id: Annotated[int, Header(ge=0)] = 0) -> Response:
    """Server-sent events, from after `Last-Event-ID` to the run's end."""
    stream = _events(desk.ledger, run.id, last_event_id)
    return StreamingResponse(stream, media_type="text/event-stream", headers={"Cache-Control": "no-cache"})


@router.get("/runs/{run_id}/files")
async def get_files(desk: TheDesk, run: TheRun) -> Response:
    """The files of `--out`, by name, in base64."""
    return as_json(await output_files(desk.ledger, desk.trees, run))


@router.post("/runs/{run_id}/replay")
async def post_replay(desk: TheDesk, run: TheRun) -> Response:
    """Check the run's hash chain and rebuild its commit."""
    return as_json(await replay(desk.ledger, desk.trees, run.id))


async def _events(ledger: Ledger, run_id: str, sent: int) -> AsyncIterator[bytes]:
    history = await ledger.history(run_id)
    while True:
        yield b"".join(map(_message, history[sent:])) or b": still here\n\n"
        if any(isinstance(record.event, RunEnded) for record in history):
            return
        sent = max(sent, len(history))
        history = await ledger.history(run_id, beyond=sent, wait_s=KEEP_ALIVE_S)


def _message(record: Record[Event]) -> bytes:
    data = {"type": type(record.event).__name__, "version": record.event.VERSION, **msgspec.structs.asdict(record)}
    return b"id: %d\ndata: %s\n\n" % (record.seq, msgspec.json.encode(data))
