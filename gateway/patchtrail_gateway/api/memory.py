"""Routes of a repository's memory."""

import secrets

from fastapi import APIRouter, Response
from pydantic import Field

from patchtrail_contracts.artifacts import Hint, MemoryKind, Note
from patchtrail_contracts.base import Value
from patchtrail_contracts.events import Remembered
from patchtrail_contracts.redaction import redact
from patchtrail_gateway.api.dependencies import Body, Context
from patchtrail_gateway.api.msgspec_bridge import Contract, as_json
from patchtrail_gateway.context import PRODUCER
from patchtrail_ledger import memory

router = APIRouter()


class Memories(Value):
    entries: list[Hint]


class NewMemory(Body):
    repo: str
    kind: MemoryKind = "preference"
    text: str = Field(pattern=r"\S", max_length=2000)


@router.get("/memory", response_model=Contract[Memories])
async def list_memory(context: Context, repo: str) -> Response:
    """What is remembered about a repository."""
    return as_json(Memories(await memory.entries(context.ledger, repo)))


@router.post("/memory", status_code=201, response_model=Contract[Memories])
async def post_memory(context: Context, new: NewMemory) -> Response:
    """Remember something about a repository."""
    entry = Remembered(new.kind, context.ledger.keep(Note(redact(new.text.strip()))))
    await memory.remember(context.ledger, new.repo, [entry], key=secrets.token_hex(8), producer=PRODUCER)
    return as_json(Memories(await memory.entries(context.ledger, new.repo)), 201)


@router.delete("/memory/{entry}", response_model=Contract[Memories])
async def delete_memory(context: Context, entry: str, repo: str) -> Response:
    """Forget an entry."""
    await memory.forget(context.ledger, repo, entry)
    return as_json(Memories(await memory.entries(context.ledger, repo)))
