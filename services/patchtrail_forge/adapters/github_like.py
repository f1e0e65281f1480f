"""What GitHub's API and those modelled on it have in common."""

import hmac
import re
from collections.abc import Mapping
from urllib.parse import quote

import msgspec

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.settings import Topic
from patchtrail_forge.adapters import github_json
from patchtrail_forge.adapters.base import Payload, RestForge, reporting_bad_payload
from patchtrail_forge.job_logs import MOST_BYTES
from patchtrail_forge.port import (
    Account,
    CheckFailed,
    Closed,
    Comment,
    Commented,
    NewPull,
    Pull,
    Pushed,
    ReviewGiven,
    WebhookEvent,
)

FAILED = ("failure", "timed_out")


class GitHubLike(RestForge):
    ISSUE_URL = re.compile(r"(https?://.+)/issues/([0-9]{1,12})")
    # Gitea writes `pulls`. People also copy the address of a tab, or of the diff.
    PULL_URL = re.compile(r"(https?://.+)/pulls?/([0-9]{1,12})(?:\.diff|\.patch|/(?:files|changes|commits|checks))?")

    def __init__(self, account: Account, project: str) -> None:
        super().__init__(account, project)
        self._repo = self._path_of(project)

    def _path_of(self, project: str) -> str:
        if not re.fullmatch(r"[\w.-]+/[\w.-]+", name := self._name_of(project), re.ASCII):
            raise BadInput(f"{project} is not a repository's address; give one such as {self._site}/owner/name.")
        return f"/repos/{name}"

    @staticmethod
    def issue_url(project: str, number: int) -> str:
        return f"{project}/issues/{number}"

    @staticmethod
    def signed_project(headers: Mapping[str, str], body: bytes, secret: str) -> str | None:
        expected = f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}"
        if not hmac.compare_digest(expected.encode(), headers.get("x-hub-signature-256", "").encode()):
            return None
        with reporting_bad_payload():
            repository = msgspec.json.decode(body, type=Payload).get("repository")
            return msgspec.convert(repository, github_json.Repository).html_url if repository else ""

    async def _parse_event(self, headers: Mapping[str, str], payload: Payload) -> WebhookEvent | None:
        return await self._event_of(headers.get("x-github-event", ""), payload.get("action"), payload)

    async def _event_of(self, event: str, action: str | None, payload: Payload) -> WebhookEvent | None:
        match event, action:
            case ("issues", "opened") | ("issue_comment", "created"):
                issue = msgspec.convert(payload["issue"], github_json.Issue)
                post = issue if event == "issues" else msgspec.convert(payload["comment"], github_json.Post)
                topic = Topic(issue.number, issue.pull_request is not None)
                return Commented(f"{event}/{post.id}", topic, post.as_comment())
            case "issues", "closed":
                issue = msgspec.convert(payload["issue"], github_json.Issue)
                done = issue.state_reason == "completed" if issue.state_reason else None
                return Closed(issue.number, False, payload["sender"]["login"], done)
            case "pull_request", "closed":
                return Closed(int(payload["number"]), True, payload["sender"]["login"])
            case "pull_request", "synchronize" | "synchronized":
                return Pushed(int(payload["number"]), payload["sender"]["login"])
            case "workflow_job", "completed" if (job := payload["workflow_job"]).get("conclusion") in FAILED:
                return CheckFailed(job["head_sha"], job["name"], int(job["id"]))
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

    async def comments(self, topic: Topic) -> list[Comment]:
        posts = await self._api.get_all_pages(f"{self._repo}/issues/{topic.number}/comments", github_json.Post)
        return [post.as_comment() for post in posts]

    async def _login(self) -> str:
        return (await self._api.call("GET", "/user", github_json.User)).login

    async def add_comment(self, topic: Topic, body: str) -> None:
        await self._api.call("POST", f"{self._repo}/issues/{topic.number}/comments", github_json.Post, {"body": body})

    async def edit_comment(self, topic: Topic, comment: int, body: str) -> None:
        await self._api.call("PATCH", f"{self._repo}/issues/comments/{comment}", github_json.Post, {"body": body})

    async def job_log(self, job: int) -> str:
        return (await self._api.last_bytes(f"{self._repo}/actions/jobs/{job}/logs", MOST_BYTES)).decode(
            errors="replace"
        )

    async def may_write(self, login: str) -> bool:
        path = f"{self._repo}/collaborators/{quote(login, safe='')}/permission"
        found = await self._api.find(path, github_json.Permission)
        return found is not None and found.permission in ("write", "admin", "owner")

    async def pull(self, number: int) -> Pull:
        return (await self._api.call("GET", f"{self._repo}/pulls/{number}", github_json.PullRequest)).as_pull()

    async def open_pulls(self, source: str | None = None) -> list[Pull]:
        return await self._pulls(source, state="open")

    async def _pulls(self, source: str | None, **query: str) -> list[Pull]:
        pulls = await self._api.get_all_pages(f"{self._repo}/pulls", github_json.PullRequest, query)
        return [pull.as_pull() for pull in pulls if not source or pull.is_from(self._name_of(source))]

    async def _add_pull(self, new: NewPull, **more: object) -> Pull:
        head = new.branch if new.source == self._project else f"{self._owner_of(new.source)}:{new.branch}"
        wanted = {"head": head, "base": new.base, "title": new.title, "body": new.body, **more}
        return (await self._api.call("POST", f"{self._repo}/pulls", github_json.PullRequest, wanted)).as_pull()

    def _owner_of(self, project: str) -> str:
        return self._name_of(project).partition("/")[0]

    async def close_pull(self, number: int) -> None:
        await self._api.call("PATCH", f"{self._repo}/pulls/{number}", github_json.PullRequest, {"state": "closed"})
