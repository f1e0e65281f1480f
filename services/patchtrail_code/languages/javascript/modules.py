"""Which file a JavaScript or TypeScript import means."""

import posixpath
import re

from patchtrail_code.languages.javascript.built_files import originals
from patchtrail_code.languages.javascript.packages import Packages
from patchtrail_code.languages.path_lookup import PathLookup

_KINDS = ("ts", "tsx", "js", "jsx", "mjs", "cjs", "mts")
_FILE_ENDINGS = [f".{kind}" for kind in _KINDS]
_INDEXES = [f"/index.{kind}" for kind in _KINDS]
_DECLARATIONS = [".d.ts", "/index.d.ts"]
_SCRIPT_ENDING = re.compile(r"\.[cm]?jsx?$")
_PACKAGE = re.compile(r"((?:@[^/]+/)?[^/]*)/?(.*)", re.DOTALL)


def resolve(module: str, importer: str, lookup: PathLookup) -> list[str]:
    if module.startswith("."):
        return _at(posixpath.join(posixpath.dirname(importer), module), lookup)
    stem = _SCRIPT_ENDING.sub("", module).rstrip("/")
    head, _, tail = stem.partition("/")
    if tail and (found := _by_ending([stem], importer, lookup)):
        return found
    name, rest = _PACKAGE.findall(module)[0]
    packages: Packages = lookup.once(Packages)
    if folder := packages.folder_of(name, importer):
        for home in ("src", "") if rest else ("",):
            if found := _at(posixpath.join(folder, home, rest), lookup):
                return found
    elif packages.is_downloaded(name, importer):
        return []
    # A path alias such as `@/auth/session`, or a package that is known only by its folder's name.
    scoped = [f"{tail}/src"] if head.startswith("@") and len(head) > 1 else []
    return _by_ending([*scoped, f"{stem}/src", *filter(None, [tail])], importer, lookup)


def _at(place: str, lookup: PathLookup) -> list[str]:
    """In Node's order: a file, a package's entry, an index. Where a built file is missing, its source stands in."""
    path = posixpath.normpath(place)
    stem = _SCRIPT_ENDING.sub("", path)
    files = [] if place.endswith(("/", "/.", "/..")) else [path, *(stem + ending for ending in _FILE_ENDINGS)]
    return (
        lookup.first(*files)
        or lookup.first(*_entries(path, lookup))
        or lookup.first(*(stem + ending for ending in _INDEXES + _DECLARATIONS))
        or lookup.first(*originals(f"{stem}.js"), *originals(f"{stem}/index.js"))
    )


def _entries(folder: str, lookup: PathLookup) -> list[str]:
    """Source comes first, since a manifest most often names a built file, or a stub that loads one."""
    if (entries := lookup.once(Packages).entries.get(folder)) is None:
        return []
    named = [entry + ending for entry in entries for ending in ("", ".js", "/index.js")]
    source = posixpath.normpath(f"{folder}/src")
    return [
        *(original for path in named for original in originals(path)),
        *(path for path in named if path.startswith(f"{source}/")),
        *(source + ending for ending in _INDEXES),
        *named,
    ]


def _by_ending(names: list[str], importer: str, lookup: PathLookup) -> list[str]:
    endings = _FILE_ENDINGS + _INDEXES + _DECLARATIONS
    return next(filter(None, (lookup.ending(name + end, importer) for name in names for end in endings)), [])[:1]
