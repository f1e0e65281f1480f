"""Takes a run's snapshot from a URL, an upload or a checkout on this host."""

import asyncio
from dataclasses import replace
from pathlib import Path

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.settings import (
    DEFAULT_AUTHOR,
)
from patchtrail_contracts.verdict import CommitConventions
from patchtrail_forge.addresses import is_url, plain_url
from patchtrail_gateway.context import Forbidden, GatewayContext
from patchtrail_gateway.forges import fetch
from patchtrail_gateway.run_request import RunRequest, Uploaded
from patchtrail_workspace.checkout import Checkout
from patchtrail_workspace.history import subjects_in


async def take_snapshot(context: GatewayContext, request: RunRequest) -> tuple[str, Uploaded]:
    """The repository's name, and its snapshot, stored in the ledger."""
    if request.commit and request.mode in ("in_place", "pull_request"):
        raise BadInput("A run from a chosen commit can only make a branch or nothing; set `mode` to branch or none.")
    if is_url(request.repo):
        if request.mode == "in_place":
            raise BadInput("A URL has no working tree to edit in place; clone it, and name the clone.")
        snapshot = await fetch.clone(context, request.repo, request.forge, commit=request.commit)
        conventions = None
        if request.is_fix and snapshot.history:
            packed = await context.ledger.read(snapshot.history)
            conventions = CommitConventions(await asyncio.to_thread(subjects_in, packed, snapshot.commit))
        return plain_url(request.repo), Uploaded(snapshot, DEFAULT_AUTHOR, conventions=conventions)
    if request.uploaded:
        if not await context.trees.is_stored(request.uploaded.snapshot.tree):
            raise BadInput("The snapshot has not been uploaded; PUT it to /v1/snapshots first.")
        history = context.ledger.keep_bytes(request.uploaded.history) if request.uploaded.history else None
        return request.repo, replace(request.uploaded, snapshot=request.uploaded.snapshot.replace(history=history))
    if not Path(request.repo).is_absolute():
        raise BadInput(f"There is no repository {request.repo}; give a URL, or an absolute path on the gateway's host.")
    if not context.may_read(Path(request.repo)):
        raise Forbidden(
            f"This gateway may not read {request.repo}; its operator lists what it may in PATCHTRAIL_ALLOW."
        )
    with await asyncio.to_thread(Checkout, Path(request.repo)) as checkout:
        repo = str(checkout.root)
        if not context.may_read(checkout.root):
            raise Forbidden(f"{request.repo} is inside a repository that this gateway may not read; name its root.")
        snapshot = await asyncio.to_thread(checkout.snapshot, request.mode == "in_place", request.commit)
        if not await context.trees.is_stored(snapshot.tree):
            pack, basis = await asyncio.to_thread(checkout.pack, snapshot.tree, await context.trees.basis(repo))
            await context.trees.store(repo, snapshot.tree, pack, basis)
        source = Uploaded(snapshot, await asyncio.to_thread(checkout.author))
        if request.is_fix:
            conventions = await asyncio.to_thread(checkout.conventions, snapshot.commit, context.may_read)
            source = replace(source, conventions=conventions)
        return repo, source
