"""What a finished command changed in the workspace and in /tmp. No link is followed, and every function blocks."""

import os
import re
import stat
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from patchtrail_contracts.sandbox import TEMPORARY, WORKSPACE, FileContent, Outcome
from patchtrail_contracts.workspace import EXECUTABLE, PLAIN, SYMLINK
from patchtrail_sandbox.folders import listed
from patchtrail_sandbox.ignored_files import ignored_by_git
from patchtrail_sandbox.plan import Plan

#: How many bytes one command may bring back from each folder.
ROOM = {WORKSPACE: 32 * 2**20, TEMPORARY: 8 * 2**20}
# File systems take their times from a coarse clock.
_CLOCK_MARGIN_S = 0.1

States = dict[str, os.stat_result]


def with_written_files(outcome: Outcome, plan: Plan, roots: Mapping[str, Path]) -> Outcome:
    """`roots` says where each of the sandbox's folders is on the host."""
    if not (tracked := plan.tracked):
        return outcome
    began = time.time() - outcome.seconds - _CLOCK_MARGIN_S
    mounted = {*(mount.target for mount in plan.view.bound()), *plan.view.aliases}
    noise = re.compile(tracked.ignored)

    def is_left_out(path: str) -> bool:
        return f"{WORKSPACE}/{path.rstrip('/')}" in mounted or path in (".git", ".git/") or bool(noise.search(path))

    def given_in(folder: str) -> dict[str, FileContent | None]:
        files = {path: file for path, file in tracked.given.items() if path.startswith(f"{folder}/")}
        return {path[len(folder) + 1 :]: it and FileContent(it.content, it.mode) for path, it in files.items()}

    def is_mounted(path: str) -> bool:
        return f"{TEMPORARY}/{path.rstrip('/')}" in mounted

    workspace = _Folder(
        roots[WORKSPACE], tracked.snapshot, plan.view.layers(WORKSPACE), given_in(WORKSPACE), is_left_out, began
    )
    temporary = _Folder(roots[TEMPORARY], None, [], given_in(TEMPORARY), is_mounted, began)
    touched = workspace.touched()
    new = {path for path in touched if path not in workspace.given and not os.path.lexists(tracked.snapshot / path)}
    candidates = [(WORKSPACE, workspace, touched - ignored_by_git(new, tracked.snapshot))]
    written, too_large = dict[str, FileContent | None](), list[str]()
    for name, folder, paths in [*candidates, (TEMPORARY, temporary, temporary.touched())]:
        room = ROOM[name]
        for path in sorted(paths, key=lambda path: (folder.size(path), path)):
            with suppress(OSError):  # The command left it unreadable.
                if folder.size(path) > room:
                    too_large.append(f"{name}/{path}")
                elif (now := folder.now(path)) != folder.at_first(path):
                    written[f"{name}/{path}"] = now
                    room -= folder.size(path)
    return outcome.replace(written=written, too_large=tuple(too_large))


class _Folder:
    """One of the sandbox's folders, as the command found it and as it left it."""

    def __init__(
        self,
        root: Path,
        snapshot: Path | None,
        layers: list[Path],
        given: Mapping[str, FileContent | None],
        is_left_out: Callable[[str], bool],
        began: float,
    ) -> None:
        self.given = {path: file for path, file in given.items() if not is_left_out(path)}
        self._root, self._snapshot, self._began = root, snapshot, began
        self._now = _files(root, is_left_out)
        self._layered = {path: (layer, it) for layer in layers for path, it in _files(layer, is_left_out).items()}

    def touched(self) -> set[str]:
        """The paths that may have changed, judged without reading any file."""

        def is_untouched(path: str) -> bool:
            if path not in self._now or path not in self._layered:
                return False
            now, then = self._now[path], self._layered[path][1]
            is_alike = (now.st_size, now.st_mtime_ns, now.st_mode) == (then.st_size, then.st_mtime_ns, then.st_mode)
            return is_alike and now.st_ctime < self._began

        return {path for path in (*self._now, *self._layered) if not is_untouched(path)} | self.given.keys()

    def size(self, path: str) -> int:
        return self._now[path].st_size if path in self._now else 0

    def now(self, path: str) -> FileContent | None:
        return _content(self._root / path, self._now[path]) if path in self._now else None

    def at_first(self, path: str) -> FileContent | None:
        if path in self.given or path not in self._layered:
            return self.given.get(path)
        layer, state = self._layered[path]
        now = self._now.get(path)
        # Another command may have given the layer's file a new date meanwhile.
        was_written = now and now.st_mtime_ns != state.st_mtime_ns and now.st_mtime >= self._began
        # The build may have made this file already. A generator that writes the same again still has an edit to give.
        if was_written and layer != self._snapshot:
            return None
        return _content(layer / path, state)


def _files(root: Path, is_left_out: Callable[[str], bool]) -> States:
    states: States = {}
    pending = [""]
    while pending:
        folder = pending.pop()
        for entry in listed(f"{root}/{folder}"):
            with suppress(OSError, UnicodeError):
                entry.name.encode()  # A name that is not text cannot be sent.
                path = folder + entry.name + "/" * entry.is_dir(follow_symlinks=False)
                if is_left_out(path):
                    continue
                if path.endswith("/"):
                    pending.append(path)
                elif entry.is_symlink() or entry.is_file():
                    states[path] = entry.stat(follow_symlinks=False)
    return states


def _content(place: Path, state: os.stat_result) -> FileContent:
    if stat.S_ISLNK(state.st_mode):
        return FileContent(os.fsencode(os.readlink(place)), SYMLINK)
    return FileContent(place.read_bytes(), EXECUTABLE if state.st_mode & stat.S_IXUSR else PLAIN)
