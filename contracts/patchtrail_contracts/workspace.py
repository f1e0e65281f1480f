"""A workspace is a value: a snapshot plus edits."""

from collections.abc import Iterable
from typing import Literal

from patchtrail_contracts.base import Blob, Value

Mode = Literal["100644", "100755", "120000"]
PLAIN: Mode = "100644"
EXECUTABLE: Mode = "100755"
SYMLINK: Mode = "120000"


class FileVersion(Value):
    content: Blob
    mode: Mode = PLAIN


class FileChange(Value):
    """One file before and after; None is no file. A rename is a deletion and a creation."""

    path: str
    before: FileVersion | None
    after: FileVersion | None

    def undone(self) -> "FileChange":
        return FileChange(self.path, self.after, self.before)


class Workspace(Value):
    """The git tree `tree` with `changes` on top: at most one per path, sorted, each from the tree's own version."""

    tree: str
    changes: tuple[FileChange, ...] = ()

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(change.path for change in self.changes)

    @property
    def base(self) -> "Workspace":
        return Workspace(self.tree)

    def edited(self, changes: Iterable[FileChange]) -> "Workspace":
        net = {change.path: change for change in self.changes}
        for change in changes:
            net[change.path] = net.get(change.path, change).replace(after=change.after)
        return Workspace(self.tree, tuple(net[path] for path in sorted(net) if net[path].before != net[path].after))

    def only(self, paths: Iterable[str]) -> "Workspace":
        """The base with just the changes to `paths`."""
        wanted = set(paths)
        return Workspace(self.tree, tuple(change for change in self.changes if change.path in wanted))

    def changes_to(self, other: "Workspace") -> tuple[FileChange, ...]:
        """What turns this workspace into `other`, which has the same tree."""
        back = Workspace(self.tree, tuple(change.undone() for change in self.changes))
        return back.edited(other.changes).changes


class FileWrite(Value):
    """An intent to make a file in a user's checkout `to`, if it still is one of `expected`.

    The first of those is what the file is known to be; any others are earlier writes that may have happened.
    """

    path: str
    expected: tuple[FileVersion | None, ...]
    to: FileVersion | None

    @property
    def change(self) -> FileChange:
        return FileChange(self.path, self.expected[0], self.to)


class Conflict(Value):
    path: str
    reason: str
