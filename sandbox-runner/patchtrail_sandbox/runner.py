"""From a command to its outcome: the workspace, the environment, and a turn in the sandbox."""

import asyncio
import io
import os
import tarfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from weakref import WeakValueDictionary

from cachetools import TTLCache

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.sandbox import SCRATCH, TEMPORARY, WORKSPACE, Command, Environment, Outcome
from patchtrail_contracts.workspace import EXECUTABLE, SYMLINK, Workspace
from patchtrail_sandbox.backends import operator_mounts
from patchtrail_sandbox.directory_cache import use_mounted
from patchtrail_sandbox.environments import build_outputs, host_mounts
from patchtrail_sandbox.environments.build import Builds, date_products
from patchtrail_sandbox.environments.bytecode import Bytecode, family_of
from patchtrail_sandbox.environments.compiler_caches import Build, CompilerCaches, builds_of
from patchtrail_sandbox.environments.setup import Setups
from patchtrail_sandbox.environments.sources import has_other_dependencies, sources_of
from patchtrail_sandbox.environments.step_failure import StepFailed
from patchtrail_sandbox.environments.working_copies import WorkingCopies
from patchtrail_sandbox.executor import Executor
from patchtrail_sandbox.masking import spellings_of
from patchtrail_sandbox.plan import Backend, Mount, Plan, Tracked, View
from patchtrail_sandbox.policy import Policy
from patchtrail_workspace.objects import File
from patchtrail_workspace.trees import Trees

# Long enough to serve a burst of commands, and short enough to notice what a user installs before resuming.
_SETUP_TTL_S = 5
# Left to themselves, these tools would try to update what is installed.
_OFFLINE = {"CARGO_NET_OFFLINE": "true", "pnpm_config_verify_deps_before_run": "false"}


class _SnapshotSetup(NamedTuple):
    """What all the commands on one snapshot share."""

    view: View
    #: A name for the environment, if byte-code is worth keeping for it.
    python: str | None
    compiled: list[Build]
    #: The build products in view, and those that would hide a module of the snapshot.
    products: list[str]
    hidden: list[str]
    #: Tells toolchains, dependencies and owners apart.
    origin: object


