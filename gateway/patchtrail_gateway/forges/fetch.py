"""What the gateway reads from a forge, within what its operator allows."""

import asyncio
from collections.abc import Iterable
from functools import partial

from patchtrail_contracts.artifacts import Issue
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.redaction import redact
from patchtrail_contracts.settings import Snapshot, Target, Topic
from patchtrail_forge.account import GITHUB, GITLAB, fork_of
from patchtrail_forge.addresses import is_under, is_url, plain_url, project_url
from patchtrail_forge.port import DELETED_USER, OWN_MARK, Account, Comment, Forge, ForgeError, Forges
from patchtrail_forge.registry import parse_issue_url
from patchtrail_gateway.context import Forbidden, GatewayContext
from patchtrail_gateway.issues import MAX_CHARACTERS, Rendered, issue_from_text, rendered, visible
from patchtrail_gateway.pictures import MAX_BYTES, Pictures

_LEFT_OUT = "(Earlier comments are left out.)"


def forges_of(context: GatewayContext) -> Forges:
    if context.forges is None:
        raise BadInput("This gateway cannot reach forges; give a path on its host.")
    return context.forges


def may_read(context: GatewayContext, url: str) -> bool:
    return bool(context.local) or any(is_url(place) and is_under(url, place) for place in context.allowed)


def account_for(context: GatewayContext, url: str, given: Account | None = None) -> Account:
    """The account on the URL's forge; if there is none, one without a token."""
    if not may_read(context, url):
        raise Forbidden(f"This gateway may not read {url}; its operator lists what it may in PATCHTRAIL_ALLOW.")
    if given:
        context.require_local("supply a forge token")
    there = [one for one in (given, forges_of(context).operator) if one and is_under(url, one.site.url)]
    public = GITLAB if is_under(url, GITLAB.url) else GITHUB
    return max(there, key=lambda account: account.has_credentials, default=Account(public))


def open_forge(context: GatewayContext, project: str, given: Account | None = None) -> tuple[Forge, Account]:
    account = account_for(context, project, given)
    if not is_under(project, account.site.url):
        raise BadInput(
            f"{project} is on no known forge; set PATCHTRAIL_FORGE_URL to the forge's address, "
            "and PATCHTRAIL_FORGE to its kind."
        )
    return forges_of(context).adapter(account.site)(account, project), account


def set_run_token(context: GatewayContext, run_id: str, given: Account | None) -> None:
    if given:
        context.require_local("supply a forge token")
        forges_of(context).set_run_token(run_id, given)


async def clone(
    context: GatewayContext,
    url: str,
    given: Account | None = None,
    branch: str | None = None,
    commit: str | None = None,
) -> Snapshot:
    url = plain_url(url)
    return await download(context, url, account_for(context, url, given), branch, commit)


async def download(
    context: GatewayContext, url: str, account: Account, branch: str | None, commit: str | None = None
) -> Snapshot:
    snapshot = await forges_of(context).snapshot(url, account, branch, commit)
    return await forges_of(context).with_submodules(url, account.site, snapshot, partial(may_read, context))


async def target_of(
    context: GatewayContext, remote: str, start: Snapshot, issue: Issue, given: Account | None
) -> Target:
    if not is_url(remote):
        raise BadInput("A pull request needs a repository on a forge; give its URL as `repo` or as `remote`.")
    project = project_for_pull(context, remote, issue, given)
    _, account = open_forge(context, project, given)
    branch = start.branch or await forges_of(context).default_branch(project, account)
    number, fork = issue_number(project, issue), fork_of(account, project)
    return Target(account.site, project, branch, number, signed=start.signs, fork=fork)


def project_for_pull(context: GatewayContext, remote: str, issue: Issue, given: Account | None) -> str:
    """A contributor's clone has their fork as its origin, and then the pull request goes to the issue's project."""
    project = project_url(remote)
    home = parse_issue_url(issue.url).project if issue.url else project
    fork = fork_of(account_for(context, project, given), home)
    return home if fork and fork.lower() == project.lower() else project


def issue_number(project: str, issue: Issue) -> int | None:
    """None for an issue that is a file, or that belongs to another repository."""
    address = parse_issue_url(issue.url) if issue.url else None
    return address.number if address and address.project.lower() == project.lower() else None


async def fetch_issue(
    context: GatewayContext, url: str, given: Account | None = None, *, to_publish: bool = False
) -> Issue:
    """The issue with its comments. If they are too long, the newest are kept."""
    project, number, _ = parse_issue_url(url)
    forge, account = open_forge(context, project, given)
    title, opening = await forge.issue(number)
    if opening.hidden and to_publish:
        raise BadInput(f"{url} is confidential, and a pull request would tell of it; leave out --pr or --post.")
    included = [comment for comment in await forge.comments(Topic(number)) if is_from_person(comment, account.handle)]
    if not account.hears_everyone:
        included = await _by_trusted_authors(forge, included, opening.author)
    posts = await asyncio.to_thread(lambda: [(post, rendered(post.body)) for post in (opening, *included)])
    body, comments = posts[0][1].text, [_quoted(post, seen.text) for post, seen in posts[1:] if seen.text]
    room, kept = MAX_CHARACTERS - len(title) - len(body) - len(_LEFT_OUT) - 2, list[str]()
    while comments and (room := room - len(comments[-1]) - 2) > 0:
        kept.insert(0, comments.pop())
    text = "\n\n".join([body, *([_LEFT_OUT] if comments else []), *kept]).strip("\n")
    issue = issue_from_text(title, redact(text, [account.token or ""]), forge.issue_url(project, number))
    return (await _pictures_in(forge, posts)).attached_to(issue, context.ledger.keep_bytes)


async def _pictures_in(forge: Forge, posts: list[tuple[Comment, Rendered]]) -> Pictures:
    pictures = Pictures()
    for post, seen in posts:
        for name in filter(pictures.wants, (*seen.pictures, *post.attached_pictures)):
            try:
                content = seen.embedded[name] if name in seen.embedded else await forge.attachment(name, MAX_BYTES)
                # Gitea lists an attachment whether or not the text shows it too.
                if content not in pictures.contents.values():
                    pictures.add(name, content)
            except ForgeError as reason:
                pictures.unread[name] = str(reason)
    return pictures


async def _by_trusted_authors(forge: Forge, comments: list[Comment], author: str) -> list[Comment]:
    """Keep the comments of the issue's author and of people with write access; anyone else could inject text."""
    comments = [comment for comment in comments if comment.author != DELETED_USER]
    trusted = {author} | await forge.writers_among([comment for comment in comments if comment.author != author])
    return [comment for comment in comments if comment.author in trusted]


def is_from_person(comment: Comment, handle: str) -> bool:
    is_own = comment.body.startswith(OWN_MARK) or comment.author.lower() == handle.lower()
    return not (is_own or comment.by_bot or comment.hidden)


def quoted_comments(comments: Iterable[Comment], handle: str) -> list[str]:
    """The visible text of people's comments, each under its author's name."""
    # Each is cleaned alone, so that none can hide the next.
    said = [(comment, visible(comment.body)) for comment in comments if is_from_person(comment, handle)]
    return [_quoted(comment, words) for comment, words in said if words]


def _quoted(comment: Comment, words: str) -> str:
    return f"{comment.author} wrote:\n{words}"
