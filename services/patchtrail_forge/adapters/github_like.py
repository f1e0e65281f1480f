"""What GitHub's API and those modelled on it have in common."""

import hmac
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import msgspec

from patchtrail_contracts.errors import BadInput
from patchtrail_forge.adapters import github_json
from patchtrail_forge.port import Account, CheckFailed, Closed, Comment, Commented, Pull, ReviewGiven, WebhookEvent
from patchtrail_forge.rest_client import RestClient, ignoring_access_denied

Payload = dict[str, Any]

_ISSUE_URL = re.compile(r"(https?://.+)/issues/([0-9]{1,12})")
# Gitea writes `pulls`. People also copy the address of a tab, or of the diff.
_PULL_URL = re.compile(r"(https?://.+)/pulls?/([0-9]{1,12})(?:\.diff|\.patch|/(?:files|changes|commits|checks))?")


class GitHubLike:
    def __init__(self, account: Account, project: str, api: RestClient) -> None:
        name = project.removeprefix(account.site.url)
        if not re.fullmatch(r"(/[\w.-]+){2}", name, re.ASCII):
            raise BadInput(f"{project} is not a repository's address; give one such as {account.site.url}/owner/name.")
        self._account, self._project, self._api = account, project, api
        self._repo = f"/repos{name}"

    @staticmethod
    def issue_url(project: str, number: int) -> str:
        return f"{project}/issues/{number}"

    @staticmethod
    def split_issue_url(url: str) -> tuple[str, int] | None:
        found = _ISSUE_URL.fullmatch(url)
        return (found[1], int(found[2])) if found else None

    @staticmethod
    def split_pull_url(url: str) -> tuple[str, int] | None:
        found = _PULL_URL.fullmatch(url)
        return (found[1], int(found[2])) if found else None

    @staticmethod
    def signed_project(headers: Mapping[str, str], body: bytes, secret: str) -> str | None:
        expected = f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}"
        if not hmac.compare_digest(expected.encode(), headers.get("x-hub-signature-256", "").encode()):
            return None
        with _reporting_bad_payload():
            repository = msgspec.json.decode(body, type=Payload).get("repository")
            return msgspec.convert(repository, github_json.Repository).html_url if repository else ""

    async def parse_webhook(self, headers: Mapping[str, str], body: bytes) -> WebhookEvent | None:
        with _reporting_bad_payload():
            payload = msgspec.json.decode(body, type=Payload)
            return await self._parse_event(headers.get("x-github-event", ""), payload.get("action"), payload)

    async def _parse_event(self, event: str, action: str | None, payload: Payload) -> WebhookEvent | None:
        match event, action:
            case ("issues", "opened") | ("issue_comment", "created"):
                issue = msgspec.convert(payload["issue"], github_json.Issue)
                post = issue if event == "issues" else msgspec.convert(payload["comment"], github_json.Post)
                return Commented(f"{event}/{post.id}", issue.number, issue.pull_request is not None, post.as_comment())
            case "issues", "closed":
                issue = msgspec.convert(payload["issue"], github_json.Issue)
                done = issue.state_reason == "completed" if issue.state_reason else None
                return Closed(issue.number, False, payload["sender"]["login"], done)
            case "pull_request", "closed":
                return Closed(int(payload["number"]), True, payload["sender"]["login"])
            case "status", _ if payload["state"] in ("failure", "error"):
                text = f"{payload['context']}: {payload['description'] or payload['state']}"
                return CheckFailed(f"status/{payload['sha']}/{payload['id']}", payload["sha"], text)
        return None

    async def _review(self, pull: int, review: github_json.Review) -> ReviewGiven:
        lines = await self._api.get_all_pages(
            f"{self._repo}/pulls/{pull}/reviews/{review.id}/comments", github_json.LineComment
        )
        return ReviewGiven(f"review/{review.id}", pull, (review.as_comment(), *(line.with_place() for line in lines)))

    async def issue(self, number: int) -> tuple[str, Comment]:
        issue = await self._api.call("GET", f"{self._repo}/issues/{number}", github_json.Issue)
        if issue.pull_request is not None:
            raise BadInput(f"Number {number} of {self._project} is a pull request; give an issue's URL.")
        return issue.title, issue.as_comment()

    async def comments(self, number: int) -> list[Comment]:
        posts = await self._api.get_all_pages(f"{self._repo}/issues/{number}/comments", github_json.Post)
        return [post.as_comment() for post in posts]

    async def own_comment(self, number: int, mark: str) -> Comment | None:
        marked = [comment for comment in await self.comments(number) if comment.body.startswith(mark)]
        # Anyone can write the mark, and could later rewrite a comment that was taken for ours.
        return next(iter(await self._own_among(marked)), None) if marked else None

    async def _own_among(self, comments: list[Comment]) -> list[Comment]:
        login = (await self._api.call("GET", "/user", github_json.User)).login
        return [comment for comment in comments if comment.author == login]

    async def add_comment(self, number: int, body: str) -> None:
        await self._api.call("POST", f"{self._repo}/issues/{number}/comments", github_json.Post, {"body": body})

    async def edit_comment(self, comment: int, body: str) -> None:
        await self._api.call("PATCH", f"{self._repo}/issues/comments/{comment}", github_json.Post, {"body": body})

    async def may_write(self, login: str) -> bool:
        path = f"{self._repo}/collaborators/{quote(login, safe='')}/permission"
        found = await self._api.find(path, github_json.Permission)
        return found is not None and found.permission in ("write", "admin", "owner")

    async def writers_among(self, comments: Sequence[Comment]) -> set[str]:
        with ignoring_access_denied():
            return {login for login in sorted({each.author for each in comments}) if await self.may_write(login)}
        return await self._members_among(comments)

    async def _members_among(self, comments: Sequence[Comment]) -> set[str]:
        return {comment.author for comment in comments if comment.by_member}

    async def pull(self, number: int) -> Pull:
        return (await self._api.call("GET", f"{self._repo}/pulls/{number}", github_json.PullRequest)).as_pull()

    async def open_pulls(self) -> list[Pull]:
        return await self._pulls(state="open")

    async def _pulls(self, **query: str) -> list[Pull]:
        return [
            pull.as_pull()
            for pull in await self._api.get_all_pages(f"{self._repo}/pulls", github_json.PullRequest, query)
        ]

    async def add_pull(self, branch: str, base: str, title: str, body: str) -> Pull:
        wanted = {"head": branch, "base": base, "title": title, "body": body}
        return (await self._api.call("POST", f"{self._repo}/pulls", github_json.PullRequest, wanted)).as_pull()

    async def close_pull(self, number: int) -> None:
        await self._api.call("PATCH", f"{self._repo}/pulls/{number}", github_json.PullRequest, {"state": "closed"})


@contextmanager
def _reporting_bad_payload() -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError, msgspec.DecodeError) as error:
        raise BadInput(f"The webhook cannot be read ({error}); set its content type to application/json.") from None
