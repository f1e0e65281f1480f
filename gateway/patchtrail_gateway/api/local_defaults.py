"""Routes that set the local stack's own model and forge."""

from fastapi import APIRouter

from patchtrail_forge.port import Account
from patchtrail_gateway.api.dependencies import Body, Context
from patchtrail_gateway.api.msgspec_bridge import Contract
from patchtrail_gateway.api.new_runs import Credentials
from patchtrail_gateway.context import by_server
from patchtrail_gateway.forges.fetch import forges_of

router = APIRouter()


class ForgeChoice(Body):
    forge: Contract[Account]


@router.put("/model", status_code=204)
async def put_model(context: Context, given: Credentials) -> None:
    """Set the model of runs that name none. Local stack only."""
    credentials = context.require_local("choose the model")
    context.model = given.model
    for url, credential in by_server(given.model, given.key).items():
        credentials.set_server_key(url, credential)


@router.put("/forge", status_code=204)
async def put_forge(context: Context, given: ForgeChoice) -> None:
    """Set the forge of webhooks, and of runs that name none. Local stack only."""
    context.require_local("choose the forge")
    forges_of(context).set_operator(given.forge)
