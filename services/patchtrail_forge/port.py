"""The forge port: what Patchtrail needs of GitHub, Gitea and their like."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from patchtrail_contracts.base import Value
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.settings import Site, Snapshot

#: The author of what a deleted account wrote.
DELETED_USER = "ghost"
#: Every comment of Patchtrail's starts with this, whichever account it writes from.
OWN_MARK = "<!-- patchtrail"
DEFAULT_HANDLE = "patchtrail"
#: Commands. Each counts only in a comment that holds nothing else but the mention.
APPROVE, RETRY = "/approve", "/retry"


class ForgeError(BadInput):
    """A forge or a git server refused, or could not be reached."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Account(Value):
    """How a forge is reached. It lives in memory and is never recorded."""

    site: Site
    token: str | None = None
    webhook_secret: str | None = None
    #: The label and the mention that start a run, and the login whose comments are ignored.
    handle: str = DEFAULT_HANDLE
    #: Whether the model also reads the comments of people who neither wrote the issue nor have write access.
    hears_everyone: bool = False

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
    #: None if the head is in another repository.
    branch: str | None
    head: str
    open: bool
    merged: bool
    #: A revision whose merge base with the head is where the pull request starts.
    base: str = ""
    #: The forge's own ref for the head, which it has even if the head is in a fork.
    head_ref: str = ""


class Labelled(Value):
    #: This is the same in every delivery of the webhook.
    id: str
    issue: int
    actor: str
    label: str


class Commented(Value):
    id: str
    number: int
    on_pull: bool
    comment: Comment


class ReviewGiven(Value):
    """A review that does not approve: its summary, and its comments on lines."""

    id: str
    pull: int
    comments: tuple[Comment, ...]


class CheckFailed(Value):
    id: str
    commit: str
    text: str


class Closed(Value):
    number: int
    is_pull: bool
    actor: str
    #: Whether an issue was closed as done; None if the forge does not say.
    done: bool | None = None


WebhookEvent = Labelled | Commented | ReviewGiven | CheckFailed | Closed


class Forge(Protocol):
    """One repository on one forge. Any call may raise ForgeError."""

    def __init__(self, account: Account, project: str) -> None: ...

    @staticmethod
    def issue_url(project: str, number: int) -> str:
        """The address of an issue's page."""

    @staticmethod
    def split_issue_url(url: str) -> tuple[str, int] | None:
        """The project and the number that `issue_url` would turn into this URL, or None if it has another shape."""

    @staticmethod
    def split_pull_url(url: str) -> tuple[str, int] | None:
        """The project and the number in the URL of a pull request's page, or None if it has another shape."""

    @staticmethod
    def signed_project(headers: Mapping[str, str], body: bytes, secret: str) -> str | None:
        """The repository that a webhook is about, "" if it is about none, or None if its signature is wrong."""

    async def parse_webhook(self, headers: Mapping[str, str], body: bytes) -> WebhookEvent | None:
        """The event in a webhook, or None if it is of a kind that Patchtrail ignores."""

    async def issue(self, number: int) -> tuple[str, Comment]:
        """The title, and the body with its author."""

    async def comments(self, number: int) -> list[Comment]:
        """The comments of an issue or a pull request, oldest first."""

    async def attachment(self, address: str, limit: int) -> bytes:
        """A file that was uploaded to this forge, cut off soon after `limit` bytes. No other address is fetched."""

    async def own_comment(self, number: int, mark: str) -> Comment | None:
        """The first comment by this account that starts with `mark`."""

    async def add_comment(self, number: int, body: str) -> None: ...

    async def edit_comment(self, comment: int, body: str) -> None: ...

    async def may_write(self, login: str) -> bool: ...

    async def writers_among(self, comments: Sequence[Comment]) -> set[str]:
        """The authors who have write access, or, if this account cannot see that, those shown as members."""

    async def demands_signatures(self, branch: str) -> bool:
        """Whether the branch takes only signed commits. False if this account cannot see its rules."""

    async def accepts_pulls(self) -> bool:
        """False if the forge says that this account cannot push here or open a pull request."""

    async def pull(self, number: int) -> Pull: ...

    async def open_pulls(self) -> list[Pull]: ...

    async def pull_from(self, branch: str, base: str) -> Pull | None:
        """The pull request of a branch, open or not."""

    async def add_pull(self, branch: str, base: str, title: str, body: str) -> Pull: ...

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

    async def default_branch(self, url: str, account: Account) -> str: ...

    async def pull_patch(self, url: str, account: Account, pull: Pull) -> tuple[str, bytes]:
        """The commit that a pull request starts from, and its whole change since."""
