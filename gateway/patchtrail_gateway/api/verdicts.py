"""Routes for a person's verdict on a run that has ended."""

from fastapi import APIRouter, Response
from pydantic import Field

from patchtrail_contracts.providers import ModelKeys
from patchtrail_contracts.report import RunReport
from patchtrail_gateway import verdicts
from patchtrail_gateway.api.dependencies import Body, Context, RunFromPath
from patchtrail_gateway.api.msgspec_bridge import Contract, as_json
from patchtrail_gateway.api.new_runs import Started, started
from patchtrail_runtime.full_report import full_report

router = APIRouter()


class VerdictRequest(Body):
    version: int | None = Field(None, description="The run's version as you saw it. A verdict since then is a 409.")


class SendBackRequest(VerdictRequest):
    artifact: verdicts.Deliverable
    reason: str = Field(pattern=r"\S", max_length=20_000)
    key: Contract[ModelKeys] | None = Field(
        None, description="The model key, if a restart has forgotten it. Local stack only."
    )


@router.post("/runs/{run_id}/accept", response_model=Contract[RunReport])
async def post_accept(context: Context, run: RunFromPath, body: VerdictRequest | None = None) -> Response:
    """Record that a person accepts a completed run's work. It merges nothing."""
    accepted = await verdicts.accept(context, run.id, body.version if body else None)
    return as_json(await full_report(context.ledger, accepted))


@router.post("/runs/{run_id}/send-back", status_code=202, response_model=Contract[Started])
async def post_send_back(context: Context, run: RunFromPath, body: SendBackRequest) -> Response:
    """Start a child run that redoes one artifact, and all after it, for a reason."""
    verdicts.require_seen(run, body.version)
    return started(await verdicts.send_back(context, run, body.artifact, body.reason, body.key))
