"""Routes that act on a run, and on a repository's memory."""

import secrets
from typing import Literal

import msgspec
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from patchtrail_contracts.errands import ErrandOutcome
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.events import Remembered
from patchtrail_contracts.reasoning import MemoryKind, Note
from patchtrail_contracts.redaction import redact
from patchtrail_gateway import steering
from patchtrail_gateway.api.wire import TheDesk, TheRun, as_json
from patchtrail_gateway.desk import PRODUCER
from patchtrail_gateway.outputs import full_report
from patchtrail_ledger import memory

router = APIRouter()


class Answer(BaseModel):
    message: str | None = Field(None, max_length=20_000)
    test: str | None = Field(None, description="Another test command.")
    key: str | None = Field(None, description="The model key, which a restart forgets. Local stack only.")


class Writes(BaseModel):
    purpose: Literal["apply", "rollback"]
    merge: bool = False


class NewMemory(BaseModel):
    repo: str
    kind: MemoryKind = "preference"
    text: str = Field(pattern=r"\S", max_length=2000)


@router.post("/runs/{run_id}/cancel", status_code=202)
async def post_cancel(desk: TheDesk, run: TheRun) -> Response:
    return as_json(await full_report(desk.ledger, await steering.cancel(desk, run.id)), 202)


@router.post("/runs/{run_id}/resume", status_code=202)
async def post_resume(desk: TheDesk, run: TheRun, answer: Answer) -> Response:
    """Answer a waiting run."""
    if answer.key:
        desk.need_local("supply a model key").lend_key(run.id, answer.key)
    resumed = await steering.resume(desk, run.id, answer.message, answer.test)
    return as_json(await full_report(desk.ledger, resumed), 202)


@router.put("/runs/{run_id}/key", status_code=204)
async def put_key(desk: TheDesk, run: TheRun, answer: Answer) -> None:
    """Supply the model key again without answering anything. Local stack only."""
    desk.need_local("supply a model key").lend_key(run.id, answer.key or "")


@router.get("/runs/{run_id}/errands")
async def list_errands(run: TheRun) -> Response:
    """The numbers of the errands that wait for the side that has the checkout."""
    return as_json([] if run.ended else list(steering.client_requests(run)))


@router.post("/runs/{run_id}/errands", status_code=201)
async def post_errand(desk: TheDesk, run: TheRun, writes: Writes) -> Response:
    """Record the intent to apply or roll back a finished run's edits."""
    return as_json({"errand": (await steering.request_writes(desk, run.id, writes.purpose, writes.merge)).version}, 201)


@router.get("/runs/{run_id}/errands/{seq}")
async def get_errand(desk: TheDesk, run: TheRun, seq: int) -> Response:
    return as_json(await steering.errand(desk, run, seq))


@router.put("/runs/{run_id}/errands/{seq}")
async def put_outcome(desk: TheDesk, run: TheRun, seq: int, request: Request) -> Response:
    """Record what came of an errand."""
    try:
        outcome = msgspec.json.decode(await request.body(), type=ErrandOutcome)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadInput(f"The outcome is not valid: {error}.") from None
    return as_json(await steering.close_errand(desk, run, seq, outcome))


@router.get("/memory")
async def list_memory(desk: TheDesk, repo: str) -> Response:
    return as_json({"entries": await memory.entries(desk.ledger, repo)})


@router.post("/memory", status_code=201)
async def post_memory(desk: TheDesk, new: NewMemory) -> Response:
    entry = Remembered(new.kind, desk.ledger.keep(Note(redact(new.text.strip()))))
    await memory.remember(desk.ledger, new.repo, [entry], key=secrets.token_hex(8), producer=PRODUCER)
    return as_json({"entries": await memory.entries(desk.ledger, new.repo)}, 201)


@router.delete("/memory/{entry}")
async def delete_memory(desk: TheDesk, entry: str, repo: str) -> Response:
    await memory.forget(desk.ledger, repo, entry)
    return as_json({"entries": await memory.entries(desk.ledger, repo)})
