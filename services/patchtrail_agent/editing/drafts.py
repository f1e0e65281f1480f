"""A model's edits, checked as they are made and kept apart until the patcher takes them."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from posixpath import basename

from patchtrail_agent.editing.generated_files import is_lock_file, says_it_is_generated
from patchtrail_agent.editing.rules import Edit, Policy, check_edits, check_kind, check_path
from patchtrail_agent.editing.text import EditRefused, inserted, replaced
from patchtrail_contracts.workspace import FileChange, Workspace
from patchtrail_workspace.objects import File
from patchtrail_workspace.trees import Trees


class Drafts:
    """Every method raises EditRefused, and then has changed nothing."""

    def __init__(
        self,
        trees: Trees,
        workspace: Workspace,
        *,
        protected: Sequence[str],
        allowed: Callable[[str], str | None],
        frozen: Sequence[str] = (),
    ) -> None:
        self._trees = trees
        self._start = workspace
        self._policy = Policy(protected, allowed, frozen=frozen)
        self._edits: dict[str, Edit] = {}
        self._one_at_a_time = asyncio.Lock()
        #: The net changes of all drafts, relative to the starting workspace.
        self.changes: tuple[FileChange, ...] = ()

    @property
    def workspace(self) -> Workspace:
        return self._start.edited(self.changes)

    async def adopt(self, changes: Sequence[FileChange]) -> None:
        """Start from changes that were made earlier."""
        async with self._one_at_a_time:
            await self._draft({change.path: await self._trees.file(change.after) for change in changes})

    async def take(self, files: Mapping[str, File | None]) -> dict[str, str]:
        """Draft what a command wrote. This alone takes all that it can, and returns why not the rest."""
        async with self._one_at_a_time:
            with suppress(EditRefused):
                await self._draft(files)
                return {}
            refused = {}
            # Removals come first, since a new file may need the place of an old one.
            for path in sorted(files, key=lambda path: files[path] is not None):
                try:
                    await self._draft({path: files[path]})
                except EditRefused as refusal:
                    refused[path] = str(refusal)
            return refused

    async def edit(self, path: str, search: str, replace: str) -> None:
        await self._rewrite(path, lambda path, content: replaced(path, content, search, replace))

    async def insert(self, path: str, line: int, text: str) -> None:
        await self._rewrite(path, lambda path, content: inserted(path, content, line, text))

    async def create(self, path: str, content: str) -> None:
        async with self._one_at_a_time:
            path, file = await self._look_up(path)
            drafted_here = path in self._edits and not self._edits[path].before
            if file and not drafted_here:
                raise EditRefused(f"{path} exists already; change it with a search and a replacement.")
            # A file that was deleted and is made again keeps its mode.
            former = file or await self._trees.read(self._start, path)
            new = File(content.encode(), former.mode) if former else File(content.encode())
            _check_written_by_hand(path, former, new)
            await self._draft({path: new})

    async def delete(self, path: str) -> None:
        async with self._one_at_a_time:
            path, _ = await self._existing(path)
            await self._draft({path: None})

    async def rename(self, path: str, to: str) -> None:
        async with self._one_at_a_time:
            path, file = await self._existing(path)
            to, occupant = await self._look_up(to)
            if occupant:
                raise EditRefused(f"{to} exists already; delete it first, or choose another name.")
            await self._draft({path: None, to: file})

    async def _rewrite(self, path: str, change: Callable[[str, bytes], bytes]) -> None:
        async with self._one_at_a_time:
            path, file = await self._existing(path)
            _check_written_by_hand(path, file, file)
            new = File(await asyncio.to_thread(change, path, file.content), file.mode)
            _check_written_by_hand(path, None, new)
            await self._draft({path: new})

    async def _look_up(self, path: str) -> tuple[str, File | None]:
        path = path.removeprefix("./")
        check_path(path, await self._trees.modes(self._start), self._policy)
        return path, self._edits[path].after if path in self._edits else await self._trees.read(self._start, path)

    async def _existing(self, path: str) -> tuple[str, File]:
        path, file = await self._look_up(path)
        if file is None:
            paths = await self._trees.modes(self.workspace)
            namesakes = [other for other in paths if basename(other) == basename(path)]
            alike = await asyncio.to_thread(get_close_matches, path, namesakes or paths, 3, 0 if namesakes else 0.8)
            raise EditRefused(f"There is no file {path}." + (f" Did you mean {' or '.join(alike)}?" if alike else ""))
        check_kind(path, file)
        return path, file

    async def _draft(self, files: Mapping[str, File | None]) -> None:
        made = {path: Edit(path, await self._trees.read(self._start, path), file) for path, file in files.items()}
        edits = {path: edit for path, edit in (self._edits | made).items() if edit.before != edit.after}
        await asyncio.to_thread(check_edits, list(edits.values()), await self._trees.modes(self._start), self._policy)
        self.changes = await self._trees.changes(self._start, {path: edit.after for path, edit in edits.items()})
        self._edits = edits


def _check_written_by_hand(path: str, before: File | None, after: File) -> None:
    if any(b"\0" in file.content for file in (before, after) if file):
        raise EditRefused(f"{path} is a binary file, or would become one; only text can be edited.")
    if is_lock_file(path):
        raise EditRefused(f"{path} is a lock file. Change the manifest, and call relock.")
    if before and says_it_is_generated(before.content):
        raise EditRefused(f"{path} is generated. Change what it is made from, and run its generator.")
