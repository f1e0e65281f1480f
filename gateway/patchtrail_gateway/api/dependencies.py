"""What every route shares: the desk, the run, and the bridge between contracts and FastAPI.

A route takes a `Body`, answers with `as_json(value)`, and declares `response_model=Contract[TheType]`.
"""

import math
import re
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import Depends, Path, Request, Response
from pydantic import BaseModel, ConfigDict, model_validator
from pydantic_core import CoreSchema, core_schema

from patchtrail_contracts.run import Run
from patchtrail_gateway.context import GatewayContext

T = TypeVar("T")
#: A schema with this key stands for that entry of `BRIDGED`, until `description.py` puts msgspec's own in its place.
PLACEHOLDER = "x-contract"
BRIDGED: list[Any] = []
BYTES: dict[str, Any] = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


def schema_of(kind: Any) -> dict[str, Any]:
    """The JSON schema of any type that msgspec knows, for use anywhere in a route's description."""
    if kind not in BRIDGED:
        BRIDGED.append(kind)
    return {PLACEHOLDER: BRIDGED.index(kind)}


def json_of(*kinds: Any) -> dict[str, Any]:
    """A request or a reply that is any of these types, for a route whose signature cannot say so."""
    schemas = [schema_of(kind) for kind in kinds]
    return {"content": {"application/json": {"schema": {"anyOf": schemas} if schemas[1:] else schemas[0]}}}


@dataclass(frozen=True)
class _Bridge:
    """Lets pydantic hold a type that msgspec validates and describes."""

    def __get_pydantic_core_schema__(self, kind: Any, _: object) -> CoreSchema:
        def convert(value: object) -> object:
            try:
                return msgspec.convert(value, kind)
            except msgspec.ValidationError as error:
                raise ValueError(str(error)) from None

        described = {"pydantic_js_functions": [lambda *_: schema_of(kind)]}
        return core_schema.no_info_plain_validator_function(convert, metadata=described)


Contract = Annotated[T, _Bridge()]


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


TheRun = Annotated[Run, Depends(_run)]


def as_json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")
