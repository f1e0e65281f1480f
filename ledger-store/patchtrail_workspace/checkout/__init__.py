"""The one module that touches a user's checkout. Everything here blocks, and it is quick to import."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

from patchtrail_contracts.checkout_operations import CheckoutOperation, CheckoutOutcome, MakeBranch, SignCommit
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.settings import Identity, Snapshot
from patchtrail_contracts.verdict import CommitConventions
from patchtrail_workspace.checkout import branch, changes, conventions, history, snapshot, write_files
from patchtrail_workspace.checkout.repository import Repository
from patchtrail_workspace.git import GitError
from patchtrail_workspace.history import MOST_SENT, packed


class Checkout:
    def __init__(self, path: str | Path) -> None:
        self._repository = Repository(Path(path))
        self.root = self._repository.root

    def snapshot(self, in_place: bool, commit: str | None = None) -> Snapshot:
        """HEAD, another commit, or with `in_place` the working tree, which can be packed until this is closed."""
        try:
            return snapshot.at(self._repository, commit) if commit else snapshot.take(self._repository, in_place)
        except GitError as error:
            raise BadInput(f"Git cannot read {self.root}: {error}") from None

    def merge_base(self, ref: str) -> str:
        return changes.merge_base(self._repository, ref)

    def patch_since(self, commit: str, *, uncommitted: bool) -> bytes:
        """The patch from a commit to HEAD, or to the working tree."""
        try:
            return changes.patch_since(self._repository, commit, uncommitted)
        except GitError as error:
            raise BadInput(f"Git cannot read {self.root}: {error}") from None

    def messages_since(self, commit: str) -> str:
        """Those of the newest commits from there to HEAD, oldest first."""
        options = ("-50", "--reverse", "--no-merges", "--no-commit-header", "--format=%B")
        return self._repository.git("rev-list", *options, f"{commit}..HEAD")

    def pack(self, tree: str, basis: str | None) -> tuple[bytes, str | None]:
        """The objects of `tree`, less those of `basis` if this repository has it, and the basis that was used."""
        return snapshot.pack(self._repository, tree, basis)

    def untracked_secrets(self) -> list[str]:
        """The files that neither a snapshot nor a patch of the working tree takes."""
        return [path.decode(errors="backslashreplace") for path in snapshot.untracked_secrets(self._repository)]

    def history(self, commit: str) -> bytes:
        """Recent commits and tags, for a sandbox on a host that cannot see this checkout."""
        return packed(self._repository.inspect, history.ancestry_of(self._repository, commit, MOST_SENT))

    def origin(self) -> str | None:
        """The URL of the remote `origin`, as it is written, with any credentials."""
        return self._repository.git("config", "--default=", "--get", "remote.origin.url") or None

    def author(self) -> Identity:
        return self._repository.author()

    def conventions(self, commit: str, may_read: Callable[[Path], bool] = lambda _: True) -> CommitConventions:
        """A hook may lie anywhere on the host, so `may_read` is asked about each."""
        return conventions.read(self._repository, commit, may_read)

    def delivered_runs(self) -> list[str]:
        """The runs that the newest commits of HEAD name in their trailers, newest first."""
        trailers = "--format=%(trailers:key=Patchtrail-Run,valueonly)"
        return self._repository.git(
            "rev-list", "-200", "--grep=^Patchtrail-Run:", "--no-commit-header", trailers, "HEAD"
        ).split()[:200]

    def perform(self, operation: CheckoutOperation) -> CheckoutOutcome:
        """Doing an operation again, after a crash at any point, finishes it and does nothing twice."""
        try:
            with self._repository.locked():
                if isinstance(operation, MakeBranch):
                    return branch.make(self._repository, operation)
                if isinstance(operation, SignCommit):
                    return branch.sign(self._repository, operation)
                return write_files.write_files(self._repository, operation)
        except BadInput as error:
            return CheckoutOutcome(str(error))
        except (GitError, OSError) as error:
            return CheckoutOutcome(f"Writing to {self.root} failed: {error}")

    def close(self) -> None:
        self._repository.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def perform(repo: str, operation: CheckoutOperation) -> CheckoutOutcome:
    try:
        with Checkout(repo) as checkout:
            # Were its .git gone, a repository further up would be found, and the operation is not for that one.
            if checkout.root != Path(repo).resolve():
                return CheckoutOutcome(f"{repo} is no longer the root of a git repository.")
            return checkout.perform(operation)
    except BadInput as error:
        return CheckoutOutcome(str(error))
