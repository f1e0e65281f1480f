"""Routes that act on a run, and on a repository's memory."""

import secrets
from typing import Literal

import msgspec
from fastapi import APIRouter, Request, Response
from pydantic import Field

from patchtrail_contracts.artifacts import Hint, MemoryKind, Note
from patchtrail_contracts.base import Value
from patchtrail_contracts.checkout_operations import CheckoutOperation, CheckoutOutcome
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.events import FilesWritten, Published, Remembered, StageFailed
from patchtrail_contracts.providers import ModelKeys
from patchtrail_contracts.redaction import redact
from patchtrail_contracts.report import RunReport
from patchtrail_contracts.run import Run
from patchtrail_contracts.settings import CommitStyle
from patchtrail_forge.port import Account
from patchtrail_gateway import run_actions
from patchtrail_gateway.api.dependencies import Body, Context, RunFromPath
from patchtrail_gateway.api.msgspec_bridge import Contract, as_json, json_of
from patchtrail_gateway.context import PRODUCER, GatewayContext
from patchtrail_gateway.forges.fetch import set_run_token
from patchtrail_ledger import memory
from patchtrail_runtime.full_report import full_report

router = APIRouter()


class NewCheckoutOperation(Value):
    errand: int


class Memories(Value):
    entries: list[Hint]


class Answer(Body):
    message: str | None = Field(None, max_length=20_000)
    approve: bool = Field(False, description="Approve the high-risk plan that the run waits with.")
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
    key: Contract[ModelKeys] | None = Field(
        None, description="The model key, which a restart forgets. Local stack only."
    )
    forge: Contract[Account] | None = Field(None, description="The forge token, likewise.")
    variables: dict[str, str] = Field({}, description="The values of the run's named variables, likewise.")


class Writes(Body):
    purpose: Literal["apply", "rollback"]
    merge: bool = False
    checkout: str = Field(description="The root of the checkout that the caller will write to.")


class NewMemory(Body):
    repo: str
    kind: MemoryKind = "preference"
    text: str = Field(pattern=r"\S", max_length=2000)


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
async def put_key(context: Context, run: RunFromPath, answer: Answer) -> None:
    """Supply the model key again without answering anything. Local stack only."""
    context.require_local("supply a model key")
    _supply_secrets(context, run, answer)


@router.get("/runs/{run_id}/errands", response_model=Contract[list[int]])
async def list_errands(run: RunFromPath) -> Response:
    """The numbers of the checkout operations that the client has yet to perform."""
    return as_json([] if run.ended else list(run_actions.client_requests(run)))


@router.post("/runs/{run_id}/errands", status_code=201, response_model=Contract[NewCheckoutOperation])
async def post_errand(context: Context, run: RunFromPath, writes: Writes) -> Response:
    """Record the intent to apply or roll back a finished run's edits."""
    requested = await run_actions.request_writes(context, run.id, writes.purpose, writes.merge, writes.checkout)
    return as_json(NewCheckoutOperation(requested.version), 201)


@router.get("/runs/{run_id}/errands/{seq}", responses={200: json_of(CheckoutOperation)})
async def get_errand(context: Context, run: RunFromPath, seq: int) -> Response:
    """What to write to the checkout, or the branch to make there."""
    return as_json(await run_actions.operation(context, run, seq))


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
    return as_json(await run_actions.record_outcome(context, run, seq, outcome))


@router.get("/memory", response_model=Contract[Memories])
async def list_memory(context: Context, repo: str) -> Response:
    """What is remembered about a repository."""
    return as_json(Memories(await memory.entries(context.ledger, repo)))


@router.post("/memory", status_code=201, response_model=Contract[Memories])
async def post_memory(context: Context, new: NewMemory) -> Response:
    """Remember something about a repository."""
    entry = Remembered(new.kind, context.ledger.keep(Note(redact(new.text.strip()))))
    await memory.remember(context.ledger, new.repo, [entry], key=secrets.token_hex(8), producer=PRODUCER)
    return as_json(Memories(await memory.entries(context.ledger, new.repo)), 201)


@router.delete("/memory/{entry}", response_model=Contract[Memories])
async def delete_memory(context: Context, entry: str, repo: str) -> Response:
    """Forget an entry."""
    await memory.forget(context.ledger, repo, entry)
    return as_json(Memories(await memory.entries(context.ledger, repo)))


def _supply_secrets(context: GatewayContext, run: Run, answer: Answer) -> None:
    context.set_run_keys(run.id, run.started.model, answer.key)
    set_run_token(context, run.id, answer.forge)
    run_actions.supply_variables(context, run, answer.variables)
