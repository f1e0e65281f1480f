"""Decides which of the files that a command wrote become edits. Caches, logs and ignored files never get this far."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from patchtrail_agent.editing import Drafts
from patchtrail_agent.editing.generated_files import is_lock_file, is_lock_or_snapshot, says_it_is_generated
from patchtrail_agent.editing.scope import Scope
from patchtrail_code.languages import language_of
from patchtrail_code.languages.file_roles import is_prose
from patchtrail_contracts.artifacts import CommandEdit
from patchtrail_contracts.text import listed
from patchtrail_workspace.objects import File
from patchtrail_workspace.trees import Trees

MOST_NAMED = 30
_SNAPSHOT = re.compile(r"(^|/)_*snapshots?_*/|\.(snap|ambr|golden)$")
_TEXT_EDITOR = re.compile(
    r"\b(sed|perl|ruby)\b[^|;&\n]*\s(-[a-zA-Z0]*i|--in-place)|\bgit\s+apply\b|(^|[|;&]\s*)patch\s"
)


class Write(NamedTuple):
    command: str
    before: File | None
    after: File | None


class CommandEdits:
    def __init__(self, trees: Trees, drafts: Drafts, scope: Scope) -> None:
        self._trees, self._drafts, self._scope = trees, drafts, scope
        #: Writes that wait for the model to ask for their files.
        self._held: dict[str, Write] = {}
        self._taken: dict[str, Write] = {}

    async def take(self, command: str, files: Mapping[str, File | None]) -> str:
        """Returns what to tell the model."""
        workspace = self._drafts.workspace
        writes = {path: Write(command, await self._trees.read(workspace, path), file) for path, file in files.items()}
        writes = {path: write for path, write in writes.items() if write.before != write.after}
        removed = {write.before.content for write in writes.values() if write.before and not write.after}
        ready, held, refused = {}, {}, {}
        for path, write in writes.items():
            self._held.pop(path, None)
            is_moved = bool(write.after and write.after.content and write.after.content in removed)
            if reason := self._scope.closed(path) or _edited_by_hand(path, write):
                refused[path] = reason
            elif self._scope.names(path) or not (
                self._scope.refusal(path) or (_is_by_product(path, write) and not is_moved)
            ):
                ready[path] = write
            else:
                held[path] = write
        self._held |= held
        waiting = f"Held back until you name them to widen: {listed(held, MOST_NAMED)}" if held else ""
        return "\n".join(filter(None, [await self._draft(ready, refused), waiting]))

    async def take_held(self) -> str:
        """Drafts the held files that the scope now names."""
        ready, refused = {}, {}
        for path in [path for path in self._held if self._scope.names(path)]:
            write = self._held.pop(path)
            if await self._trees.read(self._drafts.workspace, path) == write.before:
                ready[path] = write
            else:
                refused[path] = "you have edited it since, so run the command again"
        return await self._draft(ready, refused)

    async def adopt(self, files: Mapping[str, File | None], by_commands: Sequence[CommandEdit]) -> None:
        """Drafts an earlier stage's files, and remembers which of them its commands wrote."""
        start = self._drafts.workspace
        await self._drafts.adopt(await self._trees.changes(start, files))
        for edit in by_commands:
            for path in files.keys() & edit.paths:
                self._taken[path] = Write(edit.command, await self._trees.read(start, path), files[path])

    async def record(self) -> tuple[CommandEdit, ...]:
        """The drafts that only a tool should write, and that are still as a command wrote them."""
        paths: dict[str, list[str]] = {}
        for change in self._drafts.changes:
            write = self._taken.get(change.path)
            if write and write.after == await self._trees.file(change.after) and _is_generated(change.path, write):
                paths.setdefault(write.command, []).append(change.path)
        return tuple(CommandEdit(tuple(written), command) for command, written in paths.items())

    async def _draft(self, writes: Mapping[str, Write], refused: dict[str, str]) -> str:
        refused |= await self._drafts.take({path: write.after for path, write in writes.items()}) if writes else {}
        taken = {path: write for path, write in writes.items() if path not in refused}
        self._taken |= taken
        labels = [
            path + ("" if it.before else " (new)") + ("" if it.after else " (deleted)") for path, it in taken.items()
        ]
        by_reason: dict[str, list[str]] = {}
        for path, reason in refused.items():
            by_reason.setdefault(reason, []).append(path)
        rows = [f"Now among your edits: {listed(labels, MOST_NAMED)}"] if labels else []
        rows += [f"Not kept: {listed(paths)}: {reason}" for reason, paths in list(by_reason.items())[:MOST_NAMED]]
        return "\n".join(rows)


def _is_generated(path: str, write: Write) -> bool:
    files = [file.content for file in (write.before, write.after) if file]
    is_marked = any(b"\0" in content or says_it_is_generated(content) for content in files)
    return is_marked or is_lock_or_snapshot(path) or bool(_SNAPSHOT.search(path))


def _edited_by_hand(path: str, write: Write) -> str | None:
    if (
        write.before
        and write.after
        and (is_lock_file(path) or says_it_is_generated(write.before.content))
        and _TEXT_EDITOR.search(write.command)
    ):
        return "a generated file changes only through its generator, run as a command of its own"
    return None


def _is_by_product(path: str, write: Write) -> bool:
    """Whether this may be something that a program left behind, such as a database or a report."""
    if any(b"\0" in file.content for file in (write.before, write.after) if file):
        return True
    is_meant = (
        language_of(path) or is_prose(path) or _SNAPSHOT.search(path) or posixpath.basename(path) in write.command
    )
    return not (write.before or is_meant)
