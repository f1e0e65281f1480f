"""Resolves a workspace's lock files again, each with its project's own tool."""

import asyncio
import glob
import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from patchtrail_contracts.events import Prepared
from patchtrail_contracts.sandbox import WORKSPACE, Command, Recipe
from patchtrail_contracts.workspace import FileChange, Workspace
from patchtrail_runtime.job import Job
from patchtrail_testing.project_files import ProjectFiles, joined
from patchtrail_testing.recipes import ECOSYSTEMS, Ecosystem
from patchtrail_workspace.objects import File

_TIMEOUT_S = 600


class Relocked(NamedTuple):
    #: What the tools did to lock files, as changes to the workspace that was given.
    changes: tuple[FileChange, ...]
    output: str
    ok: bool


async def relock(job: Job, step: str, workspace: Workspace, packages: Sequence[str] = ()) -> Relocked:
    """For each project whose manifest the workspace changes, or else for those at the root.

    Other versions stay as they are, but for `packages`, which move to the newest that the manifests allow.
    """
    if any(not name or name.startswith("-") for name in packages):
        return Relocked((), "Name packages only, with no options.", False)
    entries = await job.trees.entries(workspace.tree)
    plain = {path for path, entry in entries.items() if entry.mode.startswith("100")}
    files = ProjectFiles(await job.trees.folder(workspace.tree), plain)
    if not (projects := await asyncio.to_thread(_locked_projects, files, workspace.paths)):
        return Relocked((), "The project has no lock file that a known tool writes; edit its manifest alone.", False)
    commands = await asyncio.to_thread(lambda: [project.in_folder(project.relock(packages)) for project in projects])
    locks = [joined(project.folder, name) for project in projects for name in project.lock_files]
    setup = await job.ledger.load(job.run.result(Prepared).setup)
    collect = tuple(f"{WORKSPACE}/{glob.escape(path)}" for path in locks)
    environment = setup.environment.following(Recipe()).replace(checkout=None)
    script = " && ".join(commands)
    outcome = await job.execute(step, Command(workspace, environment, script, _TIMEOUT_S, collect=collect, online=True))
    output = f"$ {script}\n{outcome.output}"
    if outcome.exit_status:
        return Relocked((), output, False)
    written = {path.removeprefix(f"{WORKSPACE}/"): File(content) for path, content in outcome.files.items()}
    return Relocked(await job.trees.changes(workspace, written), output, True)


def _locked_projects(files: ProjectFiles, changed: Sequence[str]) -> list[Ecosystem]:
    def locked(places: list[tuple[type[Ecosystem], str]]) -> list[Ecosystem]:
        roots = dict.fromkeys((kind, kind.root_of(files, folder)) for kind, folder in places)
        return [project for kind, root in roots if root and (project := kind(files, root)).lock_file]

    names = [posixpath.split(path) for path in changed]
    edited = [(kind, folder or ".") for folder, name in names for kind in ECOSYSTEMS if name in kind.manifests]
    return locked(edited) or locked([(kind, ".") for kind in ECOSYSTEMS])
