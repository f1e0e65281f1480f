"""Routes through which a client performs operations in its own checkout.

Their paths and one field say "errand", because released clients do.
"""

from typing import Literal

import msgspec
from fastapi import APIRouter, Request, Response
from pydantic import Field

from patchtrail_contracts.base import Value
from patchtrail_contracts.checkout_operations import CheckoutOperation, CheckoutOutcome
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.events import FilesWritten, Published, StageFailed
from patchtrail_gateway import checkout_operations
from patchtrail_gateway.api.dependencies import Body, Context, RunFromPath
from patchtrail_gateway.api.msgspec_bridge import Contract, as_json, json_of

router = APIRouter()


class NewCheckoutOperation(Value):
    errand: int


class Writes(Body):
    purpose: Literal["apply", "rollback"]
    merge: bool = False
    checkout: str = Field(description="The root of the checkout that the caller will write to.")


@router.get("/runs/{run_id}/errands", response_model=Contract[list[int]])
async def list_operations(run: RunFromPath) -> Response:
    """The numbers of the checkout operations that the client has yet to perform."""
    return as_json([] if run.ended else list(checkout_operations.client_requests(run)))


@router.post("/runs/{run_id}/errands", status_code=201, response_model=Contract[NewCheckoutOperation])
async def post_operation(context: Context, run: RunFromPath, writes: Writes) -> Response:
    """Record the intent to apply or roll back a finished run's edits."""
    requested = await checkout_operations.request_writes(context, run.id, writes.purpose, writes.merge, writes.checkout)
    return as_json(NewCheckoutOperation(requested.version), 201)


@router.get("/runs/{run_id}/errands/{seq}", responses={200: json_of(CheckoutOperation)})
async def get_operation(context: Context, run: RunFromPath, seq: int) -> Response:
    """What to write to the checkout, or the branch to make there."""
    return as_json(await checkout_operations.operation(context, run, seq))


@router.put(
    "/runs/{run_id}/errands/{seq}",
    openapi_extra={"requestBody": json_of(CheckoutOutcome)},
    responses={200: json_of(FilesWritten, Published, StageFailed)},
)
async def put_outcome(context: Context, run: RunFromPath, seq: int, request: Request) -> Response:
    """Record the outcome of a checkout operation."""
    try:
        outcome = msgspec.json.decode(await request.body(), type=CheckoutOutcome)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise BadInput(f"The outcome is not valid: {error}.") from None
    return as_json(await checkout_operations.record_outcome(context, run, seq, outcome))
