"""What routes take as parameters: the gateway's context, the run that the path names, and a checked body."""

import math
import re
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Path, Request
from pydantic import BaseModel, ConfigDict, model_validator

from patchtrail_contracts.run import Run
from patchtrail_gateway.context import GatewayContext

T = TypeVar("T")
BYTES: dict[str, Any] = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def storable(value: T) -> T:
    """Python's JSON parser lets through what neither UTF-8, Postgres nor a command line can hold."""
    rest: list[object] = [value]
    while rest:
        match item := rest.pop():
            case dict():
                rest += [*item, *item.values()]
            case list():
                rest += item
            case str() if _UNSTORABLE.search(item):
                raise ValueError("text holds a NUL or half of a surrogate pair")
            case float() if not math.isfinite(item):
                raise ValueError("a number is not finite")
    return value


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _storable(cls, fields: Any) -> Any:
        # People paste logs into an issue, so there a NUL is dropped and not refused.
        if isinstance(fields, dict) and isinstance(body := fields.get("body"), str):
            fields = fields | {"body": body.replace("\0", "")}
        return storable(fields)


async def _context(request: Request) -> GatewayContext:
    context: GatewayContext = request.app.state.context
    return context


Context = Annotated[GatewayContext, Depends(_context)]


async def _run(context: Context, run_id: Annotated[str, Path(description="A run's id, or the start of it.")]) -> Run:
    return await context.run(run_id)


RunFromPath = Annotated[Run, Depends(_run)]
