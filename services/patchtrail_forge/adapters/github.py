"""GitHub: github.com, Enterprise Cloud and Enterprise Server."""

import re
from urllib.parse import quote

import msgspec

from patchtrail_contracts.settings import Topic
from patchtrail_forge.adapters import github_json
from patchtrail_forge.adapters.base import JsonObject, Payload
from patchtrail_forge.adapters.github_like import FAILED, GitHubLike
from patchtrail_forge.attachments import NOT_AN_ATTACHMENT, download
from patchtrail_forge.github_api import github_client
from patchtrail_forge.port import (
    Annotation,
    Check,
    CheckFailed,
    Comment,
    ForgeError,
    Labelled,
    NewPull,
    Pull,
    WebhookEvent,
)
from patchtrail_forge.rest_client import RestClient, TokenSource, ignoring_access_denied
from patchtrail_forge.tokens import login_of

_CONCLUSIONS = {"passed": "success", "failed": "failure", "cancelled": "cancelled"}
#: In one request.
_MOST_ANNOTATIONS = 50
_ATTACHMENT = re.compile(
    r"/(?:user-attachments/assets|\w[\w-]*/(?!\.\.?/)[\w.-]+/assets/\d+|storage/user/\d+/files)/[0-9a-f-]{36}"
)


class _Rule(JsonObject):
    type: str


class _EnabledFlag(JsonObject):
    enabled: bool


class _CheckRun(JsonObject):
    id: int
    status: str
    external_id: str | None = None


class _CheckRuns(JsonObject):
    check_runs: list[_CheckRun]


def _storage_of(site: str) -> re.Pattern[str]:
    """Where uploads are served from: older ones are named there, and newer ones redirect there."""
    if site == "https://github.com":
        return re.compile(
            r"https://(?:(?:private-)?user-images\.githubusercontent\.com"
            r"|github-production-user-asset-6210df\.s3\.amazonaws\.com)/"
        )
    return re.compile(re.escape(site.replace("://", "://media.", 1)) + "/")


