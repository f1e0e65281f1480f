"""Environments that a project's setup command builds: once, with a network, and without the host's secrets."""

import asyncio
import os
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from weakref import WeakValueDictionary

from cachetools import TTLCache

from patchtrail_contracts.redaction import redact
from patchtrail_contracts.sandbox import WORKSPACE, Environment, Outcome
from patchtrail_sandbox import folders
from patchtrail_sandbox.directory_cache import DirectoryCache, key_of
from patchtrail_sandbox.environments import build_outputs
from patchtrail_sandbox.environments.dependency_files import dependency_files
from patchtrail_sandbox.environments.installed_project import MANIFESTS
from patchtrail_sandbox.environments.sources import Sources
from patchtrail_sandbox.environments.step_failure import FAILURE_TTL_S, StepFailed
from patchtrail_sandbox.executor import Executor
from patchtrail_sandbox.plan import HOME, TOOL_CACHES, Mount, Plan, View
from patchtrail_sandbox.policy import Policy
from patchtrail_workspace.objects import SUBMODULE

_PROVIDE_TOOLS = Path(__file__).with_name("provide_tools.sh").read_text()
_TOOL = re.compile(r"(?<![\w./-])(python|uv|poetry|pdm|pnpm|yarn|bun)3? ")
_OWN_PROGRAMS = (f"{WORKSPACE}/.venv/bin", f"{WORKSPACE}/node_modules/.bin", f"{HOME}/.local/bin")
# Download caches would be kept for nothing.
_NO_CACHES = {
    "PIP_NO_CACHE_DIR": "1",
    "UV_CACHE_DIR": "/tmp/uv",
    "UV_LINK_MODE": "copy",
    "POETRY_CACHE_DIR": "/tmp/poetry",
    "PDM_CACHE_DIR": "/tmp/pdm",
    "npm_config_cache": "/tmp/npm",
    "BUN_INSTALL_CACHE_DIR": "/tmp/bun",
}
_DOWNLOAD_CACHES = (".cache/yarn", ".cache/pnpm", ".local/share/pnpm/store")


class Setups:
    def __init__(self, executor: Executor, policy: Policy, folder: Path) -> None:
        self._executor, self._policy, self._cache = executor, policy, DirectoryCache(folder)
        self._building: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        #: Only those of patches. One of the base is tried again at once, since a person may have mended its cause.
        self._failures: TTLCache[str, StepFailed] = TTLCache(16, FAILURE_TTL_S)

    async def built(self, environment: Environment, sources: Sources, tools: View, origin: object) -> Path:
        """A folder with what the setup added to the `workspace` and the `home`. `origin` tells toolchains apart."""
        script = environment.setup or ""
        key = key_of(script, origin, await asyncio.to_thread(_inputs, environment, sources))
        async with self._building.setdefault(key, asyncio.Lock()):
            while not (built := self._cache.get(key)):
                if earlier := self._failures.get(key):
                    raise earlier
                try:
                    async with self._cache.building(key) as draft:
                        await self._build(script, sources, tools, draft)
                except StepFailed as failure:
                    if sources.changed:
                        self._failures[key] = failure
                    raise
        return built

    def online(self, plan: Plan) -> Plan:
        """`plan` as a setup command runs: with the network, and with the package managers that it calls."""
        provide = (f"provide_{tool} || exit" for tool in dict.fromkeys(_TOOL.findall(plan.script)))
        script = "\n".join([_PROVIDE_TOOLS, *provide, plan.script])
        named = {name: os.environ[name] for name in self._policy.setup_variables if name in os.environ}
        view = View(path=_OWN_PROGRAMS, variables=_NO_CACHES) + plan.view + View(variables=named)
        return plan.replace(view=view, script=script, network=True)

    def redacted(self, outcome: Outcome) -> Outcome:
        secrets = [os.environ.get(name, "") for name in self._policy.setup_variables]
        return outcome.replace(output=redact(outcome.output, secrets))

    async def _build(self, script: str, sources: Sources, tools: View, draft: Path) -> None:
        workspace, home = draft / "workspace", draft / "home"
        workspace.mkdir()
        home.mkdir()
        await asyncio.to_thread(sources.copy_to, workspace, [sources.base])
        own = View((Mount(workspace, WORKSPACE, "write"), Mount(home, HOME, "write")))
        outcome = await self._executor.run(self.online(Plan(own + tools, script, self._policy.setup_timeout_s)))
        if outcome.exit_status:
            raise StepFailed("setup", self.redacted(outcome))
        await asyncio.to_thread(_remove_sources, workspace, sources.versions)
        await asyncio.to_thread(_make_tool_caches, workspace, sources.versions)
        await asyncio.to_thread(_remove_folders, home, _DOWNLOAD_CACHES)
        await asyncio.to_thread(_remove_folders, workspace, [".git", ".pnpm-store"])
        await asyncio.to_thread(_detach_submodules, workspace, sources.versions)


def _inputs(environment: Environment, sources: Sources) -> list[tuple[str, str]]:
    """The lock files, manifests and submodules, and any file that the command names."""
    paths = {word.removeprefix("./") for word in re.findall(r"[\w./@+-]+", environment.setup or "")}
    paths.update(path for path, version in sources.versions.items() if version.startswith(SUBMODULE))
    if "make" in paths:
        paths.add("Makefile")
    if not environment.build and not sources.versions.keys().isdisjoint(MANIFESTS):
        # Installing a Python project compiles it, and nothing else would do that again.
        paths.update(filter(build_outputs.is_source, sources.versions))
    return sources.versions_of(paths.union(dependency_files(sources.versions)))


def _make_tool_caches(workspace: Path, paths: Iterable[str]) -> None:
    for manifest in (Path(path) for path in paths if os.path.basename(path) == "package.json"):
        modules = manifest.with_name("node_modules")
        for name in TOOL_CACHES if folders.is_direct(workspace, str(modules)) else ():
            with suppress(OSError):
                (workspace / modules / name).mkdir()


def _remove_folders(root: Path, paths: Iterable[str]) -> None:
    for path in paths:
        if folders.is_direct(root, path):
            folders.remove(root / path)


def _detach_submodules(workspace: Path, versions: Mapping[str, str]) -> None:
    """Those that the command fetched point into the `.git` that is gone, which would stop `git status`."""
    submodules = (path for path, version in versions.items() if version.startswith(SUBMODULE))
    for folder in (workspace / path for path in submodules if folders.is_direct(workspace, path)):
        for entry in list(folders.walk(folder)) if folder.is_dir() else ():
            if entry.name == ".git" and entry.is_file(follow_symlinks=False):
                os.unlink(entry.path)


def _remove_sources(workspace: Path, paths: Collection[str]) -> None:
    """Later snapshots share this environment, and must not find this one's files in it."""
    for path in paths:
        if folders.is_direct(workspace, os.path.dirname(path)):
            with suppress(OSError):
                (workspace / path).unlink()
    parents = {str(parent) for path in paths for parent in PurePath(path).parents[:-1]}
    for parent in sorted(parents, reverse=True):
        if folders.is_direct(workspace, f"{parent}/__pycache__"):
            folders.remove(workspace / parent / "__pycache__")
            with suppress(OSError):
                (workspace / parent).rmdir()
