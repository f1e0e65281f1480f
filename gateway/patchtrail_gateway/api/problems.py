"""Errors as problem+json (RFC 9457)."""

import json
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from patchtrail_contracts.base import Value
from patchtrail_contracts.errors import BadInput, NotFound, Refused, Unavailable
from patchtrail_gateway.context import Forbidden

MEDIA_TYPE = "application/problem+json"
LONGEST_DETAIL = 2000
MOST_FIELDS = 20
# The first match wins.
STATUSES: dict[type[Exception], int] = {NotFound: 404, Refused: 409, Forbidden: 403, BadInput: 422, Unavailable: 503}
HANDLED = (*STATUSES, HTTPException, RequestValidationError, Exception)


class Problem(Value):
    """`detail` is a sentence that names the cause and the cure."""

    type: str
    title: str
    status: int
    detail: str
    #: What is wrong with each field that is not valid.
    fields: dict[str, str] = {}


def problem(
    status: int, detail: str, headers: Mapping[str, str] | None = None, fields: Mapping[str, str] = {}
) -> Response:
    # A detail may quote a caller's broken text, which only escaped JSON can carry.
    values = ("about:blank", HTTPStatus(status).phrase, status, detail[:LONGEST_DETAIL], fields)
    return Response(json.dumps(dict(zip(Problem.__struct_fields__, values, strict=True))), status, headers, MEDIA_TYPE)


async def answer_error(_: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            fields = {".".join(map(str, fault["loc"]))[:100]: fault["msg"] for fault in error.errors()[:MOST_FIELDS]}
            faults = "; ".join(f"{name}: {fault}" for name, fault in fields.items())
            return problem(422, f"The request is not valid ({faults}); see /openapi.json.", fields=fields)
    status = next((code for kind, code in STATUSES.items() if isinstance(error, kind)), None)
    return problem(status, str(error)) if status else problem(500, "The gateway failed; its log says why.")
