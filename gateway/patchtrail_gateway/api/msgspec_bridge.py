"""Lets FastAPI validate, describe and send msgspec types.

A route answers with `as_json(value)`, and declares `response_model=Contract[TheType]`.
"""

from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

import msgspec
from fastapi import Response
from pydantic_core import CoreSchema, core_schema

T = TypeVar("T")


#: A schema with this key stands for that entry of `BRIDGED`, until `openapi.py` puts msgspec's own in its place.
PLACEHOLDER = "x-contract"
BRIDGED: list[Any] = []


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


def as_json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, media_type="application/json")
