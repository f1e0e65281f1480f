"""Workspaces on this host: built from the ledger alone, and cached."""

import asyncio
import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import cast
from weakref import WeakValueDictionary

from cachetools import TTLCache

from patchtrail_contracts.base import Blob
from patchtrail_contracts.commit import commit_object
from patchtrail_contracts.errors import NotFound
from patchtrail_contracts.rpc.ledger_pb2 import SnapshotPack
from patchtrail_contracts.verdict import CommitSpec
from patchtrail_contracts.workspace import SYMLINK, FileChange, FileVersion, Mode, Workspace
from patchtrail_ledger.client import Ledger
from patchtrail_workspace import patches
from patchtrail_workspace.folders import use
from patchtrail_workspace.objects import EDITS_KEPT_S, SUBMODULE, File, ObjectStore, TreeEntry
from patchtrail_workspace.snapshot_folders import build_checkout

PART_SIZE = 8 * 2**20
# A longer chain would make a new host fetch too much that later snapshots replaced.
LONGEST_CHAIN = 32


class Trees:
    def __init__(self, ledger: Ledger, cache: Path) -> None:
        self._ledger = ledger
        self._checkouts = cache / "checkouts"
        self._stores = cache / "objects"
        self._entries = functools.lru_cache(8)(lambda tree: self._objects(tree).entries(tree))
        # Forgotten well before their objects can be pruned.
        self._tree_ids: TTLCache[Workspace, str] = TTLCache(256, EDITS_KEPT_S / 2)
        self._building: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()

    async def is_stored(self, tree: str) -> bool:
        return bool(await self._ledger.snapshot_chain(tree=tree))

    async def basis(self, repo: str) -> str | None:
        """The stored tree whose objects the repository's next snapshot may leave out."""
        chain = await self._ledger.snapshot_chain(repo=repo)
        return chain[-1].tree if 0 < len(chain) < LONGEST_CHAIN else None

    async def store(
        self, repo: str, tree: str, pack: bytes, basis: str | None = None, *, foreign: bool = False
    ) -> None:
        """Store a snapshot from a git pack of the objects that `basis` lacks. Raises GitError if any is missing.

        A `foreign` pack, which was not made on this host, is refused if it unpacks to too much.
        """
        held = await self._fetch(basis) if basis else None
        await asyncio.to_thread(self._objects(tree).build, [pack], held, foreign=foreign)
        if await self.is_stored(tree):
            return
        parts = []
        for start in range(0, len(pack), PART_SIZE):
            parts.append(self._ledger.keep_bytes(pack[start : start + PART_SIZE]).blob)
            await self._ledger.flush()
        await self._ledger.put_snapshot(SnapshotPack(repo=repo, tree=tree, basis=basis, parts=parts))

    async def folder(self, tree: str) -> Path:
        """A checkout of a snapshot, with no `.git`. It is shared, so nothing may write to it."""
        folder = self._checkouts / tree
        async with self._building.setdefault(folder, asyncio.Lock()):
            if not use(folder):
                await asyncio.to_thread(build_checkout, await self._fetch(tree), self._entries, folder)
        return folder

    async def entries(self, tree: str) -> Mapping[str, TreeEntry]:
        """Every file, symlink and submodule of a snapshot."""
        await self._fetch(tree)
        return await asyncio.to_thread(self._entries, tree)

    async def modes(self, workspace: Workspace) -> dict[str, str]:
        """The git mode of every path in a workspace."""
        modes = {path: entry.mode for path, entry in (await self.entries(workspace.tree)).items()}
        for change in workspace.changes:
            if change.after:
                modes[change.path] = change.after.mode
            else:
                del modes[change.path]
        return modes

    async def read(self, workspace: Workspace, path: str) -> File | None:
        """A file's bytes, or a symlink's target. Links are never followed."""
        for change in workspace.changes:
            if change.path == path:
                return await self.file(change.after)
        entry = (await self.entries(workspace.tree)).get(path)
        if entry is None or entry.mode == SUBMODULE:
            return None
        place = await self.folder(workspace.tree) / path
        return File(os.fsencode(os.readlink(place)) if entry.mode == SYMLINK else place.read_bytes(), entry.mode)

    async def file(self, version: FileVersion | None) -> File | None:
        return File(await self._ledger.read(version.content), version.mode) if version else None

    async def content(self, blob: Blob) -> bytes:
        return await self._ledger.read(blob)

    def keep(self, content: bytes) -> Blob:
        return self._ledger.keep_bytes(content)

    def version(self, file: File | None) -> FileVersion | None:
        return FileVersion(self._ledger.keep_bytes(file.content), cast(Mode, file.mode)) if file else None

    async def changes(self, workspace: Workspace, files: Mapping[str, File | None]) -> tuple[FileChange, ...]:
        """What makes a workspace hold `files`, with both sides kept in the ledger."""
        changes = [
            FileChange(path, self.version(await self.read(workspace, path)), self.version(files[path]))
            for path in sorted(files)
        ]
        return tuple(change for change in changes if change.before != change.after)

    async def changes_in_patch(self, workspace: Workspace, patch: bytes) -> tuple[FileChange, ...]:
        """Raises GitError, with git's reason, if the patch does not apply."""
        old, objects = await self.tree_id(workspace), self._objects(workspace.tree)
        new = await asyncio.to_thread(objects.patched_tree, old, patch)
        return await self.changes(workspace, await asyncio.to_thread(objects.changed_files, old, new))

    async def plain_patch(self, tree: str, patch: bytes, folder: str | None = None) -> bytes:
        """Anyone's patch on a snapshot, as git would write it. Raises BadInput or PatchConflict."""
        objects = await self._fetch(tree)
        patched = await asyncio.to_thread(patches.patched_tree, objects, tree, patch, folder)
        return await asyncio.to_thread(objects.diff, tree, patched, 3, objects)

    async def tree_id(self, workspace: Workspace) -> str:
        objects = await self._fetch(workspace.tree)
        if not workspace.changes:
            return workspace.tree
        # Another process may have dropped the store, and built it again without the edits.
        if not ((tree := self._tree_ids.get(workspace)) and objects.has_edit(tree)):
            versions = {change.path: change.after for change in workspace.changes}
            contents = await self._ledger.read_all([version.content for version in versions.values() if version])
            files = {path: File(contents[it.content], it.mode) if it else None for path, it in versions.items()}
            tree = self._tree_ids[workspace] = await asyncio.to_thread(objects.edited_tree, workspace.tree, files)
        return tree

    async def diff(self, old: Workspace, new: Workspace, context: int = 3) -> bytes:
        """A patch for `git apply`."""
        trees = await self.tree_id(old), await self.tree_id(new)
        return await asyncio.to_thread(self._objects(new.tree).diff, *trees, context, self._objects(old.tree))

    async def commit(self, workspace: Workspace, spec: CommitSpec) -> str:
        body = commit_object(await self.tree_id(workspace), spec)
        return await asyncio.to_thread(self._objects(workspace.tree).write, "commit", body)

    async def commit_pack(self, workspace: Workspace, spec: CommitSpec) -> bytes:
        """The commit, and what a repository that has its snapshot lacks of it."""
        tree, commit = await self.tree_id(workspace), await self.commit(workspace, spec)
        return await asyncio.to_thread(self._objects(workspace.tree).pack, tree, without=workspace.tree, commit=commit)

    async def snapshot_pack(self, tree: str) -> bytes:
        """Exactly the objects of one snapshot."""
        return await asyncio.to_thread((await self._fetch(tree)).pack, tree)

    def _objects(self, tree: str) -> ObjectStore:
        return ObjectStore(self._stores / tree)

    async def _fetch(self, tree: str) -> ObjectStore:
        objects = self._objects(tree)
        async with self._building.setdefault(objects.folder, asyncio.Lock()):
            if not use(objects.folder):
                await asyncio.to_thread(objects.build, *await self._missing(tree))
        return objects

    async def _missing(self, tree: str) -> tuple[list[bytes], ObjectStore | None]:
        """The packs that lead to a snapshot, from the latest one before it that this host has."""
        chain = await self._ledger.snapshot_chain(tree=tree)
        if not chain:
            raise NotFound(f"The snapshot {tree} is not in the ledger.")
        packs: list[bytes] = []
        for link in reversed(chain):
            if use((held := self._objects(link.tree)).folder):
                return packs, held
            packs.insert(0, b"".join([await self._ledger.read(Blob(part)) for part in link.parts]))
        return packs, None
