"""GitLab, hosted or self-managed. Its merge requests are the port's pull requests."""

import hmac
import re
from collections.abc import Mapping
from urllib.parse import quote

import msgspec
from markdown_it import MarkdownIt

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.settings import Topic
from patchtrail_forge.adapters import gitlab_json
from patchtrail_forge.adapters.base import JsonObject, Payload, RestForge, reporting_bad_payload
from patchtrail_forge.adapters.gitlab_webhooks import event_in
from patchtrail_forge.attachments import NOT_AN_ATTACHMENT, download
from patchtrail_forge.job_logs import MOST_BYTES
from patchtrail_forge.port import Account, Check, CheckFailed, Comment, ForgeError, NewPull, Pull, WebhookEvent
from patchtrail_forge.rest_client import RestClient, TokenSource, ignoring_access_denied

#: The lowest role that may push.
_DEVELOPER = 30
_UPLOAD = re.compile(r"(?:/-/project/\d+)?/uploads/([0-9a-f]{32}/\w[\w.%+-]*)")
_QUICK_ACTION = re.compile(r"/\w+(?:\s|$)")


class GitLab(RestForge):
    ISSUE_URL = re.compile(r"(https?://.+)/-/(?:issues|work_items)/([0-9]{1,12})")
    PULL_URL = re.compile(
        r"(https?://.+?)(?:/-)?/merge_requests/([0-9]{1,12})(?:\.diff|\.patch|/(?:diffs|commits|pipelines))?"
    )

    def __init__(self, account: Account, project: str) -> None:
        super().__init__(account, project)
        self._repo = self._path_of(project)

    def _client(self, token: TokenSource) -> RestClient:
        return RestClient(f"{self._site}/api/v4", token, {}, {"per_page": 100})

    def _path_of(self, project: str) -> str:
        if not re.fullmatch(r"[\w.-]+(/[\w.][\w.-]*)+", name := self._name_of(project), re.ASCII):
            raise BadInput(f"{project} is not a project's address; give one such as {self._site}/group/name.")
        return f"/projects/{quote(name, safe='')}"

    def _notes(self, topic: Topic) -> str:
        return f"{self._repo}/{'merge_requests' if topic.is_pull else 'issues'}/{topic.number}/notes"

    @staticmethod
    def issue_url(project: str, number: int) -> str:
        return f"{project}/-/issues/{number}"

    @staticmethod
    def signed_project(headers: Mapping[str, str], body: bytes, secret: str) -> str | None:
        """GitLab sends the secret itself."""
        if not hmac.compare_digest(secret.encode(), headers.get("x-gitlab-token", "").encode()):
            return None
        with reporting_bad_payload():
            project = msgspec.json.decode(body, type=Payload).get("project")
            return msgspec.convert(project["web_url"], str) if project else ""

    async def _parse_event(self, headers: Mapping[str, str], payload: Payload) -> WebhookEvent | None:
        event = event_in(payload, self._account.handle)
        if isinstance(event, CheckFailed) and (named := payload.get("merge_request")):
            # A pipeline for merged results runs on a commit of GitLab's making, and not on the head.
            request = await self._merge_request(int(named["iid"]))
            if request.sha and request.head_pipeline and request.head_pipeline.id == payload["object_attributes"]["id"]:
                return event.replace(commit=request.sha)
        return event

    async def _login(self) -> str:
        return (await self._api.call("GET", "/user", gitlab_json.User)).username

    async def issue(self, number: int) -> tuple[str, Comment]:
        issue = await self._api.call("GET", f"{self._repo}/issues/{number}", gitlab_json.Issue)
        is_secret = issue.confidential and (await self._about(self._project)).visibility != "private"
        return issue.title, issue.author.wrote(issue.id, issue.description, hidden=is_secret)

    async def comments(self, topic: Topic) -> list[Comment]:
        if not self._account.token:
            return []  # Even those of a public project need one.
        notes = await self._api.get_all_pages(self._notes(topic), gitlab_json.Note, {"sort": "asc"})
        return [note.author.wrote(note.id, note.body, note.internal) for note in notes if not note.system]

    async def attachment(self, address: str, limit: int) -> bytes:
        if not (found := _UPLOAD.fullmatch(address.removeprefix(self._project).removeprefix(self._site))):
            raise ForgeError(NOT_AN_ATTACHMENT)
        # The address in the text is a page's, which takes no token.
        url = f"{self._site}/api/v4{self._repo}/uploads/{found[1]}"
        return await download(url, self._site, await self._token(None), limit)

    async def add_comment(self, topic: Topic, body: str) -> None:
        await self._api.call("POST", self._notes(topic), JsonObject, {"body": without_quick_actions(body)})

    async def edit_comment(self, topic: Topic, comment: int, body: str) -> None:
        await self._api.call(
            "PUT", f"{self._notes(topic)}/{comment}", JsonObject, {"body": without_quick_actions(body)}
        )

    async def set_check(self, commit: str, check: Check) -> bool:
        """A status can become a merge request's latest pipeline, and so hide a red one. None is set."""
        return False

    async def job_log(self, job: int) -> str:
        return (await self._api.last_bytes(f"{self._repo}/jobs/{job}/trace", MOST_BYTES)).decode(errors="replace")

    async def may_write(self, login: str) -> bool:
        # The query also matches parts of names.
        members = await self._api.get_all_pages(f"{self._repo}/members/all", gitlab_json.Member, {"query": login})
        return any(it.username == login and it.state == "active" and it.access_level >= _DEVELOPER for it in members)

    async def demands_signatures(self, branch: str) -> bool:
        with ignoring_access_denied():
            # A project that has no rule answers `null`.
            rule = await self._api.call("GET", f"{self._repo}/push_rule", gitlab_json.PushRule | None)  # type: ignore[arg-type]
            return bool(rule and rule.reject_unsigned_commits)
        return False

    async def accepts_pulls(self, source: str) -> bool:
        project = await self._about(self._project)
        return project.merge_requests_access_level != "disabled" and not project.archived

    async def pull(self, number: int) -> Pull:
        return (await self._merge_request(number)).as_pull()

    async def open_pulls(self, source: str | None = None) -> list[Pull]:
        return await self._pulls(source, state="opened")

    async def pull_from(self, source: str, branch: str, base: str) -> Pull | None:
        return next(iter(await self._pulls(source, state="all", source_branch=branch)), None)

    async def add_pull(self, new: NewPull) -> Pull:
        """It is asked of the project that holds the branch."""
        wanted = {
            "source_branch": new.branch,
            "target_branch": new.base,
            "target_project_id": (await self._about(self._project)).id,
            "title": f"Draft: {new.title}" if new.draft else new.title,
            "description": without_quick_actions(new.body),
        }
        path = f"{self._path_of(new.source)}/merge_requests"
        return (await self._api.call("POST", path, gitlab_json.MergeRequest, wanted)).as_pull()

    async def close_pull(self, number: int) -> None:
        await self._api.call("PUT", f"{self._repo}/merge_requests/{number}", JsonObject, {"state_event": "close"})

    async def _about(self, project: str) -> gitlab_json.Project:
        return await self._api.call("GET", self._path_of(project), gitlab_json.Project)

    async def _merge_request(self, number: int) -> gitlab_json.MergeRequest:
        return await self._api.call("GET", f"{self._repo}/merge_requests/{number}", gitlab_json.MergeRequest)

    async def _pulls(self, source: str | None, **query: str) -> list[Pull]:
        found = await self._api.get_all_pages(f"{self._repo}/merge_requests", gitlab_json.MergeRequest, query)
        wanted = (await self._about(source)).id if source and found else None
        return [each.as_pull() for each in found if wanted in (None, each.source_project_id)]


def without_quick_actions(text: str) -> str:
    """GitLab obeys a line such as `/merge` as this account's command, unless it is in a block of code."""
    lines = text.split("\n")
    blocks = [token.map for token in MarkdownIt().parse(text) if token.type == "fence" and token.map]
    in_code = {number for block in blocks for number in range(*block)}
    return "\n".join(
        f"\\{line}" if _QUICK_ACTION.match(line) and number not in in_code else line
        for number, line in enumerate(lines)
    )
