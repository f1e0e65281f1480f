"""From a command to its outcome: the workspace, the environment, and a turn in the sandbox."""

import asyncio
import io
import os
import tarfile
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from cachetools import TTLCache

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.sandbox import SCRATCH, WORKSPACE, Command, Environment, Outcome
from patchtrail_contracts.workspace import EXECUTABLE, SYMLINK
from patchtrail_sandbox.backends import operator_mounts
from patchtrail_sandbox.environments import build_outputs, host_mounts
from patchtrail_sandbox.environments.bytecode import Bytecode, family_of
from patchtrail_sandbox.environments.compiler_caches import Build, CompilerCaches, builds_of
from patchtrail_sandbox.environments.setup import Setups, network_settings
from patchtrail_sandbox.executor import Executor
from patchtrail_sandbox.plan import Backend, Mount, Plan, View
from patchtrail_sandbox.policy import Policy
from patchtrail_workspace.objects import File
from patchtrail_workspace.trees import Trees

# Long enough to serve a burst of commands, and short enough to notice what a user installs before resuming.
_SETUP_TTL_S = 5


class _SnapshotSetup(NamedTuple):
    """What all the commands on one snapshot share."""

    view: View
    #: A name for the environment, if byte-code is worth keeping for it.
    python: str | None
    builds: list[Build]
    #: The build products in view, and those that would hide a module of the snapshot.
    products: list[str]
    hidden: list[str]


class Runner:
    def __init__(self, backend: Backend, policy: Policy, trees: Trees, cache: Path) -> None:
        self.backend, self._policy, self._trees = backend, policy, trees
        self._executor = Executor(backend, policy.commands)
        self._setups = Setups(self._executor, policy, cache / "environments")
        self._bytecode = Bytecode(backend, cache / "bytecode")
        self._builds = CompilerCaches(backend, cache / "builds")
        self._products = build_outputs.BuildOutputs(cache / "products")
        self._snapshot_setups: TTLCache[tuple[str, Environment], _SnapshotSetup] = TTLCache(64, _SETUP_TTL_S)
        # Commands come in bursts, and one look at a large checkout serves them all.
        self._setup_locks: WeakValueDictionary[tuple[str, Environment], asyncio.Lock] = WeakValueDictionary()

    async def aclose(self) -> None:
        await self._bytecode.aclose()
        await self._builds.aclose()
        await self._executor.aclose()

    async def run(self, command: Command) -> Outcome:
        _check(command)
        tree, changes = command.workspace.tree, command.workspace.changes
        async with self._setup_locks.setdefault((tree, command.environment), asyncio.Lock()):
            if not (setup := self._snapshot_setups.get((tree, command.environment))):
                setup = self._snapshot_setups[tree, command.environment] = await self._set_up_snapshot(
                    tree, command.environment
                )
        view = setup.view
        if setup.python:
            view = self._bytecode.layer(setup.python, tree, view) + view
        for build in setup.builds:
            view += await self._builds.layer(build, setup.view, command.script)
        if self._policy.network:
            view += network_settings(self._policy.replace(setup_variables=()))
        else:
            view += View(variables={"CARGO_NET_OFFLINE": "true"})
        files = {f"{SCRATCH}/{name}": File(content) for name, content in command.files.items()}
        for change in changes:
            if file := await self._trees.file(change.after):
                files[f"{WORKSPACE}/{change.path}"] = file
        changed = set(command.workspace.paths)
        shadowing = build_outputs.shadowing(setup.products, changed)
        outdated = [path for path in build_outputs.outdated(setup.products, changed) if path not in shadowing]
        deleted = (*(change.path for change in changes if not change.after), *setup.hidden, *shadowing, *outdated)
        archive = await asyncio.to_thread(_archive, files) if files else b""
        script = build_outputs.requiring_rebuild(command.script, outdated)
        plan = Plan(view, script, command.timeout_s, deleted, archive, command.collect, self._policy.network)
        outcome = await self._executor.run(plan)
        refusals = (refusal for refusal in map(build_outputs.refusal, outdated) if refusal in outcome.output)
        return outcome.replace(refused=next(refusals, outcome.refused))

    async def _set_up_snapshot(self, tree: str, environment: Environment) -> _SnapshotSetup:
        base, entries = await self._trees.folder(tree), await self._trees.entries(tree)
        view, made = operator_mounts(self._policy), list[str]()
        if self.backend.runs_host_programs:
            search_path = environment.search_path or os.environ.get("PATH", "")
            view += await asyncio.to_thread(
                host_mounts.from_host,
                base,
                entries,
                environment.checkout,
                search_path,
                dependencies=not environment.setup,
            )
        origin = [self.backend.name, self._policy.image, environment.checkout, view.path]
        if environment.setup:
            built = await self._setups.built(environment.setup, base, entries, view, origin)
            view = await asyncio.to_thread(host_mounts.from_setup, built, base, entries) + view
            made = await asyncio.to_thread(build_outputs.found, built / "workspace", entries)
            origin.append(built.name)
        elif environment.checkout and self.backend.runs_host_programs:
            layer, made = await self._products.from_checkout(Path(environment.checkout), base, entries)
            view += layer
        view += View((Mount(base, WORKSPACE, "layer"),))
        # A build script can write to what is kept, so snapshots share that only if they are of one checkout.
        builds = await asyncio.to_thread(list, builds_of(entries, [origin, environment.checkout or tree]))
        hidden = build_outputs.shadowing(made, entries)
        kept = [path for path in made if path not in hidden]
        return _SnapshotSetup(view, family_of(origin, entries), builds, kept, hidden)


def _check(command: Command) -> None:
    for name in (*command.files, *command.workspace.paths):
        if {"", ".", ".."} & set(name.split("/")) or "\0" in name:
            raise BadInput(f"{name!r} cannot be a file in the sandbox; give a plain relative path.")
    for pattern in command.collect:
        if not pattern.startswith((f"{WORKSPACE}/", f"{SCRATCH}/")):
            raise BadInput(f"{pattern!r} cannot be collected; give a pattern under {WORKSPACE} or {SCRATCH}.")


def _archive(files: Mapping[str, File]) -> bytes:
    """Unpacked inside the sandbox, where no path or link can lead to the host."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for path, file in files.items():
            member = tarfile.TarInfo(path.removeprefix("/"))
            if file.mode == SYMLINK:
                member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(file.content)
            else:
                member.size, member.mode = len(file.content), 0o755 if file.mode == EXECUTABLE else 0o644
            archive.addfile(member, io.BytesIO(file.content))
    return buffer.getvalue()
