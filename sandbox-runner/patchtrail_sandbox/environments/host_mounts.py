"""All that a snapshot's commands are shown of the host. Every function blocks."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path, PurePath

from patchtrail_contracts.sandbox import WORKSPACE
from patchtrail_sandbox.environments import installed_project, toolchain
from patchtrail_sandbox.folders import is_direct, is_under
from patchtrail_sandbox.plan import HOME, WRITABLE, Mount, View
from patchtrail_sandbox.system_mounts import PROGRAMS, is_system


def from_host(
    base: Path, paths: Collection[str], checkout: str | None, search_path: str, *, dependencies: bool
) -> View:
    """The toolchain and, if asked for, the user's dependencies. `paths` are the files of the snapshot `base`."""
    root = Path(checkout) if checkout else None
    folders = toolchain.folders_on(search_path)
    hosts = [folder for folder in folders if not (root and _is_committed(folder.parent, root, base))]
    view = View(path=tuple(map(str, folders))) + toolchain.toolchain(hosts)
    prefixes = [folder.parent for folder in hosts if folder.name == "bin"]
    if dependencies:
        installed = _dependencies(root, base, paths) if root else View()
        for mount in installed.mounts:
            if mount.access == "read":
                prefixes.append(mount.source)
                # Its scripts name the interpreter by the path at which the environment was made.
                installed += toolchain.linked_from(mount.source / "bin") + toolchain.read_only_view(
                    [mount.source.resolve()]
                )
        view = installed + view + toolchain.package_caches(map(os.path.basename, paths))
        view += installed_project.redirected(prefixes, base, _folders_with(installed_project.MANIFESTS, paths))
    if root:
        view += View(aliases={str(root): WORKSPACE, str(root.resolve()): WORKSPACE})
    view = _settled(view, base)
    if dependencies:
        return view
    return view.replace(mounts=tuple(mount for mount in view.mounts if not is_under(mount.target, WORKSPACE)))


def from_setup(built: Path, base: Path, paths: Collection[str]) -> View:
    """A setup command made these folders, so nothing in them may name a folder of the host."""
    installed = _dependencies(built / "workspace", base, paths)
    mounts = tuple(mount for mount in installed.mounts if not mount.source.is_symlink())
    prefixes = [*(mount.source for mount in mounts), built / "home/.local"]
    variables = installed_project.redirected(
        prefixes, base, _folders_with(installed_project.MANIFESTS, paths)
    ).variables
    layers = Mount(built / "workspace", WORKSPACE, "layer"), Mount(built / "home", HOME, "layer")
    return View(layers + mounts, (*installed.path, f"{HOME}/.local/bin"), installed.variables | variables)


def _dependencies(root: Path, base: Path, paths: Collection[str]) -> View:
    def present(manifests: Iterable[str], *names: str) -> Iterator[str]:
        for folder in _folders_with(manifests, paths):
            for path in (str(PurePath(folder, name)) for name in names):
                # A committed one is the repository's word, and could be a link to anywhere.
                if (root / path).is_dir() and is_direct(root, folder) and _is_free(base, path):
                    yield path

    pythons = present((*installed_project.MANIFESTS, "requirements.txt"), ".venv", "venv")
    environments = [
        path for path in pythons if (root / path / "pyvenv.cfg").exists() or (root / path / "conda-meta").exists()
    ]
    modules = list(present(["package.json"], "node_modules"))
    return View(
        (
            *(Mount(root / path, f"{WORKSPACE}/{path}") for path in environments),
            # Test runners keep their caches in here.
            *(Mount(root / path, f"{WORKSPACE}/{path}", "cache") for path in modules),
        ),
        (*(f"{WORKSPACE}/{path}/bin" for path in environments), *(f"{WORKSPACE}/{path}/.bin" for path in modules)),
        # For `uv run` and `poetry run`, which would otherwise make or change an environment.
        {"VIRTUAL_ENV": f"{WORKSPACE}/{environments[0]}", "UV_NO_SYNC": "1"} if environments else {},
    )


def _folders_with(names: Iterable[str], paths: Collection[str]) -> list[str]:
    """The root, and then the folders that have such a file, nearest first."""
    endings = tuple(f"/{name}" for name in names)
    folders = {os.path.dirname(path) for path in paths if path.endswith(endings)}
    return [".", *sorted(folders, key=lambda folder: (folder.count("/"), folder))]


def _is_free(base: Path, path: str) -> bool:
    return is_direct(base, path) and not os.path.lexists(base / path)


def _is_committed(folder: Path, root: Path, base: Path) -> bool:
    return folder.is_relative_to(root) and not _is_free(base, str(folder.relative_to(root)))


def _settled(view: View, base: Path) -> View:
    """Without what overlaps: a mount under an alias moves into the workspace, and one inside another is dropped."""
    aliases: dict[str, str] = {}
    for alias, folder in sorted(view.aliases.items()):
        hides = any(is_under(needed, alias) for needed in (*WRITABLE, *PROGRAMS))
        if os.path.isabs(alias) and not (hides or is_system(Path(alias)) or any(is_under(alias, a) for a in aliases)):
            aliases[alias] = folder

    def moved(path: str) -> str:
        return next((to + path.removeprefix(alias) for alias, to in aliases.items() if is_under(path, alias)), path)

    mounts: list[Mount] = []
    for mount in sorted((mount.replace(target=moved(mount.target)) for mount in view.mounts), key=lambda m: m.target):
        hides_snapshot = is_under(mount.target, WORKSPACE) and not _is_free(
            base, os.path.relpath(mount.target, WORKSPACE)
        )
        if not hides_snapshot and not any(is_under(mount.target, outer.target) for outer in mounts):
            mounts.append(mount)
    aliases = {alias: to for alias, to in aliases.items() if not any(is_under(alias, mount.target) for mount in mounts)}
    return View(tuple(mounts), tuple(dict.fromkeys(map(moved, view.path))), view.variables, aliases)
