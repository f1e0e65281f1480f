"""Python byte-code for a snapshot, compiled in the background and laid under later commands' workspaces."""

import asyncio
import filecmp
import logging
import os
import shlex
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from patchtrail_contracts.sandbox import WORKSPACE
from patchtrail_sandbox import folders
from patchtrail_sandbox.directory_cache import DirectoryCache, key_of
from patchtrail_sandbox.executor import Executor
from patchtrail_sandbox.plan import Backend, Mount, Plan, View
from patchtrail_workspace.folders import holding, use

#: A smaller project compiles faster than a sandbox starts.
FEWEST_MODULES = 50
_NEW, _OLD = "/bytecode/new", "/bytecode/old"
_PROGRAM = shlex.quote(Path(__file__).with_name("compile_snapshot.py").read_text())
# With -I and -S, none of the project's modules is imported while the cache can be written.
_SCRIPT = f'"$(command -v python || command -v python3)" -I -S -c {_PROGRAM} {_NEW} {_OLD}'
_TIMEOUT_S = 900


def family_of(origin: object, paths: Iterable[str]) -> str | None:
    """Names the snapshots that can stand in for each other; None if byte-code is not worth keeping.

    They have modules in the same folders, because a folder that is left over could be imported.
    """
    folders = [path.rpartition("/")[0] for path in paths if path.endswith(".py")]
    return f"{key_of(origin)}-{key_of(sorted(set(folders)))}" if len(folders) >= FEWEST_MODULES else None


class Bytecode:
    def __init__(self, backend: Backend, folder: Path) -> None:
        self._executor, self._cache = Executor(backend, 1), DirectoryCache(folder)
        self._compiling: dict[str, asyncio.Task[None]] = {}

    def layer(self, family: str, tree: str, view: View) -> View:
        """The snapshot's byte-code. Until that is ready, which nothing waits for, the family's latest."""
        key = f"{family}-{tree}"
        if not (folder := self._cache.get(key)):
            if key not in self._compiling:
                self._compiling[key] = asyncio.create_task(self._compile(key, family.partition("-")[0], view))
            folder = next((self._cache.get(other.name) for other in self._cache.recent(family)), None)
        return View((Mount(folder / "files", WORKSPACE, "layer"),)) if folder else View()

    async def aclose(self) -> None:
        for task in self._compiling.values():
            task.cancel()
        await asyncio.gather(*self._compiling.values(), return_exceptions=True)
        await self._executor.aclose()

    async def _compile(self, key: str, environment: str, view: View) -> None:
        try:
            with holding():
                async with self._cache.building(key) as draft:
                    (draft / "files").mkdir()
                    latest = filter(use, self._cache.recent(environment)[:1])
                    earlier = [Mount(folder / "files", _OLD) for folder in latest]
                    view += View((Mount(draft / "files", _NEW, "write"), *earlier))
                    # Whatever came of it is kept, so a Python that cannot do this is asked only once.
                    await self._executor.run(Plan(view, _SCRIPT, _TIMEOUT_S))
                    for mount in earlier:
                        await asyncio.to_thread(_share_equal_files, draft / "files", mount.source)
        except Exception:
            logging.getLogger(__name__).warning("Byte-code for %s was not compiled", key, exc_info=True)
        else:
            del self._compiling[key]


def _share_equal_files(new: Path, old: Path) -> None:
    """The sandbox can only copy what has not changed. As links, those files take their room once."""
    # The walk follows no link, so these files are really inside `old`.
    earlier = {it.path.removeprefix(str(old)): it.path for it in folders.walk(old) if it.is_file(follow_symlinks=False)}
    for entry in folders.walk(new):
        twin = earlier.get(entry.path.removeprefix(str(new)))
        with suppress(OSError):
            if twin and entry.is_file(follow_symlinks=False) and filecmp.cmp(entry.path, twin, shallow=False):
                os.unlink(entry.path)
                os.link(twin, entry.path)
