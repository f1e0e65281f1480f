"""A project's build command: run once on a workspace, with no network, and reused while what it read is unchanged."""

import asyncio
import os
import posixpath
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

import msgspec
from cachetools import TTLCache

from patchtrail_contracts.sandbox import WORKSPACE, Outcome
from patchtrail_sandbox import folders
from patchtrail_sandbox.directory_cache import DirectoryCache, key_of
from patchtrail_sandbox.environments.dependency_files import dependency_files
from patchtrail_sandbox.environments.sources import Sources
from patchtrail_sandbox.environments.step_failure import FAILURE_TTL_S, StepFailed
from patchtrail_sandbox.executor import Executor
from patchtrail_sandbox.plan import Mount, Plan, View
from patchtrail_sandbox.policy import Policy

# Every file is dated back, each to a second of its own, so that its times show whether it was read or replaced.
# Sources are the newer ones, or `make` would trust what a setup command left.
_DATE_OF_OTHERS, _DATE_OF_SOURCES = 700_000_000, 1_000_000_000


class Built(msgspec.Struct):
    """What one build was given, what it read, and what it did to the workspace."""

    versions: dict[str, str]
    read: set[str]
    made: set[str]
    removed: list[str]

    def serves(self, versions: Mapping[str, str]) -> bool:
        """A file may come or go only among others of its type, in its folder, that the build had no use for."""
        differing = {path for path, _ in self.versions.items() ^ versions.items()}
        if differing & self.read:
            return False
        if not (moved := self.versions.keys() ^ versions.keys()):
            return True
        unused = set(map(_kind, self.versions)) - set(map(_kind, self.read))
        return all(_kind(path) in unused for path in moved)


class Builds:
    def __init__(self, executor: Executor, policy: Policy, folder: Path) -> None:
        self._executor, self._policy, self._cache = executor, policy, DirectoryCache(folder)
        self._building: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._failures: TTLCache[str, Outcome] = TTLCache(16, FAILURE_TTL_S)

    async def built(
        self, script: str, sources: Sources, view: View, outdated: Collection[str], origin: object
    ) -> tuple[View, Built]:
        """The layer of what `script` makes of these sources. `outdated` are products in `view` that it must not see."""
        family = key_of(script, origin, sorted(outdated), sources.versions_of(dependency_files(sources.versions)))
        key = f"{family}-{key_of(sorted(sources.versions.items()))}"
        # One at a time, because the next workspace may differ in nothing that the build reads.
        async with self._building.setdefault(family, asyncio.Lock()):
            while not (found := await asyncio.to_thread(self._find, family, sources.versions)):
                if failure := self._failures.get(key):
                    raise StepFailed("build", failure)
                async with self._cache.building(key) as draft:
                    await self._build(script, sources, view, outdated, draft, key)
        return found

    def _find(self, family: str, versions: Mapping[str, str]) -> tuple[View, Built] | None:
        for folder in self._cache.recent(family):
            with suppress(FileNotFoundError):  # Another runner has just dropped it.
                built = msgspec.msgpack.decode((folder / "record").read_bytes(), type=Built)
                if built.serves(versions) and self._cache.get(folder.name):
                    return View((Mount(folder / "files", WORKSPACE, "layer"),)), built
        return None

    async def _build(
        self, script: str, sources: Sources, view: View, outdated: Collection[str], draft: Path, key: str
    ) -> None:
        (files := draft / "files").mkdir()
        inside = [mount.target for mount in view.bound() if folders.is_under(mount.target, WORKSPACE)]
        mounted = [os.path.relpath(target, WORKSPACE) for target in inside]
        await asyncio.to_thread(sources.copy_to, files, reversed(view.layers(WORKSPACE)), [*mounted, *outdated])
        dates = await asyncio.to_thread(_date_back, files, sources.versions)
        others = tuple(mount for mount in view.mounts if mount.target != WORKSPACE)
        view = view.replace(mounts=(*others, Mount(files, WORKSPACE, "write")))
        outcome = await self._executor.run(
            Plan(view, script, self._policy.setup_timeout_s, network=self._policy.network)
        )
        if outcome.exit_status:
            self._failures[key] = outcome
            raise StepFailed("build", outcome)
        built = await asyncio.to_thread(_keep_products, files, dates, sources.versions, _records_reads(draft))
        (draft / "record").write_bytes(msgspec.msgpack.encode(built))


def date_products(products: Iterable[Path]) -> None:
    """A build that is reused must look as if it had just been made, to tests and tools that compare files' times."""
    for path in products:
        # Read anew for each file, or of two commands that start together the earlier could turn a date back.
        now = time.time()
        os.utime(path, (now, now), follow_symlinks=False)


def _kind(path: str) -> tuple[str, str]:
    return posixpath.dirname(path), posixpath.splitext(path)[1]


def _files_in(root: Path) -> dict[str, os.stat_result]:
    entries = (entry for entry in folders.walk(root) if not entry.is_dir(follow_symlinks=False))
    return {os.path.relpath(entry.path, root): entry.stat(follow_symlinks=False) for entry in entries}


def _date_back(root: Path, sources: Collection[str]) -> dict[str, int]:
    paths = enumerate(_files_in(root))
    dates = {path: number + (_DATE_OF_SOURCES if path in sources else _DATE_OF_OTHERS) for number, path in paths}
    for path, date in dates.items():
        os.utime(root / path, (date, date), follow_symlinks=False)
    return dates


def _records_reads(folder: Path) -> bool:
    """False under `noatime`, and where a file is copied by sharing its blocks, as on Btrfs."""
    if not hasattr(os, "copy_file_range"):
        return False
    (original := folder / "original").write_bytes(b"x" * 4096)
    os.utime(original, (_DATE_OF_SOURCES, _DATE_OF_SOURCES))
    with original.open("rb") as source, (folder / "copy").open("wb") as copy, suppress(OSError):
        os.copy_file_range(source.fileno(), copy.fileno(), 4096)
    return original.stat().st_atime != _DATE_OF_SOURCES


def _keep_products(root: Path, dates: Mapping[str, int], versions: Mapping[str, str], records_reads: bool) -> Built:
    """Remove all that the build left as it was."""
    states = _files_in(root)
    made = {path for path, state in states.items() if state.st_mtime != dates.get(path) and not _is_git(path)}

    def is_unread(path: str) -> bool:
        if not (records_reads and (state := states.get(path))) or path in made or (root / path).is_symlink():
            return False
        # An empty file says something by being there, and a hard link passes content on without a read.
        return state.st_atime == dates[path] and state.st_size > 0 and state.st_nlink == 1

    read = {path for path in versions if not is_unread(path)}
    for path in states.keys() - made:
        (root / path).unlink()
    for entry in reversed(list(folders.walk(root))):
        with suppress(OSError):
            os.rmdir(entry.path)
    removed = sorted(path for path in dates.keys() - states.keys() if not _is_git(path))
    return Built(dict(versions), read, made, removed)


def _is_git(path: str) -> bool:
    return folders.is_under(path, ".git")