class Runner:
    def __init__(self, backend: Backend, policy: Policy, trees: Trees, cache: Path) -> None:
        self.backend, self._policy, self._trees = backend, policy, trees
        self._executor = Executor(backend, policy.commands)
        self._setups = Setups(self._executor, policy, cache / "environments")
        self._bytecode = Bytecode(backend, cache / "bytecode")
        self._compiled = CompilerCaches(backend, cache / "builds")
        self._builds = Builds(self._executor, policy, cache / "built")
        self._working_copies = WorkingCopies(trees, cache)
        self._products = build_outputs.BuildOutputs(cache / "products")
        self._snapshot_setups: TTLCache[tuple[Workspace, Environment], _SnapshotSetup] = TTLCache(64, _SETUP_TTL_S)
        # Commands come in bursts, and one look at a large checkout serves them all.
        self._setup_locks: WeakValueDictionary[tuple[Workspace, Environment], asyncio.Lock] = WeakValueDictionary()

    async def aclose(self) -> None:
        await self._bytecode.aclose()
        await self._compiled.aclose()
        await self._executor.aclose()

    async def run(self, command: Command) -> Outcome:
        _check(command)
        workspace = command.workspace
        is_other = not command.online and await has_other_dependencies(self._trees, workspace)
        environment = await self._environment_for(command, is_other)
        try:
            setup = await self._set_up(workspace if is_other else workspace.base, environment)
            plan, outdated = await self._plan(command, environment, setup)
        except StepFailed as failure:
            if not workspace.changes:
                hidden = spellings_of(os.environ.get(name, "") for name in self._policy.setup_variables)
                raise failure.of_the_base(hidden) from None
            # The patch is to blame only if the base can be set up and built in the same way.
            await self.run(Command(workspace.base, environment, "true"))
            return failure.of_a_patch()
        if command.online:
            return self._setups.redacted(await self._executor.run(self._setups.online(plan)))
        outcome = await self._executor.run(plan)
        refusals = (refusal for refusal in map(build_outputs.refusal, outdated) if refusal in outcome.output)
        return outcome.replace(refused=next(refusals, outcome.refused))

    async def _environment_for(self, command: Command, has_other_dependencies: bool) -> Environment:
        """What is installed serves a workspace only until its changes make that out of date."""
        environment, workspace = command.environment, command.workspace
        if not (fresh := environment.on_change):
            return environment
        if not has_other_dependencies:
            products = (await self._set_up(workspace.base, environment)).products
            is_outdated = environment.needs_products and build_outputs.outdated(products, workspace.paths)
            if environment.build or not (fresh.build and is_outdated):
                return environment
        return environment.following(fresh)

    async def _plan(self, command: Command, environment: Environment, setup: _SnapshotSetup) -> tuple[Plan, list[str]]:
        """Also gives the outdated products that the script has to make again."""
        workspace, view = command.workspace, setup.view
        if not (self._policy.network or command.online):
            view += View(variables=_OFFLINE)
        changed = {change.path: await self._trees.file(change.after) for change in workspace.changes}
        shadowing = build_outputs.shadowing(setup.products, changed)
        outdated = [path for path in build_outputs.outdated(setup.products, changed) if path not in shadowing]
        deleted = [*(path for path, file in changed.items() if not file), *setup.hidden, *shadowing]
        products: list[Path] = []
        if not environment.needs_products:
            deleted, outdated = [*deleted, *outdated], []
        elif environment.build:
            sources = await sources_of(self._trees, workspace)
            layer, built = await self._builds.built(environment.build, sources, view, outdated, setup.origin)
            view += layer
            products = [folder / path for folder in layer.layers(WORKSPACE) for path in built.made]
            deleted = [path for path in (*deleted, *built.removed) if path not in built.made]
            outdated = [path for path in outdated if path not in built.made]
            changed = {path: file for path, file in changed.items() if path not in built.made and path not in deleted}
        if setup.python:
            view = self._bytecode.layer(setup.python, workspace.tree, setup.view) + view
        for build in () if command.online else setup.compiled:
            view += await self._compiled.layer(build, setup.view, command.script)
        files = {f"{SCRATCH}/{name}": File(content) for name, content in command.files.items()}
        files |= {f"{WORKSPACE}/{path}": file for path, file in changed.items() if file}
        if tracking := command.tracking:
            files |= {f"{TEMPORARY}/{name}": File(it.content, it.mode) for name, it in tracking.temporary.items()}
        archive = await asyncio.to_thread(_archive, files) if files else b""
        if products:
            await asyncio.to_thread(date_products, products)
        script = build_outputs.requiring_rebuild(command.script, outdated)
        gone = (*deleted, *outdated)
        plan = Plan(view, script, command.timeout_s, gone, archive, command.collect, self._policy.network)
        if tracking:
            given = dict.fromkeys(f"{WORKSPACE}/{path}" for path in gone) | files
            plan = plan.replace(tracked=Tracked(setup.view.layers(WORKSPACE)[-1], given, tracking.ignored))
        return plan, outdated

    async def _set_up(self, workspace: Workspace, environment: Environment) -> _SnapshotSetup:
        """`workspace` is a snapshot, or has changes to its dependencies."""
        # Commands that differ only in these share a setup.
        environment = environment.replace(on_change=None, needs_products=True)
        async with self._setup_locks.setdefault((workspace, environment), asyncio.Lock()):
            if not (setup := self._snapshot_setups.get((workspace, environment))):
                setup = await self._set_up_snapshot(workspace, environment)
                self._snapshot_setups[workspace, environment] = setup
        use_mounted(setup.view)
        return setup

    async def _set_up_snapshot(self, workspace: Workspace, environment: Environment) -> _SnapshotSetup:
        base, git_objects = await self._working_copies.of(workspace.tree, environment.origin, environment.checkout)
        sources = (await sources_of(self._trees, workspace))._replace(base=base)
        tree, entries = workspace.tree, sources.versions
        view, made = operator_mounts(self._policy) + git_objects, list[str]()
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
            built = await self._setups.built(environment, sources, view, origin)
            view = await asyncio.to_thread(host_mounts.from_setup, built, base, entries) + view
            made = await asyncio.to_thread(build_outputs.found, built / "workspace", entries)
            origin.append(built.name)
        elif environment.checkout and self.backend.runs_host_programs:
            layer, made = await self._products.from_checkout(Path(environment.checkout), base, entries)
            view += layer
        view += View((Mount(base, WORKSPACE, "layer"),))
        # A build script can write to what is kept, so snapshots share that only if they are of one checkout.
        owner = [origin, environment.checkout or tree]
        # These are made of the snapshot alone, which need not suit other dependencies.
        compiled = [] if workspace.changes else await asyncio.to_thread(list, builds_of(entries, owner))
        python = None if workspace.changes else family_of(origin, entries)
        hidden = build_outputs.shadowing(made, entries)
        kept = [path for path in made if path not in hidden]
        return _SnapshotSetup(view, python, compiled, kept, hidden, owner)


def _check(command: Command) -> None:
    temporary = command.tracking.temporary if command.tracking else {}
    for name in (*command.files, *temporary, *command.workspace.paths):
        if {"", ".", ".."} & set(name.split("/")) or "\0" in name:
            raise BadInput(f"{name!r} cannot be a file in the sandbox; give a plain relative path.")
    for pattern in command.collect:
        if not pattern.startswith((f"{WORKSPACE}/", f"{SCRATCH}/")):
            raise BadInput(f"{pattern!r} cannot be collected; give a pattern under {WORKSPACE} or {SCRATCH}.")


def _archive(files: Mapping[str, File]) -> bytes:
    """Unpacked inside the sandbox, where no path or link can lead to the host."""
    buffer, now = io.BytesIO(), time.time()
    with tarfile.open(fileobj=buffer, mode="w", format=tarfile.PAX_FORMAT) as archive:
        for path, file in files.items():
            member = tarfile.TarInfo(path.removeprefix("/"))
            member.mtime = now
            if file.mode == SYMLINK:
                member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(file.content)
            else:
                member.size, member.mode = len(file.content), 0o755 if file.mode == EXECUTABLE else 0o644
            archive.addfile(member, io.BytesIO(file.content))
    return buffer.getvalue()
