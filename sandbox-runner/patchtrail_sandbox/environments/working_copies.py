"""A snapshot as tests expect to find it: in a git repository, with its submodules and LFS files."""

import asyncio
import logging
import os
import re
import shutil
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from patchtrail_contracts.errors import BadInput, NotFound
from patchtrail_contracts.sandbox import Origin
from patchtrail_sandbox.directory_cache import DirectoryCache, key_of
from patchtrail_sandbox.environments.git_folder import OBJECTS, GitFolder
from patchtrail_sandbox.folders import is_direct
from patchtrail_sandbox.plan import Mount, View
from patchtrail_workspace.checkout import history, linked_content
from patchtrail_workspace.checkout.linked_content import LargeFile, Submodule
from patchtrail_workspace.checkout.repository import Repository
from patchtrail_workspace.git import GitError
from patchtrail_workspace.objects import SUBMODULE, TreeEntry
from patchtrail_workspace.trees import Trees

_COMMIT = re.compile(r"[0-9a-f]{40}")


class _InCheckout(NamedTuple):
    """What a checkout can add to a snapshot. It changes when the user fetches more."""

    #: A name for its tags; None if it lacks the commit.
    tags: str | None = None
    shallow: bytes = b""
    submodules: tuple[Submodule, ...] = ()
    large_files: tuple[LargeFile, ...] = ()


class WorkingCopies:
    def __init__(self, trees: Trees, cache: Path) -> None:
        self._trees = trees
        self._copies, self._linked = DirectoryCache(cache / "working-copies"), DirectoryCache(cache / "linked-content")
        self._building: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def of(self, tree: str, origin: Origin, checkout: str | None) -> tuple[Path, View]:
        """A folder that nothing may write to, and the mount that its `.git` takes objects from."""
        base, entries = await self._trees.folder(tree), await self._trees.entries(tree)
        with ExitStack() as stack:
            repository = await asyncio.to_thread(_open, checkout, stack)
            found = await asyncio.to_thread(_look, repository, origin, base, entries) if repository else _InCheckout()
            family = key_of(checkout, found.shallow)
            key = f"{family}-{key_of(tree, origin, found)}"
            async with self._building.setdefault(key, asyncio.Lock()):
                while not (built := self._copies.get(key)):
                    async with self._copies.building(key) as draft:
                        await asyncio.to_thread(_link, base, draft / "files")
                        await self._add_downloaded(draft / "files", tree, dict(origin.submodules))
                        if repository and (found.submodules or found.large_files):
                            linked = await self._linked_content(repository.root, found, base)
                            await asyncio.to_thread(_link, linked, draft / "files")
                        earlier = [
                            held for other in self._copies.recent(family)[:2] if (held := self._copies.get(other.name))
                        ]
                        git = await asyncio.to_thread(GitFolder, draft)
                        await self._add_history(git, tree, origin, repository if found.tags else None, earlier)
                        await asyncio.to_thread(git.finish, origin.branch, [file.path for file in found.large_files])
        return built / "files", View((Mount(built / "objects", OBJECTS),))

    async def _add_downloaded(self, folder: Path, tree: str, submodules: Mapping[str, str]) -> None:
        """A run that came in a bundle does without them."""
        for path, entry in (await self._trees.entries(tree)).items() if submodules else ():
            if entry.mode == SUBMODULE and (own := submodules.get(entry.object_id)) and is_direct(folder, path):
                with suppress(NotFound):
                    await asyncio.to_thread(_link, await self._trees.folder(own), folder / path)
                    await self._add_downloaded(folder / path, own, submodules)

    async def _add_history(
        self, git: GitFolder, tree: str, origin: Origin, repository: Repository | None, earlier: list[Path]
    ) -> None:
        try:
            if repository:
                await asyncio.to_thread(git.copy_history, repository, origin.commit, earlier)
                return
            if origin.history and _COMMIT.fullmatch(origin.commit):
                await asyncio.to_thread(git.unpack_history, await self._trees.content(origin.history), origin.commit)
        except (GitError, ValueError) as error:
            logging.getLogger(__name__).warning("The history of %s cannot be read: %s", origin.commit, error)
        await asyncio.to_thread(git.commit_snapshot, await self._trees.snapshot_pack(tree), tree)

    async def _linked_content(self, root: Path, found: _InCheckout, base: Path) -> Path:
        """Kept apart, because it is large and seldom changes from one commit to the next."""

        def write(folder: Path) -> None:
            for submodule in found.submodules:
                try:
                    linked_content.check_out(root, submodule, folder)
                except GitError as error:
                    raise BadInput(
                        f"Git cannot read the submodule {submodule.path} ({error}); run `git submodule update`."
                    ) from None
            for file in found.large_files:
                (folder / file.path).parent.mkdir(parents=True, exist_ok=True)
                os.link(base / file.path, folder / file.path)
                linked_content.replace_pointer(file, folder)

        key = key_of(str(root), found.submodules, found.large_files)
        while not (built := self._linked.get(key)):
            async with self._linked.building(key) as draft:
                (draft / "files").mkdir()
                await asyncio.to_thread(write, draft / "files")
        return built / "files"


def _open(checkout: str | None, stack: ExitStack) -> Repository | None:
    with suppress(BadInput):
        if checkout and (repository := stack.enter_context(closing(Repository(Path(checkout))))):
            return repository if repository.root == Path(checkout).resolve() else None
    return None


def _look(repository: Repository, origin: Origin, base: Path, entries: Mapping[str, TreeEntry]) -> _InCheckout:
    has_commit = _COMMIT.fullmatch(origin.commit) and repository.resolve(f"{origin.commit}^{{commit}}")
    shallow = repository.common_folder / "shallow"
    return _InCheckout(
        key_of(os.fsencode(history.tag_lines(repository))) if has_commit else None,
        shallow.read_bytes() if shallow.is_file() else b"",
        tuple(linked_content.submodules(repository.root, entries)),
        tuple(linked_content.large_files(repository, base, entries)),
    )


def _link(source: Path, target: Path) -> None:
    def link(file: str, place: str) -> None:
        try:
            os.link(file, place)
        except FileExistsError:
            os.unlink(place)
            os.link(file, place)

    shutil.copytree(source, target, symlinks=True, copy_function=link, dirs_exist_ok=True)
