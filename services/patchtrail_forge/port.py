"""The forge port: what Patchtrail needs of GitHub, GitLab and Gitea."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from patchtrail_contracts.base import Value
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.settings import Site, Snapshot, Topic

#: The author of what a deleted account wrote.
DELETED_USER = "ghost"
#: Every comment of Patchtrail's starts with this, whichever account it writes from.
OWN_MARK = "<!-- patchtrail"
DEFAULT_HANDLE = "patchtrail"
#: Commands. Each counts only in a comment that holds nothing else but the mention.
APPROVE, RETRY, REVIEW = "/approve", "/retry", "/review"
#: The name of every check of Patchtrail's starts with this.
OWN_CHECKS = "patchtrail/"


class ForgeError(BadInput):
    """A forge or a git server refused, or could not be reached."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_transient(self) -> bool:
        """Whether the forge answered with a rate limit or a server error."""
        return self.status is not None and (self.status == 429 or self.status >= 500)


class App(Value):
    """A GitHub App, whose private key mints the tokens."""

    id: str
    key: str

    def __repr__(self) -> str:
        return f"App({self.id})"


class Account(Value):
    """How a forge is reached. It lives in memory and is never recorded."""

    site: Site
    token: str | None = None
    webhook_secret: str | None = None
    #: The label and the mention that start a run, and the login whose comments are ignored.
    handle: str = DEFAULT_HANDLE
    #: Whether the model also reads the comments of people who neither wrote the issue nor have write access.
    hears_everyone: bool = False
    #: It takes the place of `token`.
    app: App | None = None
    #: The owner of the forks that branches are pushed to, or the URL of one fork.
    fork: str | None = None

    @property
    def has_credentials(self) -> bool:
        return bool(self.token or self.app)

    def __repr__(self) -> str:
        return f"Account({self.site})"


class Comment(Value):
    id: int
    author: str
    body: str
    hidden: bool = False
    by_bot: bool = False
    #: Whether the forge shows the author as an owner, a member or a collaborator.
    by_member: bool = False
    #: The addresses of the pictures that the forge shows below the text.
    attached_pictures: tuple[str, ...] = ()


class Pull(Value):
    number: int
    url: str
    body: str
    #: It may be in a fork.
    branch: str
    head: str
    open: bool
    merged: bool
    #: A revision whose merge base with the head is where the pull request starts.
    base: str = ""
    #: The forge's own ref for the head, which it has even if the head is in a fork.
    head_ref: str = ""
    title: str = ""
    from_fork: bool = False


class NewPull(Value):
    #: The repository that holds `branch`: this one, or a fork of it.
    source: str
    branch: str
    base: str
    title: str
    body: str
    draft: bool = False


class Annotation(NamedTuple):
    #: `error`, `warning` or `notice`.
    level: str
    title: str
    message: str
    path: str | None = None
    line: int | None = None


class Check(Value):
    """Where a run stands with one commit."""

    name: str
    run: str
    state: Literal["running", "passed", "failed", "cancelled"]
    title: str
    #: Markdown.
    summary: str
    annotations: tuple[Annotation, ...] = ()


class Labelled(Value):
    #: This is the same in every delivery of the webhook.
    id: str
    topic: Topic
    actor: str
    label: str


class Commented(Value):
    id: str
    topic: Topic
    comment: Comment


class ReviewGiven(Value):
    """A review that does not approve: its summary, and its comments on lines."""

    id: str
    pull: int
    comments: tuple[Comment, ...]


class Pushed(Value):
    """A pull request has new commits."""

    pull: int
    actor: str


class CheckFailed(Value):
    commit: str
    name: str
    #: The job of the forge's own CI, which has a log.
    job: int | None = None
    #: What any other check says of the cause.
    output: str = ""


class Closed(Value):
    number: int
    is_pull: bool
    actor: str
    #: Whether an issue was closed as done; None if the forge does not say.
    done: bool | None = None


WebhookEvent = Labelled | Commented | ReviewGiven | Pushed | CheckFailed | Closed


