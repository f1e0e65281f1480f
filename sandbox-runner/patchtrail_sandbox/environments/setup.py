"""Environments that a project's setup command builds: once, with a network, and without the host's secrets."""

import asyncio
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.redaction import redact
from patchtrail_contracts.sandbox import WORKSPACE
from patchtrail_sandbox import folders
from patchtrail_sandbox.directory_cache import DirectoryCache, key_of
from patchtrail_sandbox.executor import Executor
from patchtrail_sandbox.plan import HOME, RUN, TOOL_CACHES, Mount, Plan, View
from patchtrail_sandbox.policy import Policy
from patchtrail_workspace.objects import TreeEntry

_LOCK_FILE = re.compile(
    r"(\.lockb?|[.-]lock\.(json|yaml)|\.lockfile|\.gradle(\.kts)?|(requirements|constraints)[^/]*(/[^/]+)?\.(txt|in))$"
    r"|(^|/)(pyproject\.toml|pylock[^/]*\.toml|setup\.(py|cfg)|Pipfile|environment\.ya?ml|package\.json|Gemfile"
    r"|npm-shrinkwrap\.json|go\.(mod|sum|work)|Cargo\.toml|pom\.xml|\.python-version|\.nvmrc|\.tool-versions)$"
)
_ADDRESSES = re.compile(
    r"(https?|all|no)_proxy|pip_((extra_)?index_url|trusted_host|find_links)|uv_(default_index|(extra_)?index(_url)?)"
    r"|npm_config_registry|yarn_(npm_)?registry(_server)?|corepack_npm_registry|go(proxy|sumdb|nosumdb|private)",
    re.IGNORECASE,
)
_CERTIFICATES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT"),
    *("NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO"),
)
_LOG_TAIL = 1200
# setuptools-scm and its kin refuse to build outside a repository.
_EMPTY_HISTORY = (
    "{ git init -q && git -c user.name=sandbox -c user.email=sandbox@localhost commit -q --allow-empty -m Base; }"
    " >/dev/null 2>&1"
)


def network_settings(policy: Policy, host: Mapping[str, str] = os.environ) -> View:
    """How this host reaches package indexes. A password in an address passes only if the operator names it."""
    variables = {name: re.sub(r"[^\s/,]*@", "", value) for name, value in host.items() if _ADDRESSES.fullmatch(name)}
    variables |= {name: host[name] for name in policy.setup_variables if name in host}
    mounts = []
    for name in (*_CERTIFICATES, "PIP_FIND_LINKS"):
        if os.path.isabs(path := host.get(name, "")) and os.path.exists(path):
            # Not at the host's own path, where an image has its own files or none.
            variables[name] = f"{RUN}/network/{name}"
            mounts.append(Mount(Path(path).resolve(), variables[name]))
    return View(tuple(mounts), variables=variables)


class Setups:
    def __init__(self, executor: Executor, policy: Policy, folder: Path) -> None:
        self._executor, self._policy, self._cache = executor, policy, DirectoryCache(folder)
        self._building: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def built(
        self, script: str, base: Path, entries: Mapping[str, TreeEntry], tools: View, origin: object
    ) -> Path:
        """A folder with what `script` added to the `workspace` and the `home`. `origin` tells toolchains apart."""
        key = key_of(script, origin, await asyncio.to_thread(_inputs, script, entries))
        async with self._building.setdefault(key, asyncio.Lock()):
            while not (built := self._cache.get(key)):
                async with self._cache.building(key) as draft:
                    await self._build(script, base, tools, draft)
        return built

    async def _build(self, script: str, base: Path, tools: View, draft: Path) -> None:
        workspace, home = draft / "workspace", draft / "home"
        workspace.mkdir()
        home.mkdir()
        await asyncio.to_thread(folders.fill, workspace, base)
        own = View(
            (Mount(workspace, WORKSPACE, "write"), Mount(home, HOME, "write")),
            (f"{WORKSPACE}/.venv/bin", f"{WORKSPACE}/node_modules/.bin", f"{HOME}/.local/bin"),
            # Download caches would be kept for nothing.
            {"PIP_NO_CACHE_DIR": "1", "UV_NO_CACHE": "1", "npm_config_cache": "/tmp/npm"},
        )
        view = own + tools + network_settings(self._policy)
        plan = Plan(view, f"{_EMPTY_HISTORY}\n{script}", self._policy.setup_timeout_s, network=True)
        outcome = await self._executor.run(plan)
        if outcome.exit_status:
            how = f"passed its limit on {outcome.limit}" if outcome.limit else f"exited with {outcome.exit_status}"
            log = redact(outcome.output, [os.environ.get(name, "") for name in self._policy.setup_variables])
            raise BadInput(f"The setup command {how}; mend it so that it works in a fresh checkout:\n{_tail(log)}")
        await asyncio.to_thread(_remove_snapshot, workspace, base)
        await asyncio.to_thread(_make_tool_caches, workspace, base)


def lock_files(entries: Mapping[str, TreeEntry]) -> list[tuple[str, TreeEntry]]:
    return sorted((path, entry) for path, entry in entries.items() if _LOCK_FILE.search(path))


def _inputs(script: str, entries: Mapping[str, TreeEntry]) -> list[tuple[str, TreeEntry]]:
    """The lock files and manifests, and any file that the command names."""
    named = {word.removeprefix("./") for word in re.findall(r"[\w./@+-]+", script)}
    if "make" in named:
        named.add("Makefile")
    return lock_files(entries) + [(path, entries[path]) for path in sorted(named) if path in entries]


def _tail(log: str) -> str:
    """Counted in bytes, as it travels in a gRPC header."""
    return log.encode()[-_LOG_TAIL:].decode(errors="ignore").strip()


def _make_tool_caches(workspace: Path, base: Path) -> None:
    for manifest in (entry for entry in folders.walk(base) if entry.name == "package.json"):
        modules = Path(manifest.path).relative_to(base).with_name("node_modules")
        for name in TOOL_CACHES if folders.is_direct(workspace, str(modules)) else ():
            with suppress(OSError):
                (workspace / modules / name).mkdir()


def _remove_snapshot(workspace: Path, base: Path) -> None:
    """Later snapshots share this environment, and must not find this one's files in it."""
    if folders.is_direct(workspace, ".git"):
        folders.remove(workspace / ".git")
    for entry in reversed(list(folders.walk(base))):
        path = os.path.relpath(entry.path, base)
        if folders.is_direct(workspace, os.path.dirname(path)):
            with suppress(OSError):
                if not entry.is_dir(follow_symlinks=False):
                    (workspace / path).unlink()
                elif folders.is_direct(workspace, f"{path}/__pycache__"):
                    folders.remove(workspace / path / "__pycache__")
                    (workspace / path).rmdir()
