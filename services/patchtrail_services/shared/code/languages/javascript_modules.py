"""Which file a JavaScript or TypeScript import means."""

import json
import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from patchtrail_services.shared.code.copies import originals_of
from patchtrail_services.shared.code.layout import Layout

_KINDS = ("ts", "tsx", "js", "jsx", "mjs", "cjs", "mts")
_FILE_ENDINGS = [f".{kind}" for kind in _KINDS]
_INDEXES = [f"/index.{kind}" for kind in _KINDS]
_DECLARATIONS = [".d.ts", "/index.d.ts"]
_SCRIPT_ENDING = re.compile(r"\.[cm]?jsx?$")
_PACKAGE = re.compile(r"((?:@[^/]+/)?[^/]*)/?(.*)", re.DOTALL)
_DEPENDENCY_TABLES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")


class _Packages(NamedTuple):
    """What the tree's `package.json` files say."""

    #: The folder of each package, by its name.
    folders: dict[str, str]
    #: By a package's folder: the files that importing it may load, and the packages that it installs.
    entries: dict[str, list[str]]
    dependencies: dict[str, set[str]]


def resolve(module: str, importer: str, layout: Layout) -> list[str]:
    packages: _Packages = layout.once(_read_packages)
    if module.startswith("."):
        return _at(posixpath.join(posixpath.dirname(importer), module), layout)
    name, rest = _PACKAGE.findall(module)[0]
    if (folder := packages.folders.get(name)) is not None:
        places = (posixpath.join(folder, home, rest) for home in ("", "src"))
        if found := next(filter(None, (_at(place, layout) for place in places)), None):
            return found
    elif any(name in packages.dependencies.get(above, ()) for above in _folders_above(importer)):
        return []
    return _by_ending(_SCRIPT_ENDING.sub("", module).rstrip("/"), importer, layout)


def _at(place: str, layout: Layout) -> list[str]:
    """In Node's order: a file, a package's entry, an index. Where a built file is missing, its source stands in."""
    path = posixpath.normpath(place)
    stem = _SCRIPT_ENDING.sub("", path)
    files = [] if place.endswith(("/", "/.", "/..")) else [path, *(stem + ending for ending in _FILE_ENDINGS)]
    entries = layout.once(_read_packages).entries.get(path, ())
    written = layout.first(*files, *entries, *(stem + ending for ending in _INDEXES + _DECLARATIONS))
    return written or layout.first(*originals_of(f"{stem}.js"), *originals_of(f"{stem}/index.js"))


def _by_ending(stem: str, importer: str, layout: Layout) -> list[str]:
    """A path alias such as `@/auth/session`, or a package that is known only by its folder's name."""
    head, _, rest = stem.partition("/")
    names = [f"{stem}/src", stem, rest] if rest else [f"{stem}/src"]
    if head.startswith("@") and len(head) > 1:
        names.insert(0, f"{rest}/src")
    endings = _FILE_ENDINGS + _INDEXES + _DECLARATIONS
    return [path for name in names for ending in endings for path in layout.ending(name + ending, importer)][:1]


def _folders_above(path: str) -> Iterator[str]:
    while path:
        path = posixpath.dirname(path)
        yield path or "."


def _read_packages(layout: Layout) -> _Packages:
    packages = _Packages({}, {}, {})
    # Of two with one name, the deeper is most often a fixture or a built copy.
    for path in sorted(layout.named("package.json"), key=len):
        try:
            manifest = json.loads(layout.read(path))
        except (ValueError, RecursionError):
            continue
        if not isinstance(manifest, dict):
            continue
        folder = posixpath.dirname(path) or "."
        if isinstance(name := manifest.get("name"), str):
            packages.folders.setdefault(name, folder)
        packages.entries[folder] = [
            each
            for entry in _strings([manifest.get("exports"), manifest.get("main"), manifest.get("module")])
            for each in _spellings(posixpath.normpath(posixpath.join(folder, entry)))
        ]
        tables = (manifest.get(table) for table in _DEPENDENCY_TABLES)
        packages.dependencies[folder] = {name for table in tables if isinstance(table, dict) for name in table}
    return packages


def _strings(entry: object, depth: int = 5) -> Iterator[str]:
    """The paths of a package's main entry, under any condition but `types`."""
    if isinstance(entry, dict):
        entry = [value for key, value in entry.items() if key != "types" and not key.startswith("./")]
    if isinstance(entry, str):
        yield entry
    elif isinstance(entry, list) and depth:
        for each in entry:
            yield from _strings(each, depth - 1)


def _spellings(entry: str) -> Iterator[str]:
    for path in (entry, f"{entry}.js", f"{entry}/index.js"):
        yield path
        yield from originals_of(path)
