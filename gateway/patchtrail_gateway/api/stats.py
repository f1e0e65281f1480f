"""The routes of the project metrics."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from patchtrail_contracts.metrics import Stats, StatsQuery
from patchtrail_gateway.api.dependencies import Body, Context
from patchtrail_gateway.api.msgspec_bridge import Contract, as_json

router = APIRouter()


class ChosenRuns(Body):
    runs: list[str]


@router.get("/stats", response_model=Contract[Stats])
async def get_stats(
    context: Context,
    repo: str | None = None,
    days: Annotated[int | None, Query(ge=1, le=36_500, description="Only runs of the last days, in UTC.")] = None,
) -> Response:
    """The eight metrics, in all and over time."""
    return as_json(await context.ledger.query("stats", StatsQuery(repo, days), Stats))


@router.post("/stats", response_model=Contract[Stats])
async def post_stats(context: Context, chosen: ChosenRuns) -> Response:
    """The eight metrics of the runs with these whole ids, which may be too many for a URL."""
    return as_json(await context.ledger.query("stats", StatsQuery(runs=chosen.runs), Stats))
