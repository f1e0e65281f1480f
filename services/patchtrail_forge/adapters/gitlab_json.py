"""The JSON that GitLab sends, as far as it is read."""

import re

from patchtrail_forge.adapters.base import JsonObject
from patchtrail_forge.port import Comment, Pull

# The accounts behind a project's or a group's access token, and service accounts.
_BOT = re.compile(r"(?:project|group)_\d+_bot|service_account_")


class User(JsonObject):
    username: str

    def wrote(self, number: int, body: str | None, hidden: bool = False) -> Comment:
        return Comment(number, self.username, body or "", hidden, by_bot=bool(_BOT.match(self.username)))


class Member(User, kw_only=True):
    access_level: int
    state: str = "active"


class Project(JsonObject):
    id: int
    visibility: str = "public"
    archived: bool = False
    merge_requests_access_level: str = "enabled"


class PushRule(JsonObject):
    reject_unsigned_commits: bool | None = None


class Issue(JsonObject):
    id: int
    title: str
    author: User
    description: str | None = None
    confidential: bool = False


class Note(JsonObject):
    id: int
    author: User
    body: str
    #: GitLab's own record of an event, such as a new label.
    system: bool = False
    #: Only the team can read it, so nothing of it may reach a merge request.
    internal: bool = False


class DiffRefs(JsonObject):
    base_sha: str | None = None


class Pipeline(JsonObject):
    id: int


class MergeRequest(JsonObject):
    iid: int
    web_url: str
    title: str
    state: str
    source_branch: str
    target_branch: str
    target_project_id: int
    #: None if the fork was deleted.
    source_project_id: int | None = None
    sha: str | None = None
    description: str | None = None
    #: A list leaves these two out.
    diff_refs: DiffRefs | None = None
    head_pipeline: Pipeline | None = None

    def as_pull(self) -> Pull:
        # It is locked while it is being merged.
        is_open = self.state in ("opened", "locked")
        # Once it is merged, the target branch holds the head, so the base as it was is needed.
        was = None if is_open or not self.diff_refs else self.diff_refs.base_sha
        facts = (self.description or "", self.source_branch, self.sha or "", is_open, self.state == "merged")
        refs = (was or f"refs/heads/{self.target_branch}", f"refs/merge-requests/{self.iid}/head")
        return Pull(self.iid, self.web_url, *facts, *refs, self.title, self.source_project_id != self.target_project_id)
