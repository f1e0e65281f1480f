"""Routes that show runs."""

from collections.abc import AsyncIterator
from typing import Annotated

import msgspec
from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.responses import StreamingResponse

from patchtrail_contracts.base import Value
from patchtrail_contracts.events import Event, RunEnded
from patchtrail_contracts.record import Record
from patchtrail_contracts.report import RunReport, RunsQuery
from patchtrail_contracts.run import Status
from patchtrail_gateway import tokens
from patchtrail_gateway.api.dependencies import BYTES, Context, RunFromPath
from patchtrail_gateway.api.messages import AnyEvent, event_message
from patchtrail_gateway.api.msgspec_bridge import Contract, as_json, schema_of
from patchtrail_gateway.outputs import output_files
from patchtrail_gateway.timeline import StageSpan, timeline
from patchtrail_ledger.client import Ledger
from patchtrail_runtime.full_report import full_report

router = APIRouter()
KEEP_ALIVE_S = 10
_DATA = {"type": "string", "contentMediaType": "application/json", "contentSchema": schema_of(AnyEvent)}
_EVENT = {"type": "object", "required": ["id", "data"], "properties": {"id": {"type": "string"}, "data": _DATA}}


class RunsPage(Value):
    runs: list[RunReport]
    next: str | None


@router.get("/runs", response_model=Contract[RunsPage])
async def list_runs(
    context: Context,
    repo: str | None = None,
    status: Status | None = None,
    title: Annotated[str | None, Query(description="Words that the title holds, in any case.")] = None,
    before: str | None = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
) -> Response:
    """Runs, newest first. Pass `next` as `before` for the page after."""
    wanted = RunsQuery(repo, status, before=before, limit=limit + 1, words=tuple((title or "").split()))
    runs = await context.ledger.query("runs", wanted, list[RunReport])
    return as_json(RunsPage(runs[:limit], runs[limit - 1].run_id if len(runs) > limit else None))


@router.get("/runs/{run_id}", response_model=Contract[RunReport])
async def get_run(context: Context, run: RunFromPath) -> Response:
    """A run's status, gates, failure and cost."""
    return as_json(await full_report(context.ledger, run))


@router.get(
    "/runs/{run_id}/events",
    response_class=Response,
    responses={200: {"content": {"text/event-stream": {"schema": _EVENT}}}},
)
async def get_events(
    context: Context,
    request: Request,
    run: RunFromPath,
    last_event_id: Annotated[int, Header(ge=0)] = 0,
    follow: bool = True,
) -> Response:
    """Server-sent events, from after `Last-Event-ID` to the run's end. With `follow=false`, only those so far."""
    stream = _events(context.ledger, run.id, last_event_id, follow, request.scope.get("token_hash"))
    return StreamingResponse(stream, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


@router.get("/runs/{run_id}/timeline", response_model=Contract[list[StageSpan]])
async def get_timeline(context: Context, run: RunFromPath) -> Response:
    """Each stage that was asked for, with its time, its cost and what became of it."""
    return as_json(timeline(await context.ledger.history(run.id, beyond=0)))


@router.get("/runs/{run_id}/diff", response_class=Response, responses={200: BYTES})
async def get_diff(context: Context, run: RunFromPath) -> Response:
    """The edits as they stand, whether or not they have passed the gates."""
    return Response(await context.trees.diff(run.workspace.base, run.workspace), media_type="application/octet-stream")


@router.get("/runs/{run_id}/files", response_model=Contract[dict[str, bytes]])
async def get_files(context: Context, run: RunFromPath) -> Response:
    """The files of `--out`, by name, in base64."""
    return as_json(await output_files(context.ledger, context.trees, run))


async def _events(ledger: Ledger, run_id: str, sent: int, follow: bool, token_hash: str | None) -> AsyncIterator[bytes]:
    """The stream of a named token ends when that is revoked."""
    history = await ledger.history(run_id)
    while token_hash is None or token_hash in await tokens.by_hash(ledger):
        yield b"".join(map(_message, history[sent:])) or b": still here\n\n"
        if not follow or any(isinstance(record.event, RunEnded) for record in history):
            return
        sent = max(sent, len(history))
        history = await ledger.history(run_id, beyond=sent, wait_s=KEEP_ALIVE_S)


def _message(record: Record[Event]) -> bytes:
    return b"id: %d\ndata: %s\n\n" % (record.seq, msgspec.json.encode(event_message(record)))
