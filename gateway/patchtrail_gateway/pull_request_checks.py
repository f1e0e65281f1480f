"""Turns a pull request into the patch and the base of a `check`."""

from dataclasses import replace

from patchtrail_contracts.errors import BadInput
from patchtrail_forge.addresses import is_url
from patchtrail_forge.registry import parse_pull_url
from patchtrail_gateway.context import GatewayContext
from patchtrail_gateway.forges import fetch
from patchtrail_gateway.issues import make_issue
from patchtrail_gateway.start_run import OWN_IDENTITY, RunRequest, Uploaded


async def for_pull_request(context: GatewayContext, request: RunRequest, url: str) -> RunRequest:
    """The code comes from the forge. If the request's `repo` is a checkout, it only lends its dependencies."""
    project, number = parse_pull_url(url)
    forge, account = fetch.open_forge(context, project, request.forge)
    pull = await forge.pull(number)
    base, patch = await fetch.forges_of(context).pull_patch(project, account, pull)
    if not patch:
        raise BadInput(f"{pull.url} changes nothing, so there is nothing to check.")
    issue = make_issue(f"Check {pull.url} at {pull.head[:12]}", "")
    request = replace(request, issue=issue, patch=patch, commit=base, directory=".", uploaded=None)
    if is_url(request.repo):
        return replace(request, repo=project)
    snapshot = await fetch.clone(context, project, request.forge, commit=base)
    return replace(request, uploaded=Uploaded(snapshot, OWN_IDENTITY))