class Forge(Protocol):
    """One repository on one forge. Any call may raise ForgeError."""

    def __init__(self, account: Account, project: str) -> None: ...

    @staticmethod
    def issue_url(project: str, number: int) -> str:
        """The address of an issue's page."""

    @classmethod
    def split_issue_url(cls, url: str) -> tuple[str, int] | None:
        """The project and the number that `issue_url` would turn into this URL, or None if it has another shape."""

    @classmethod
    def split_pull_url(cls, url: str) -> tuple[str, int] | None:
        """The project and the number in the URL of a pull request's page, or None if it has another shape."""

    @staticmethod
    def signed_project(headers: Mapping[str, str], body: bytes, secret: str) -> str | None:
        """The repository that a webhook is about, "" if it is about none, or None if its signature is wrong."""

    async def parse_webhook(self, headers: Mapping[str, str], body: bytes) -> WebhookEvent | None:
        """The event in a webhook, or None if it is of a kind that Patchtrail ignores."""

    async def issue(self, number: int) -> tuple[str, Comment]:
        """The title, and the body with its author. The body is `hidden` if the issue is more secret than the code."""

    async def comments(self, topic: Topic) -> list[Comment]:
        """The comments of an issue or a pull request, oldest first."""

    async def attachment(self, address: str, limit: int) -> bytes:
        """A file that was uploaded to this forge, cut off soon after `limit` bytes. No other address is fetched."""

    async def own_comment(self, topic: Topic, mark: str) -> Comment | None:
        """The first comment by this account that starts with `mark`."""

    async def add_comment(self, topic: Topic, body: str) -> None: ...

    async def edit_comment(self, topic: Topic, comment: int, body: str) -> None: ...

    async def own_review(self, pull: int, mark: str) -> Comment | None:
        """The first review by this account that starts with `mark`."""

    async def put_review(self, pull: int, commit: str, body: str, earlier: Comment | None) -> None:
        """Post a review that neither approves nor blocks, or rewrite the `earlier` one."""

    async def set_check(self, commit: str, check: Check) -> bool:
        """Show it beside the commit, as far as the forge and this account can. True if its summary shows too."""

    async def job_log(self, job: int) -> str:
        """The end of a CI job's log."""

    async def may_write(self, login: str) -> bool: ...

    async def writers_among(self, comments: Sequence[Comment]) -> set[str]:
        """The authors who have write access, or, if this account cannot see that, those shown as members."""

    async def demands_signatures(self, branch: str) -> bool:
        """Whether the branch takes only signed commits. False if this account cannot see its rules."""

    async def accepts_pulls(self, source: str) -> bool:
        """False if the forge says that this account cannot push to `source`, or open a pull request from there."""

    async def pull(self, number: int) -> Pull: ...

    async def open_pulls(self, source: str | None = None) -> list[Pull]:
        """All, or those whose branch is in the repository `source`."""

    async def pull_from(self, source: str, branch: str, base: str) -> Pull | None:
        """The pull request of a branch, open or not."""

    async def add_pull(self, new: NewPull) -> Pull: ...

    async def close_pull(self, number: int) -> None: ...


class Forges(Protocol):
    """The adapters and git, as the gateway sees them."""

    #: The account that this process was given.
    operator: Account

    def set_operator(self, account: Account) -> None: ...

    def set_run_token(self, run_id: str, account: Account) -> None: ...

    def inherit_token(self, parent: str, child: str, site: Site) -> None: ...

    def adapter(self, site: Site) -> type[Forge]: ...

    async def snapshot(
        self, url: str, account: Account, branch: str | None = None, commit: str | None = None
    ) -> Snapshot:
        """Store a commit, or the tip of a branch or of the default one, in the ledger."""

    async def with_submodules(
        self, url: str, site: Site, snapshot: Snapshot, may_read: Callable[[str], bool]
    ) -> Snapshot:
        """Also store those of its submodules that are public on the same server."""

    async def default_branch(self, url: str, account: Account) -> str: ...

    async def read_file(self, url: str, account: Account, revision: str, path: str) -> bytes:
        """Empty if there is no such file."""

    async def pull_patch(self, url: str, account: Account, pull: Pull) -> tuple[str, bytes]:
        """The commit that a pull request starts from, and its whole change since."""
