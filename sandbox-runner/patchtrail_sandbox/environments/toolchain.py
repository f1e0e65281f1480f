"""The tools on a PATH, as the few folders that they need. These often lie in a home, beside its credentials."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from patchtrail_sandbox.plan import HOME, RUN, Mount, View
from patchtrail_sandbox.system_mounts import is_system

_PROGRAM_FOLDERS = ("bin", "sbin", "shims", "condabin")
_LIBRARIES = ("bin", "lib", "lib64", "include")
# What marks the parent of a folder of programs as an installation, and the parts that it needs besides _LIBRARIES.
_INSTALLATIONS = {
    "pyvenv.cfg": ("pyvenv.cfg",),
    "conda-meta": ("conda-meta", "libexec", "share", "ssl", "go", "*-conda-linux-*"),
    "lib/python*/os.py": (),
    "lib/pypy*": (),
    "lib/ruby": (),
    "lib/rustlib": ("libexec",),
    "include/node": (),
    "pkg/tool": ("pkg", "src", "api", "misc", "go.env", "VERSION"),
    "lib/modules": ("conf", "jmods", "release"),
    "boot/plexus-classworlds*": ("boot", "conf/logging"),
    "lib/gradle-*": (),
    "Cellar": ("Cellar", "opt"),
    # pyenv and its kin, then asdf and mise.
    "libexec/*env": ("libexec", "shims", "versions", "version", "plugins", "*env.d"),
    "installs": ("shims", "installs", "plugins"),
}
# A project's manifest, and the downloaded packages under a home that it is built from.
_PACKAGE_CACHES = {
    "Cargo.toml": (("CARGO_HOME", ".cargo", "registry"), ("CARGO_HOME", ".cargo", "git")),
    "go.mod": (("GOPATH", "go", "pkg/mod"),),
    "pom.xml": (("", ".m2", "repository"),),
    "package.json": (("XDG_CACHE_HOME", ".cache", "node/corepack"), ("COREPACK_HOME", ".cache/node/corepack", "")),
}
# pnpm's own installer puts programs beside its store.
_PNPM_HOME = ("pnpm", "pnpx", ".tools", "global", "node", "nodejs", "nodejs_current")
_MOST_LINKS = 16


def folders_on(search_path: str) -> list[Path]:
    entries = dict.fromkeys(map(os.path.normpath, search_path.split(os.pathsep)))
    return [Path(entry) for entry in entries if os.path.isabs(entry) and os.path.isdir(entry)]


def toolchain(folders: Iterable[Path]) -> View:
    view = View()
    for folder in folders:
        if folder.name in _PROGRAM_FOLDERS:
            view += read_only_view(_installation(folder)) + linked_from(folder) + _rustup(folder)
        elif folder.name == "pnpm":
            view += read_only_view(path for part in _PNPM_HOME for path in folder.glob(part)) + linked_from(folder)
    return view


def linked_from(folder: Path) -> View:
    """The installations that a folder's programs are links into, such as a virtual environment's interpreter."""
    if folder.resolve() in (Path("/usr/bin"), Path("/usr/sbin")):
        programs = [folder / name for name in ("python3", "node", "pnpm", "yarn", "go", "java", "mvn")]
    else:
        programs = list(folder.glob("*"))
    steps = {step for program in programs for step in _links(program)}
    parents = {step.parent for step in steps if step.parent.name in _PROGRAM_FOLDERS} - {folder}
    # A program under an npm prefix is a link into a package, which needs the packages beside it.
    packages = {
        Path(*step.parts[: step.parts.index("node_modules") + 1]) for step in steps if "node_modules" in step.parts
    }
    # An interpreter that was copied into its environment still needs the library of its first home.
    return read_only_view(packages) + read_only_view(
        part for parent in parents | set(_base_interpreter(folder.parent)) for part in _installation(parent)
    )


def package_caches(manifests: Iterable[str]) -> View:
    sources = {}
    for manifest in sorted(_PACKAGE_CACHES.keys() & set(manifests)):
        for variable, usual, part in _PACKAGE_CACHES[manifest]:
            source, target = Path(os.environ.get(variable) or Path.home() / usual, part), str(Path(HOME, usual, part))
            if source.is_dir() and (variable in os.environ or target not in sources):
                sources[target] = source
    return View(tuple(Mount(source, target, "cache") for target, source in sources.items()))


def read_only_view(paths: Iterable[Path]) -> View:
    """Each where it is named and, if a link leads there, where it really is."""
    places = {place for path in paths if path.exists() for place in (path, path.resolve())}
    safe = (place for place in places if not is_system(place) and not Path.home().is_relative_to(place.resolve()))
    return View(tuple(Mount(place, str(place)) for place in sorted(safe)))


def _installation(programs: Path) -> Iterator[Path]:
    yield programs
    for prefix in {folder.parent for folder in (programs, programs.resolve()) if not is_system(folder.resolve())}:
        for marker, parts in _INSTALLATIONS.items():
            if any(prefix.glob(marker)):
                yield from (path for part in (*_LIBRARIES, *parts) for path in prefix.glob(part))
                for base in _base_interpreter(prefix) if marker == "pyvenv.cfg" else ():
                    yield from _installation(base)


def _base_interpreter(prefix: Path) -> Iterator[Path]:
    if (settings := prefix / "pyvenv.cfg").is_file():
        for line in settings.read_text(errors="replace").splitlines():
            name, _, value = (part.strip() for part in line.partition("="))
            home = Path(value)
            if name == "home" and home.is_absolute() and home.name == "bin" and not (home / "../pyvenv.cfg").exists():
                yield home


def _links(program: Path) -> Iterator[Path]:
    for _ in range(_MOST_LINKS):
        if not program.is_symlink():
            return
        program = Path(os.path.normpath(program.parent / os.readlink(program)))
        yield program


def _rustup(folder: Path) -> View:
    home = Path(os.environ.get("RUSTUP_HOME") or folder.parent.parent / ".rustup")
    if not home.is_dir():
        home = Path.home() / ".rustup"
    if not ((folder / "rustup").exists() and home.is_dir()):
        return View()
    # rustup makes folders in its home on every start, so that has to be a writable one.
    mounts = tuple(Mount(home / part, f"{RUN}/rustup/{part}") for part in ("toolchains", "settings.toml"))
    return View(mounts, variables={"RUSTUP_HOME": f"{RUN}/rustup"})
