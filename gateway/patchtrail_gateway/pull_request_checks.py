"""Turns a pull request into the patch and the base of a `check` or a `review`."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace

from patchtrail_contracts.artifacts import Issue
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.settings import DEFAULT_AUTHOR, JudgedPull
from patchtrail_forge.account import no_token
from patchtrail_forge.addresses import is_url
from patchtrail_forge.port import Forge, Pull
from patchtrail_forge.pull_request.markdown import CLOSING_KEYWORD
from patchtrail_forge.registry import parse_pull_url
from patchtrail_gateway import settings
from patchtrail_gateway.context import GatewayContext
from patchtrail_gateway.forges import fetch
from patchtrail_gateway.issues import make_issue
from patchtrail_gateway.run_request import RunRequest, Uploaded

_CLOSES = re.compile(rf"\b{CLOSING_KEYWORD}:? +#(\d{{1,9}})\b", re.IGNORECASE)


async def for_pull_request(context: GatewayContext, request: RunRequest, url: str, *, post: bool = False) -> RunRequest:
    """The code comes from the forge. If the request's `repo` is a checkout, only its dependencies are used."""
    project, number = parse_pull_url(url)
    forge, account = fetch.open_forge(context, project, request.forge)
    # On a shared deployment the publisher has a token of its own.
    if post and context.local and not account.has_credentials:
        raise BadInput(no_token(account.site))
    pull = await forge.pull(number)
    if post:
        request = replace(request, posts_to=JudgedPull(account.site, project, number, pull.head))
    base, patch = await fetch.forges_of(context).pull_patch(project, account, pull)
    if not patch:
        raise BadInput(f"{pull.url} changes nothing, so there is nothing to check.")
    issue = make_issue(f"Check {pull.url} at {pull.head[:12]}", "")
    if request.reviews:
        issue = await _intent(context, request, forge, project, pull) if request.lacks_intent else request.issue
    if pull.from_fork:
        # Its author chooses the commit to start from, and an old one may have laxer rules.
        rules = await fetch.forges_of(context).read_file(project, account, pull.base, settings.FILE)
        request = replace(request, is_untrusted=True, rules=rules)
    request = replace(request, issue=issue, patch=patch, commit=base, directory=".", uploaded=None)
    if is_url(request.repo):
        return replace(request, repo=project)
    snapshot = await fetch.clone(context, project, request.forge, commit=base)
    return replace(request, uploaded=Uploaded(snapshot, DEFAULT_AUTHOR))


async def _intent(context: GatewayContext, request: RunRequest, forge: Forge, project: str, pull: Pull) -> Issue:
    """The pull request's title and description, and after it the issue that it says it closes."""
    described = await asyncio.to_thread(make_issue, f"Review {pull.url}", f"{pull.title}\n\n{pull.body}")
    if closes := _CLOSES.search(described.body):
        with suppress(BadInput):  # The number may be mistyped, and the description still says what is meant.
            url = forge.issue_url(project, int(closes[1]))
            issue = await fetch.fetch_issue(context, url, request.forge, to_publish=bool(request.posts_to))
            return issue.replace(title=described.title, body=f"{described.body}\n\n## {issue.text}")
    return described
