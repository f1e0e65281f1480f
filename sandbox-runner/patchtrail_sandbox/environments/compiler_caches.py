"""What Go and Cargo compile for a project, built once in a sandbox of its own and laid under later commands."""

import asyncio
import logging
import os
import re
import shlex
import time
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from patchtrail_contracts.sandbox import WORKSPACE
from patchtrail_sandbox.directory_cache import DirectoryCache, key_of
from patchtrail_sandbox.environments.dependency_files import dependency_files
from patchtrail_sandbox.executor import Executor
from patchtrail_sandbox.folders import is_under, remove
from patchtrail_sandbox.plan import HOME, Backend, Mount, Plan, View

_TIMEOUT_S = 1800
# A build that fails sooner, as for want of a download, is tried again by the next command.
_WORTH_KEEPING_S = 10
# Lock files do not show an upgraded compiler, for which the old build is of no use.
_RENEWED_S = 7 * 24 * 3600
_FIXTURE = re.compile(r"(^|/)(tests?|testdata|fixtures|examples|vendor|third_party)/")


class Compiler(NamedTuple):
    program: str
    manifest: str
    #: Compiles the tests of the current folder, and runs none.
    script: str
    #: The build is kept at `cache` under this folder of the sandbox; {} stands for the manifest's folder.
    root: str
    cache: str


COMPILERS = (
    # Go's cache is keyed by content.
    Compiler("go", "go.mod", "go test -count=1 -exec true ./...", HOME, ".cache/go-build"),
    # Cargo trusts a build that is newer than its sources. Dated back, only that of downloaded crates is trusted.
    Compiler(
        "cargo",
        "Cargo.toml",
        "cargo test --offline --no-run; status=$?; find target -exec touch -ht 200001010000 {} +; exit $status",
        WORKSPACE,
        "{}/target",
    ),
)


class Build(NamedTuple):
    compiler: Compiler
    folder: str
    key: str

    @property
    def cache(self) -> str:
        return os.path.normpath(self.compiler.cache.format(self.folder))


def builds_of(entries: Mapping[str, str], origin: object) -> Iterator[Build]:
    """One for each outermost project of a snapshot. `origin` tells toolchains and owners apart. It blocks."""
    # Finding them is slow in a large tree, and most trees have nothing to compile.
    locks = cache(lambda: [(path, entries[path]) for path in dependency_files(entries)])
    for compiler in COMPILERS:
        ending = f"/{compiler.manifest}"
        manifests = (path for path in entries if path.endswith(ending) or path == compiler.manifest)
        folders = sorted((os.path.dirname(path) for path in manifests if not _FIXTURE.search(path)), key=len)
        taken: list[str] = []
        for folder in folders:
            if not any(is_under(f"/{folder}", f"/{outer}") for outer in taken):
                taken.append(folder)
                key = key_of(compiler, folder, origin, locks(), time.time() // _RENEWED_S)
                build = Build(compiler, folder or ".", key)
                if not any(is_under(path, build.cache) for path in entries):
                    yield build


class CompilerCaches:
    def __init__(self, backend: Backend, folder: Path) -> None:
        self._executor, self._cache = Executor(backend, 2), DirectoryCache(folder)
        self._building: dict[str, asyncio.Task[None]] = {}

    async def layer(self, build: Build, view: View, script: str) -> View:
        """A script that names the compiler starts the build. One that compiles waits for it, with its clock stopped."""
        is_nearby = build.folder == "." or build.folder in script
        if is_nearby and re.search(rf"\b{build.compiler.program} ", script) and not self._cache.get(build.key):
            if build.key not in self._building:
                self._building[build.key] = asyncio.create_task(self._build(build, view))
            if re.search(rf"\b{build.compiler.program} (test|build|run|vet)\b", script):
                await asyncio.shield(self._building[build.key])
        built = self._cache.get(build.key)
        return View((Mount(built / "files", build.compiler.root, "layer"),) if built else ())

    async def aclose(self) -> None:
        for task in self._building.values():
            task.cancel()
        await asyncio.gather(*self._building.values(), return_exceptions=True)
        await self._executor.aclose()

    async def _build(self, build: Build, view: View) -> None:
        try:
            async with self._cache.building(build.key) as draft:
                (cache := draft / "files" / build.cache).mkdir(parents=True)
                # As the top layer, it also makes sure that no link lies on the way to the mount point.
                way = Mount(draft / "files", build.compiler.root, "layer")
                view += View((way, Mount(cache, f"{way.target}/{build.cache}", "write")))
                script = f"cd {shlex.quote(f'./{build.folder}')} || exit\n{build.compiler.script}"
                outcome = await self._executor.run(Plan(view, script, _TIMEOUT_S))
                if outcome.limit:
                    # It may be half written, and not dated back. The empty entry keeps it from being tried again.
                    await asyncio.to_thread(remove, cache)
                elif outcome.exit_status and outcome.seconds < _WORTH_KEEPING_S:
                    raise ChildProcessError(outcome.output[-500:])
        except Exception as error:
            logging.getLogger(__name__).info("Nothing was built ahead by %s: %s", build.compiler.program, error)
        finally:
            del self._building[build.key]
