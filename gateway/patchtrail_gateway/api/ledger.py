"""The operator's routes for the ledger's upkeep."""

from fastapi import APIRouter, Response
from pydantic import Field

from patchtrail_contracts.report import Pruned
from patchtrail_gateway.api.dependencies import Body, Context
from patchtrail_gateway.api.msgspec_bridge import Contract, as_json

router = APIRouter()


class Retention(Body):
    days: int = Field(ge=0, le=100_000)


@router.post("/ledger/rebuild", status_code=204)
async def post_rebuild(context: Context) -> None:
    """Empty every view and build it again from the log."""
    await context.ledger.query("rebuild", None, type(None))


@router.post("/ledger/prune", response_model=Contract[Pruned])
async def post_prune(context: Context, retention: Retention) -> Response:
    """Drop the prompts, model replies and tool output of runs that ended more than `days` ago."""
    return as_json(await context.ledger.query("prune", retention.days, Pruned))
