"""Starts runs: settles the settings and the delivery, and appends the first event."""

import os
import posixpath
import secrets
from collections.abc import Sequence
from pathlib import Path

import msgspec

from patchtrail_contracts.base import digest
from patchtrail_contracts.branch_names import slug_of
from patchtrail_contracts.errors import BadInput, Refused
from patchtrail_contracts.events import Candidate, Diagnosed, RunStarted
from patchtrail_contracts.sandbox import Environment, NamedVariables
from patchtrail_contracts.settings import (
    DEFAULT_AUTHOR,
    Delivery,
    Identity,
    Snapshot,
)
from patchtrail_contracts.stages import ORCHESTRATOR
from patchtrail_contracts.workspace import Workspace
from patchtrail_forge.addresses import is_url
from patchtrail_gateway import settings
from patchtrail_gateway.context import PRODUCER, RUN_ID_LENGTH, GatewayContext
from patchtrail_gateway.forges import fetch
from patchtrail_gateway.people import attributed
from patchtrail_gateway.run_request import RunRequest
from patchtrail_gateway.snapshots import take_snapshot
from patchtrail_ledger.client import Entry, History
from patchtrail_workspace.patches import PatchConflict


def new_run_id(idempotency_key: str | None) -> str:
    return digest(idempotency_key.encode() if idempotency_key else secrets.token_bytes())[:RUN_ID_LENGTH]


async def append_first_events(context: GatewayContext, run_id: str, entries: Sequence[Entry]) -> History:
    """They begin the run's trace. The first is its RunStarted, which is attributed to the person who asks."""
    first, *rest = entries
    trace = f"00-{secrets.token_hex(16)}-{secrets.token_hex(8)}-01"
    named = first._replace(event=attributed(first.event))
    return await context.ledger.append(run_id, [named, *rest], producer=PRODUCER, trace=trace)


async def start(context: GatewayContext, request: RunRequest, idempotency_key: str | None = None) -> str:
    """The id of the new run, or of the run that the same key started before."""
    run_id = new_run_id(idempotency_key)
    asked = (request.repo, request.issue, request.mode, request.overrides, request.patch, request.against)
    optional = filter(None, (request.commit, request.directory, request.reviews, request.posts_to))
    fingerprint = digest(msgspec.json.encode((*asked, *optional), order="sorted"))
    history = await context.ledger.history(run_id) if idempotency_key else []
    if not history:
        started = (await _started_event(context, request)).replace(order=fingerprint)
        store_run_credentials(context, run_id, request)
        history = await append_first_events(context, run_id, [Entry(started, "started", ORCHESTRATOR)])
    if not (isinstance(first := history[0].event, RunStarted) and first.order == fingerprint):
        raise Refused("This Idempotency-Key was used for another issue or other settings; send a new key.")
    return run_id


def store_run_credentials(context: GatewayContext, run_id: str, request: RunRequest) -> None:
    context.set_run_keys(run_id, request.model or context.model, request.key)
    fetch.set_run_token(context, run_id, request.forge)


async def _started_event(context: GatewayContext, request: RunRequest) -> RunStarted:
    if request.model:
        context.require_local("choose the model")
    model = request.model or context.model
    needs_model = request.reviews or request.is_fix
    if model is None and needs_model:
        raise BadInput("No model is set; start the gateway with PATCHTRAIL_MODEL and its provider's key.")
    if model and needs_model:
        context.preload_model(model)
    if context.sandbox:
        await context.sandbox.probe()
    repo, source = await take_snapshot(context, request)
    file = await context.trees.read(Workspace(source.snapshot.tree), settings.FILE)
    chosen = settings.settings_from(file.content if file else None, request.overrides)
    if request.rules is not None:
        commands = {name: getattr(chosen, name) for name in settings.COMMANDS}
        chosen = settings.settings_from(request.rules, request.overrides).replace(**commands)
    if chosen.sign_off is None and source.conventions and source.conventions.signs_off:
        chosen = chosen.replace(sign_off=True)
    uses_host_dependencies = Path(repo).is_absolute() and context.may_read(Path(repo)) and os.path.isdir(repo)
    return RunStarted(
        repo=repo,
        snapshot=source.snapshot,
        issue=context.ledger.keep(request.issue),
        settings=context.limits.applied_to(chosen),
        environment=Environment(
            repo if uses_host_dependencies else None,
            request.search_path if context.local else None,
            chosen.setup,
            variables=None if request.is_untrusted else _named_variables(context, request.variables),
            is_untrusted=request.is_untrusted,
        ),
        delivery=await _delivery(context, request, source.snapshot),
        author=_author(source.author, chosen.bot_author),
        model=model if needs_model else None,
        only_prepares=request.only_prepares,
        conventions=context.ledger.keep(source.conventions) if source.conventions else None,
        slug=slug_of(request.issue.title),
        candidate=None if request.patch is None else await _candidate(context, request, source.snapshot.tree),
    )


def _author(of_checkout: Identity, bot_author: str | None) -> Identity:
    if of_checkout != DEFAULT_AUTHOR or not bot_author:
        return of_checkout
    name, _, email = bot_author.strip().removesuffix(">").partition(" <")
    return Identity(name.strip(), email)


def _named_variables(context: GatewayContext, values: dict[str, str]) -> NamedVariables | None:
    for name, value in values.items():
        if not (name.isascii() and name.isidentifier()) or name in ("PATH", "HOME") or "\0" in value:
            raise BadInput(
                f"{name[:100]!r} cannot be passed to the tests; name a shell variable other than PATH or HOME."
            )
    return context.require_local("pass variables").add_variables(values, None) if values else None


async def _delivery(context: GatewayContext, request: RunRequest, start: Snapshot) -> Delivery:
    if request.mode == "pull_request":
        target = await fetch.target_of(context, request.remote or request.repo, start, request.issue, request.forge)
        return Delivery(request.mode, by_client=request.uploaded is not None, target=target)
    # A URL has no checkout to make a branch in, so its result stays in the ledger.
    mode = "none" if is_url(request.repo) else request.mode
    return Delivery(mode, by_client=request.uploaded is not None, posts_to=request.posts_to)


async def _candidate(context: GatewayContext, request: RunRequest, tree: str) -> Candidate:
    patch, against = request.patch, request.against
    if not (patch and patch.strip()):
        raise BadInput("The patch is empty; give the output of `git diff`.")
    diagnosed = (await context.run(against)).find(Diagnosed) if against else None
    if against and not diagnosed:
        raise BadInput(f"Run {against} has no frozen tests; name a run that got past its diagnosis.")
    folder = None if request.directory is None else posixpath.normpath(f"/{request.directory}").strip("/")
    conflict = None
    try:
        patch = await context.trees.plain_patch(tree, patch, folder)
    except PatchConflict as error:
        conflict = str(error)
    frozen = diagnosed.diagnosis if diagnosed else None
    return Candidate(context.ledger.keep_bytes(patch), frozen, conflict, request.reviews)
