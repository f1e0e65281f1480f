"""Routes that start a child of a run: a fork or a retry."""

from typing import Any

from fastapi import APIRouter, Response
from pydantic import Field

from patchtrail_contracts.settings import Delivery
from patchtrail_contracts.stages import Stage
from patchtrail_forge.port import Account
from patchtrail_gateway.api.dependencies import Context, RunFromPath
from patchtrail_gateway.api.msgspec_bridge import Contract
from patchtrail_gateway.api.new_runs import Credentials, Started, started
from patchtrail_gateway.fork import fork
from patchtrail_gateway.retry import retry
from patchtrail_gateway.run_actions import supply_variables

router = APIRouter()


class NewChild(Credentials):
    variables: dict[str, str] = Field({}, description="The values of the run's named variables. Local stack only.")


class NewFork(NewChild):
    at: Stage
    hint: str | None = Field(None, max_length=20_000)


class NewRetry(NewChild):
    settings: dict[str, Any] = Field({}, description="Limits, such as `budget_usd`, in place of the failed run's.")
    forge: Contract[Account] | None = Field(None, description="The forge and its token. Local stack only.")


@router.post("/runs/{run_id}/forks", status_code=202, response_model=Contract[Started])
async def post_fork(context: Context, run: RunFromPath, new: NewFork) -> Response:
    """Start a child run that inherits every result before a stage."""
    model = context.model_for_child(run, new.model)
    delivery = run.started.delivery
    if delivery.mode in ("in_place", "pull_request"):
        # A fork is an experiment: it must not write over its parent's edits or pull request. Use `apply` for that.
        delivery = Delivery("none")
    supply_variables(context, run, new.variables)
    return started(await fork(context, run, new.at, hint=new.hint, key=new.key, model=model, delivery=delivery))


@router.post("/runs/{run_id}/retry", status_code=202, response_model=Contract[Started])
async def post_retry(context: Context, run: RunFromPath, new: NewRetry | None = None) -> Response:
    """Start a child run that keeps all the finished work of a failed one."""
    new = new or NewRetry.model_validate({})
    if new.model:
        context.require_local("choose the model")
    supply_variables(context, run, new.variables)
    return started(await retry(context, run, new.settings, model=new.model, key=new.key, forge=new.forge))
