"""Gitea, and Forgejo, which began as its fork."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from patchtrail_contracts.settings import Topic
from patchtrail_forge.adapters import github_json
from patchtrail_forge.adapters.base import JsonObject, Payload
from patchtrail_forge.adapters.github_like import GitHubLike
from patchtrail_forge.attachments import NOT_AN_ATTACHMENT, download
from patchtrail_forge.port import Check, Comment, ForgeError, Labelled, NewPull, Pull, WebhookEvent
from patchtrail_forge.rest_client import RestClient, TokenSource, ignoring_access_denied

_STATES = {"running": "pending", "passed": "success", "failed": "failure", "cancelled": "error"}
_ADDED = "1"
_ATTACHMENT = re.compile(r"/?(?:[\w.-]+/)*attachments/([0-9a-f-]{36})")


class _TimelineEntry(github_json.Post):
    label: github_json.Label | None = None


class _Branch(JsonObject):
    effective_branch_protection_name: str = ""


class _Protection(JsonObject):
    require_signed_commits: bool


class Gitea(GitHubLike):
    def _client(self, token: TokenSource) -> RestClient:
        return RestClient(f"{self._site}/api/v1", token, {}, {"limit": 50})

    async def _event_of(self, event: str, action: str | None, payload: Payload) -> WebhookEvent | None:
        match event, action:
            case "issues" | "pull_request", "label_updated":
                return await self._last_labelling(Topic(int(payload["number"]), event == "pull_request"))
            case "pull_request_comment" | "pull_request_rejected", "reviewed":
                return await self._review_in(payload)
        return await super()._event_of(event, action, payload)

    async def _last_labelling(self, topic: Topic) -> Labelled | None:
        """The webhook does not say which label changed, so the timeline is asked who added ours."""
        label = self._account.handle
        # Unlike other lists, the timeline gives no sign of a next page.
        timeline = await self._api.get_all_pages(
            f"{self._repo}/issues/{topic.number}/timeline", _TimelineEntry, until_empty=True
        )
        ours = [entry for entry in timeline if entry.label and entry.label.name.lower() == label.lower()]
        if not ours or ours[-1].body != _ADDED:
            return None
        return Labelled(f"label/{ours[-1].id}", topic, ours[-1].as_comment().author, label)

    async def _review_in(self, payload: Payload) -> WebhookEvent | None:
        """The webhook has no review id, so it is the sender's latest review, with the same words if there is one."""
        pull, sender, words = int(payload["number"]), payload["sender"]["login"], payload["review"]["content"]
        reviews = await self._api.get_all_pages(f"{self._repo}/pulls/{pull}/reviews", github_json.Review)
        theirs = [r for r in reviews if r.state in ("COMMENT", "REQUEST_CHANGES") and r.as_comment().author == sender]
        matching = [review for review in theirs if review.body == words] or theirs
        return await self._review(pull, matching[-1]) if matching else None

    async def attachment(self, address: str, limit: int) -> bytes:
        # Gitea writes the address in several ways, and takes a token at this one.
        if not (found := _ATTACHMENT.fullmatch(address.removeprefix(f"{self._site}/"))):
            raise ForgeError(NOT_AN_ATTACHMENT)
        return await download(f"{self._site}/attachments/{found[1]}", self._site, await self._token(None), limit)

    async def set_check(self, commit: str, check: Check) -> bool:
        status = {"context": check.name, "state": _STATES[check.state], "description": check.title}
        with ignoring_access_denied():
            await self._api.call("POST", f"{self._repo}/statuses/{commit}", JsonObject, status)
        return False

    async def accepts_pulls(self, source: str) -> bool:
        # Gitea lets any reader begin a push, so the trial push alone would not tell.
        pushed = await self._api.call("GET", self._path_of(source), github_json.Repository)
        repository = await self._api.call("GET", self._repo, github_json.Repository)
        return pushed.permissions.get("push", False) and repository.has_pull_requests and not repository.archived

    async def _members_among(self, comments: Sequence[Comment]) -> set[str]:
        """Any account may ask whom issues can be assigned to. With no token, only the owner is known."""
        members = {self._repo.split("/")[2].lower()}
        with ignoring_access_denied():
            assignees = await self._api.call("GET", f"{self._repo}/assignees", list[github_json.User])
            members |= {user.login.lower() for user in assignees}
        return {comment.author for comment in comments if comment.author.lower() in members}

    async def demands_signatures(self, branch: str) -> bool:
        with ignoring_access_denied():
            found = await self._api.call("GET", f"{self._repo}/branches/{quote(branch)}", _Branch)
            if rule := quote(found.effective_branch_protection_name, safe=""):
                protection = await self._api.call("GET", f"{self._repo}/branch_protections/{rule}", _Protection)
                return protection.require_signed_commits
        return False

    async def pull_from(self, source: str, branch: str, base: str) -> Pull | None:
        head = branch if source == self._project else f"{self._name_of(source)}:{branch}"
        found = await self._api.find(
            f"{self._repo}/pulls/{quote(base, safe='')}/{quote(head, safe='/:')}", github_json.PullRequest
        )
        return found.as_pull() if found else None

    async def add_pull(self, new: NewPull) -> Pull:
        # After a keyword, Gitea takes a URL for a link and closes nothing.
        body = new.body.replace(f"Closes {self._project}/issues/", "Closes #")
        return await self._add_pull(new.replace(title=f"WIP: {new.title}" if new.draft else new.title, body=body))