class GitHub(GitHubLike):
    def _client(self, token: TokenSource) -> RestClient:
        return github_client(self._site, token)

    async def _event_of(self, event: str, action: str | None, payload: Payload) -> WebhookEvent | None:
        match event, action:
            case "issues" | "pull_request", "labeled":
                post, label = payload["issue" if event == "issues" else event], payload["label"]["name"]
                topic = Topic(int(post["number"]), event == "pull_request")
                return Labelled(f"label/{post['updated_at']}", topic, payload["sender"]["login"], label)
            # A lone comment on a line is a review too, so its own event is not needed.
            case "pull_request_review", "submitted" if payload["review"]["state"].lower() != "approved":
                review = msgspec.convert(payload["review"], github_json.Review)
                return await self._review(int(payload["pull_request"]["number"]), review)
            case "check_run", "completed" if (check := payload["check_run"])["conclusion"] in FAILED:
                if (check["app"] or {}).get("slug") == "github-actions":
                    # A job has the id of its check run, whose own output says little more than the exit code.
                    return CheckFailed(check["head_sha"], check["name"], job=int(check["id"]))
                return CheckFailed(check["head_sha"], check["name"], output=await self._check_output(check))
        return await super()._event_of(event, action, payload)

    async def _check_output(self, check: Payload) -> str:
        """Nothing if there is only a title and a summary, which seldom give a cause."""
        output = check["output"]
        details = [output["text"]] if output.get("text") else []
        if output.get("annotations_count"):
            with ignoring_access_denied():
                notes = await self._api.get_all_pages(
                    f"{self._repo}/check-runs/{int(check['id'])}/annotations", Payload
                )
                details += [f"{note['path']}:{note['start_line']}: {note['message']}" for note in notes]
        return "\n".join(filter(None, [output.get("title"), output.get("summary"), *details])) if details else ""

    async def _login(self) -> str:
        return await (login_of(self._site, self._account.app) if self._account.app else super()._login())

    async def _own_among(self, comments: list[Comment]) -> list[Comment]:
        try:
            return await super()._own_among(comments)
        except ForgeError as error:
            if error.status != 403:
                raise
            # A token that someone else minted for an App, such as that of Actions, cannot ask for its name.
            return [comment for comment in comments if comment.by_bot]

    async def own_review(self, pull: int, mark: str) -> Comment | None:
        reviews = await self._api.get_all_pages(f"{self._repo}/pulls/{pull}/reviews", github_json.Review)
        return await self._first_own([review.as_comment() for review in reviews], mark)

    async def put_review(self, pull: int, commit: str, body: str, earlier: Comment | None) -> None:
        reviews = f"{self._repo}/pulls/{pull}/reviews"
        if earlier:
            await self._api.call("PUT", f"{reviews}/{earlier.id}", JsonObject, {"body": body})
        else:
            await self._api.call("POST", reviews, JsonObject, {"commit_id": commit, "event": "COMMENT", "body": body})

    async def set_check(self, commit: str, check: Check) -> bool:
        """Only an App's token may write check runs."""
        notes = [_annotation(each) for each in check.annotations if each.path][:_MOST_ANNOTATIONS]
        wanted: Payload = {"name": check.name, "external_id": check.run, "status": "in_progress"}
        wanted["output"] = {"title": check.title, "summary": check.summary, "annotations": notes}
        if check.state != "running":
            wanted |= {"status": "completed", "conclusion": _CONCLUSIONS[check.state]}
        with ignoring_access_denied():
            query = {"check_name": check.name, "filter": "all"}
            listed = await self._api.call("GET", f"{self._repo}/commits/{commit}/check-runs", _CheckRuns, query=query)
            ours = next((each for each in listed.check_runs if each.external_id == check.run), None)
            if not ours:
                await self._api.call("POST", f"{self._repo}/check-runs", JsonObject, wanted | {"head_sha": commit})
            # An update adds its annotations to those that are there, so the last one is never repeated.
            elif ours.status != "completed":
                await self._api.call("PATCH", f"{self._repo}/check-runs/{ours.id}", JsonObject, wanted)
            return True
        return False

    async def attachment(self, address: str, limit: int) -> bytes:
        site = self._site
        storage = _storage_of(site)
        on_site = address.startswith(f"{site}/") and _ATTACHMENT.fullmatch(address.removeprefix(site))
        if not (on_site or storage.match(address)):
            raise ForgeError(NOT_AN_ATTACHMENT)
        return await download(address, site, await self._token(None), limit, storage)

    async def accepts_pulls(self, source: str) -> bool:
        # `permissions` describes the user and not the token, so the token is checked by the trial push.
        repository = await self._api.call("GET", self._repo, github_json.Repository)
        return repository.has_pull_requests and not repository.archived

    async def demands_signatures(self, branch: str) -> bool:
        """Anyone may read rulesets, but only an administrator the older branch protection."""
        name = quote(branch, safe="")
        with ignoring_access_denied():
            rules = await self._api.get_all_pages(f"{self._repo}/rules/branches/{name}", _Rule)
            if any(rule.type == "required_signatures" for rule in rules):
                return True
        with ignoring_access_denied():
            path = f"{self._repo}/branches/{name}/protection/required_signatures"
            return (await self._api.call("GET", path, _EnabledFlag)).enabled
        return False

    async def pull_from(self, source: str, branch: str, base: str) -> Pull | None:
        return next(iter(await self._pulls(None, state="all", head=f"{self._owner_of(source)}:{branch}")), None)

    async def add_pull(self, new: NewPull) -> Pull:
        more: Payload = {"draft": new.draft}
        if new.source != self._project:
            if self._owner_of(new.source).lower() == self._owner_of(self._project).lower():
                more["head_repo"] = self._name_of(new.source)
            if self._account.app:
                # This token is the project's, and cannot grant anything on the fork.
                more["maintainer_can_modify"] = False
        return await self._add_pull(new, **more)


def _annotation(note: Annotation) -> Payload:
    line, level = note.line or 1, "failure" if note.level == "error" else note.level
    place = {"path": note.path, "start_line": line, "end_line": line}
    return place | {"annotation_level": level, "title": note.title[:255], "message": note.message[:10_000]}
