"""What a tree's `package.json` files say. One that does not parse, such as a template, is ignored."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import Any

from patchtrail_code.languages.path_lookup import PathLookup, shared_depth

_DEPENDENCY_TABLES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_LOCAL_VERSIONS = ("file:", "link:", "portal:", "workspace:")
_CONDITIONS = (".", "node", "import", "require", "default")
#: Packages in such folders often bear the name of what they show or stand in for.
_NOT_INSTALLED = re.compile(r"(^|/)(examples?|demos?|templates?|tests?|fixtures?|__\w+__)/")


class Packages:
    def __init__(self, lookup: PathLookup) -> None:
        #: By a package's folder, the paths that importing it may load.
        self.entries: dict[str, list[str]] = {}
        self._versions: dict[str, dict[str, object]] = {}
        self._folders: defaultdict[str, list[str]] = defaultdict(list)
        for path in sorted(lookup.named("package.json"), key=len):
            with suppress(ValueError, RecursionError):
                if isinstance(manifest := json.loads(lookup.read(path)), dict):
                    self._add(posixpath.dirname(path) or ".", manifest)

    def folder_of(self, name: str, importer: str) -> str | None:
        """The nearest package of that name that a file can mean: its own, or one of its workspace."""
        above, folders = _folders_above(importer), self._folders.get(name, ())
        # An unscoped name that no manifest asks for may be one of Node's own modules.
        is_wanted = name.startswith("@") or self._version(name, importer) is not None
        usable = [each for each in folders if each in above or (is_wanted and not _NOT_INSTALLED.search(each))]
        return max(usable, key=lambda each: shared_depth(f"{each}/", importer), default=None)

    def is_downloaded(self, name: str, importer: str) -> bool:
        version = self._version(name, importer)
        return isinstance(version, str) and not version.startswith(_LOCAL_VERSIONS)

    def _version(self, name: str, importer: str) -> object:
        tables = (self._versions.get(folder, {}) for folder in _folders_above(importer))
        return next((table[name] for table in tables if name in table), None)

    def _add(self, folder: str, manifest: dict[str, Any]) -> None:
        if isinstance(name := manifest.get("name"), str):
            self._folders[name].append(folder)
        entries = _paths([manifest.get(field) for field in ("exports", "main", "module")])
        self.entries[folder] = [posixpath.normpath(posixpath.join(folder, entry)) for entry in entries]
        tables = (table for table in map(manifest.get, _DEPENDENCY_TABLES) if isinstance(table, dict))
        self._versions[folder] = {name: version for table in tables for name, version in table.items()}


def _paths(entry: object) -> Iterator[str]:
    if isinstance(entry, dict):
        entry = [value for condition, value in entry.items() if condition in _CONDITIONS]
    if isinstance(entry, str):
        yield entry
    elif isinstance(entry, list):
        for each in entry:
            yield from _paths(each)


def _folders_above(path: str) -> list[str]:
    return list(map(str, PurePosixPath(path).parents))
