"""Work on a user's checkout, with all that it needs, so that a worker or a far-away CLI can carry it out alike."""

from patchtrail_contracts.base import Value
from patchtrail_contracts.verdict import CommitSpec
from patchtrail_contracts.workspace import Conflict, FileChange, FileWrite


class MakeBranch(Value, tag="make_branch"):
    branch: str
    tree: str
    spec: CommitSpec
    #: The git objects that the repository lacks.
    pack: bytes


class SignCommit(Value, tag="sign_commit"):
    """Gives a signature, and leaves nothing in the repository."""

    tree: str
    spec: CommitSpec
    pack: bytes
    #: The parent's commit object, which only the forge has if the commit is a follow-up.
    parent: bytes


class WriteFiles(Value, tag="write_files"):
    writes: tuple[FileWrite, ...]
    #: Every version that the writes name, by its SHA-256.
    contents: dict[str, bytes]
    #: Whether one conflict keeps every file as it is.
    all_or_nothing: bool
    #: Whether the contents are as git stores them, so that a checkout may hold them with other line ends.
    as_committed: bool = False
    merge: bool = False


CheckoutOperation = MakeBranch | SignCommit | WriteFiles


class CheckoutOutcome(Value):
    #: Why the operation could not be carried out. A conflict is an outcome, not an error.
    error: str | None = None
    commit: str | None = None
    signature: str | None = None
    written: tuple[str, ...] = ()
    conflicts: tuple[Conflict, ...] = ()
    #: The audit: each written file as it was found and as it was left, and those contents by their SHA-256.
    changes: tuple[FileChange, ...] = ()
    contents: dict[str, bytes] = {}
