"""Starts runs: takes the snapshot, settles the settings, and appends the first event."""

import asyncio
import os
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import msgspec

from patchtrail_contracts.addresses import is_url, plain_url
from patchtrail_contracts.base import digest
from patchtrail_contracts.errors import BadInput, Refused
from patchtrail_contracts.events import Candidate, Diagnosed, RunStarted
from patchtrail_contracts.forge import Account
from patchtrail_contracts.reasoning import Issue
from patchtrail_contracts.sandbox import Environment
from patchtrail_contracts.settings import Delivery, Identity, ModelChoice, Snapshot
from patchtrail_contracts.stages import ORCHESTRATOR
from patchtrail_contracts.workspace import Workspace
from patchtrail_gateway import settings
from patchtrail_gateway.checkout import Checkout
from patchtrail_gateway.desk import PRODUCER, RUN_ID_LENGTH, Desk, Forbidden
from patchtrail_gateway.forges import reading
from patchtrail_ledger.client import Entry

_OWN_IDENTITY = Identity("Patchtrail", "patchtrail@localhost")


@dataclass(frozen=True)
class Uploaded:
    """A snapshot that a CLI took and sent, because the gateway cannot reach its checkout."""

    snapshot: Snapshot
    author: Identity


@dataclass(frozen=True)
class Order:
    """A run that someone asks for."""

    repo: str
    issue: Issue
    mode: Literal["branch", "in_place", "pull_request", "none"] = "branch"
    overrides: Mapping[str, Any] = field(default_factory=dict)
    uploaded: Uploaded | None = None
    search_path: str | None = None
    model: ModelChoice | None = None
    key: str | None = field(default=None, repr=False)
    #: For `check`: the patch, and the run whose tests it must pass.
    patch: bytes | None = None
    against: str | None = None
    #: The caller's own forge account, and where a checkout's pull request goes.
    forge: Account | None = None
    remote: str | None = None
    #: Where the run starts, if not at HEAD.
    commit: str | None = None


def new_run_id(idempotency_key: str | None) -> str:
    return digest(idempotency_key.encode() if idempotency_key else secrets.token_bytes())[:RUN_ID_LENGTH]


def new_trace() -> str:
    return f"00-{secrets.token_hex(16)}-{secrets.token_hex(8)}-01"


async def start(desk: Desk, order: Order, idempotency_key: str | None = None) -> str:
    """The id of the new run, or of the run that the same key started before."""
    run_id = new_run_id(idempotency_key)
    asked = (order.repo, order.issue, order.mode, order.overrides, order.patch, order.against)
    fingerprint = digest(msgspec.json.encode((*asked, order.commit) if order.commit else asked, order="sorted"))
    history = await desk.ledger.history(run_id) if idempotency_key else []
    if not history:
        started = (await _opening(desk, order)).but(order=fingerprint)
        lend_keys(desk, run_id, order)
        entry = Entry(started, "started", ORCHESTRATOR)
        history = await desk.ledger.append(run_id, [entry], producer=PRODUCER, trace=new_trace())
    if not (isinstance(first := history[0].event, RunStarted) and first.order == fingerprint):
        raise Refused("This Idempotency-Key was used for another issue or other settings; send a new key.")
    return run_id


def lend_keys(desk: Desk, run_id: str, order: Order) -> None:
    if order.key:
        desk.need_local("choose the model").lend_key(run_id, order.key)
    reading.lend(desk, run_id, order.forge)


async def _opening(desk: Desk, order: Order) -> RunStarted:
    if order.model:
        desk.need_local("choose the model")
    model = order.model or desk.model
    if model is None and order.patch is None:
        raise BadInput("No model is set; start the gateway with PATCHTRAIL_MODEL, OPENAI_BASE_URL and OPENAI_API_KEY.")
    if desk.sandbox:
        await desk.sandbox.probe()
    repo, source = await _source(desk, order)
    file = await desk.trees.read(Workspace(source.snapshot.tree), settings.FILE)
    chosen = settings.settings_from(file.content if file else None, order.overrides)
    lends_dependencies = Path(repo).is_absolute() and desk.may_read(Path(repo)) and os.path.isdir(repo)
    return RunStarted(
        repo=repo,
        snapshot=source.snapshot,
        issue=desk.ledger.keep(order.issue),
        settings=desk.limits.applied_to(chosen),
        environment=Environment(
            repo if lends_dependencies else None, order.search_path if desk.local else None, chosen.setup
        ),
        delivery=await _delivery(desk, order, source.snapshot),
        author=source.author,
        model=model if order.patch is None else None,
        candidate=None if order.patch is None else await _candidate(desk, order.patch, order.against),
    )


async def _delivery(desk: Desk, order: Order, start: Snapshot) -> Delivery:
    if order.mode == "pull_request":
        target = await reading.target_of(desk, order.remote or order.repo, start, order.issue, order.forge)
        return Delivery(order.mode, by_client=order.uploaded is not None, target=target)
    # A URL has no checkout to make a branch in, so its result stays in the ledger.
    return Delivery("none" if is_url(order.repo) else order.mode, by_client=order.uploaded is not None)


async def _source(desk: Desk, order: Order) -> tuple[str, Uploaded]:
    """The repository's name, and its snapshot, stored in the ledger."""
    if order.commit and order.mode in ("in_place", "pull_request"):
        raise BadInput("A run from a chosen commit can only make a branch or nothing; set `mode` to branch or none.")
    if is_url(order.repo):
        if order.mode == "in_place":
            raise BadInput("A URL has no working tree to edit in place; clone it, and name the clone.")
        snapshot = await reading.clone(desk, order.repo, order.forge, commit=order.commit)
        return plain_url(order.repo), Uploaded(snapshot, _OWN_IDENTITY)
    if order.uploaded:
        if not await desk.trees.is_stored(order.uploaded.snapshot.tree):
            raise BadInput("The snapshot has not been uploaded; PUT it to /v1/snapshots first.")
        return order.repo, order.uploaded
    if not Path(order.repo).is_absolute():
        raise BadInput(f"There is no repository {order.repo}; give a URL, or an absolute path on the gateway's host.")
    if not desk.may_read(Path(order.repo)):
        raise Forbidden(f"This gateway may not read {order.repo}; its operator lists what it may in PATCHTRAIL_ALLOW.")
    with await asyncio.to_thread(Checkout, Path(order.repo)) as checkout:
        repo = str(checkout.root)
        if not desk.may_read(checkout.root):
            raise Forbidden(f"{order.repo} is inside a repository that this gateway may not read; name its root.")
        snapshot = await asyncio.to_thread(checkout.snapshot, order.mode == "in_place", order.commit)
        if not await desk.trees.is_stored(snapshot.tree):
            pack, basis = await asyncio.to_thread(checkout.pack, snapshot.tree, await desk.trees.basis(repo))
            await desk.trees.store(repo, snapshot.tree, pack, basis)
        return repo, Uploaded(snapshot, await asyncio.to_thread(checkout.author))


async def _candidate(desk: Desk, patch: bytes, against: str | None) -> Candidate:
    if not patch.strip():
        raise BadInput("The patch is empty; give the output of `git diff`.")
    diagnosed = (await desk.run(against)).find(Diagnosed) if against else None
    if against and not diagnosed:
        raise BadInput(f"Run {against} has no frozen tests; name a run that got past its diagnosis.")
    return Candidate(desk.ledger.keep_bytes(patch), diagnosed.diagnosis if diagnosed else None)
