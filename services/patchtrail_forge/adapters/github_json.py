"""The JSON that GitHub sends and that Gitea copies, as far as it is read."""

from patchtrail_forge.adapters.base import JsonObject
from patchtrail_forge.port import DELETED_USER, Comment, Pull

_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg")


class User(JsonObject):
    login: str
    type: str = "User"


class Repository(JsonObject):
    html_url: str
    archived: bool = False
    has_pull_requests: bool = True
    permissions: dict[str, bool] = {}


class Permission(JsonObject):
    permission: str


class Label(JsonObject):
    name: str


class Asset(JsonObject):
    """Gitea's record of an attachment."""

    name: str
    uuid: str


class Post(JsonObject):
    """An issue, a comment or a review: something that someone wrote."""

    id: int
    #: None for a deleted account.
    user: User | None = None
    body: str | None = None
    minimized: dict[str, object] | None = None
    author_association: str = "NONE"
    assets: list[Asset] | None = None

    def as_comment(self, place: str = "") -> Comment:
        user = self.user or User(login=DELETED_USER)
        is_member = self.author_association in ("OWNER", "MEMBER", "COLLABORATOR")
        body, is_hidden = place + (self.body or ""), self.minimized is not None
        pictures = tuple(f"/attachments/{it.uuid}" for it in self.assets or () if it.name.lower().endswith(_PICTURES))
        return Comment(self.id, user.login, body, is_hidden, user.type == "Bot", is_member, pictures)


class Issue(Post, kw_only=True):
    number: int
    title: str
    state_reason: str | None = None
    pull_request: dict[str, object] | None = None


class Review(Post, kw_only=True):
    state: str


class LineComment(Post, kw_only=True):
    path: str
    diff_hunk: str = ""

    def with_place(self) -> Comment:
        """A hunk ends at the line that the comment is on."""
        quoted = "".join(f"    {line}\n" for line in self.diff_hunk.splitlines()[-4:])
        return self.as_comment(f"In {self.path}, at the last of these lines:\n\n{quoted}\n")


class RepositoryName(JsonObject):
    full_name: str


class Side(JsonObject):
    ref: str
    sha: str
    repo: RepositoryName | None = None


class PullRequest(JsonObject):
    number: int
    html_url: str
    state: str
    head: Side
    base: Side
    title: str = ""
    body: str | None = None
    merged_at: str | None = None
    #: Only Gitea gives it.
    merge_base: str = ""

    def as_pull(self) -> Pull:
        is_open = self.state == "open"
        # Once it is merged, the base branch holds the head, so the base as it was is needed.
        base = f"refs/heads/{self.base.ref}" if is_open else self.merge_base or self.base.sha
        facts = (self.body or "", self.head.ref, self.head.sha, is_open, bool(self.merged_at))
        refs = (base, f"refs/pull/{self.number}/head")
        return Pull(self.number, self.html_url, *facts, *refs, self.title, self.head.repo != self.base.repo)

    def is_from(self, name: str) -> bool:
        return self.head.repo is not None and self.head.repo.full_name.lower() == name.lower()
