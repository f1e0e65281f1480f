"""Routes that cancel and resume a run."""

from fastapi import APIRouter, Response
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from patchtrail_contracts.providers import ModelKeys
from patchtrail_contracts.report import RunReport
from patchtrail_contracts.run import Run
from patchtrail_contracts.settings import CommitStyle
from patchtrail_forge.port import Account
from patchtrail_gateway import run_actions
from patchtrail_gateway.api.dependencies import Body, Context, RunFromPath
from patchtrail_gateway.api.msgspec_bridge import Contract, as_json
from patchtrail_gateway.context import GatewayContext
from patchtrail_gateway.forges.fetch import set_run_token
from patchtrail_runtime.full_report import full_report

router = APIRouter()


class Secrets(Body):
    key: Contract[ModelKeys] | None = Field(
        None, description="The model key, which a restart forgets. Local stack only."
    )
    forge: Contract[Account] | None = Field(None, description="The forge token, likewise.")
    variables: dict[str, str] = Field({}, description="The values of the run's named variables, likewise.")


class SuppliedSecrets(Secrets):
    # Older clients may send these, which are ignored.
    message: SkipJsonSchema[str | None] = None
    test: SkipJsonSchema[str | None] = None


class Answer(Secrets):
    message: str | None = Field(None, max_length=20_000)
    approve: bool = Field(False, description="Approve the high-risk plan, or allow the rule, that the run asks about.")
    test: str | None = Field(None, description="Another test command.")
    setup: str | None = Field(None, description="Another setup command; an empty one turns setup off.")
    build: str | None = Field(None, description="Another build command, likewise.")
    branch_name: str | None = None
    sign_off: bool | None = None
    commit_style: CommitStyle | None = None
    settings_file: Contract[bytes] | None = Field(
        None,
        description="`patchtrail.toml` as it is now. Of the settings above, those that have changed count.",
    )
    search_path: str | None = Field(None, description="The PATH of the project's toolchain. Local stack only.")


@router.post("/runs/{run_id}/cancel", status_code=202, response_model=Contract[RunReport])
async def post_cancel(context: Context, run: RunFromPath) -> Response:
    """Stop a run, and roll back its edits."""
    return as_json(await full_report(context.ledger, await run_actions.cancel(context, run.id)), 202)


@router.post("/runs/{run_id}/resume", status_code=202, response_model=Contract[RunReport])
async def post_resume(context: Context, run: RunFromPath, answer: Answer) -> Response:
    """Answer a waiting run."""
    _supply_secrets(context, run, answer)
    commands = {name: given for name in run_actions.CORRECTABLE if (given := getattr(answer, name)) is not None}
    if answer.settings_file and run.status == "waiting":
        commands = await run_actions.corrected_settings(context, run, answer.settings_file) | commands
    search_path = answer.search_path if context.local else None
    resumed = await run_actions.resume(context, run.id, answer.message, commands, search_path, approve=answer.approve)
    return as_json(await full_report(context.ledger, resumed), 202)


@router.put("/runs/{run_id}/key", status_code=204)
async def put_key(context: Context, run: RunFromPath, secrets: SuppliedSecrets) -> None:
    """Supply the model key again without answering anything. Local stack only."""
    context.require_local("supply a model key")
    _supply_secrets(context, run, secrets)


def _supply_secrets(context: GatewayContext, run: Run, secrets: Secrets) -> None:
    context.set_run_keys(run.id, run.started.model, secrets.key)
    set_run_token(context, run.id, secrets.forge)
    run_actions.supply_variables(context, run, secrets.variables)
