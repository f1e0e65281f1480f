"""The operator's routes for named tokens."""

from fastapi import APIRouter, Response
from pydantic import Field

from patchtrail_contracts.base import Value
from patchtrail_contracts.report import NamedToken
from patchtrail_gateway import tokens
from patchtrail_gateway.api.dependencies import Body, Context
from patchtrail_gateway.api.msgspec_bridge import Contract, as_json
from patchtrail_gateway.context import Forbidden

router = APIRouter()


class NewToken(Body):
    name: str = Field(pattern=r"^\w[\w.@+-]*$", max_length=100, description="Whose it is. Runs record this.")
    read_only: bool = False


class Issued(Value):
    token: str


@router.get("/tokens", response_model=Contract[list[NamedToken]])
async def list_tokens(context: Context) -> Response:
    """The named tokens that are not revoked. Operator only."""
    return as_json(list((await tokens.by_hash(context.ledger)).values()))


@router.post("/tokens", status_code=201, response_model=Contract[Issued])
async def post_token(context: Context, new: NewToken) -> Response:
    """Make a named token, which is shown only this once. Operator only."""
    if context.local:
        raise Forbidden("The local stack is for one user; set PATCHTRAIL_URL to a shared gateway.")
    return as_json(Issued(await tokens.issue(context.ledger, new.name, read_only=new.read_only)), 201)


@router.delete("/tokens/{name}", status_code=204)
async def delete_token(context: Context, name: str) -> None:
    """Revoke a named token. Operator only."""
    await tokens.revoke(context.ledger, name)
