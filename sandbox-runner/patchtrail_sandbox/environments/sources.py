"""A workspace's files on this host, for the steps that work in a real copy of them."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from patchtrail_contracts.workspace import EXECUTABLE, SYMLINK, Workspace
from patchtrail_sandbox import folders
from patchtrail_sandbox.environments.dependency_files import changes_dependencies, dependency_files
from patchtrail_workspace.objects import File
from patchtrail_workspace.trees import Trees


class Sources(NamedTuple):
    base: Path
    #: What the workspace has in place of the snapshot's files; None is no file.
    changed: Mapping[str, File | None]
    #: For each path, a value that differs whenever its content or mode does.
    versions: Mapping[str, str]

    def versions_of(self, paths: Iterable[str]) -> list[tuple[str, str]]:
        return [(path, self.versions[path]) for path in sorted(paths) if path in self.versions]

    def copy_to(self, target: Path, layers: Iterable[Path], without: Collection[str] = ()) -> None:
        """Fill an empty folder with the changed files, and then with what it lacks of each layer. It blocks."""
        for path, file in self.changed.items():
            if file and folders.is_direct(target, path):
                (target / path).parent.mkdir(parents=True, exist_ok=True)
                if file.mode == SYMLINK:
                    (target / path).symlink_to(file.content.decode(errors="surrogateescape"))
                else:
                    (target / path).write_bytes(file.content)
                    (target / path).chmod(0o755 if file.mode == EXECUTABLE else 0o644)
        deleted = (path for path, file in self.changed.items() if not file)
        left_out = {target / path for path in (*deleted, *without)}
        for layer in layers:
            folders.fill(target, layer, left_out)


async def sources_of(trees: Trees, workspace: Workspace) -> Sources:
    entries = await trees.entries(workspace.tree)
    versions = {path: entry.mode + entry.object_id for path, entry in entries.items()}
    for change in workspace.changes:
        if change.after:
            versions[change.path] = change.after.mode + change.after.content.blob
        else:
            versions.pop(change.path, None)
    changed = {change.path: await trees.file(change.after) for change in workspace.changes}
    return Sources(await trees.folder(workspace.tree), changed, versions)


async def has_other_dependencies(trees: Trees, workspace: Workspace) -> bool:
    """Whether a workspace depends on something else than its snapshot does."""
    for change in workspace.only(dependency_files(workspace.paths)).changes:
        before, after = [await trees.file(version) for version in (change.before, change.after)]
        if changes_dependencies(change.path, before.content if before else None, after.content if after else None):
            return True
    return False
