"""A snapshot's files, read as detection needs them. Every method blocks, and a file that does not parse is empty."""

import json
import posixpath
import tomllib
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from patchtrail_code.languages.file_roles import is_left_out, is_runnable_test
from patchtrail_testing.ids import parents


def joined(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))


def table(value: object, *keys: str) -> dict[str, Any]:
    """The table that `keys` lead to, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def strings(value: object) -> Iterator[str]:
    """All the strings in a value, however deep."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for each in value.values() if isinstance(value, dict) else value:
            yield from strings(each)


class ProjectFiles:
    def __init__(self, root: Path, paths: Collection[str]) -> None:
        """`paths` are plain files, so that no link is followed."""
        self.root, self.paths = root, paths

    @cached_property
    def tests(self) -> list[str]:
        return sorted(path for path in self.paths if is_runnable_test(path) and not is_left_out(path))

    @cached_property
    def folders(self) -> set[str]:
        return {folder for path in self.paths for folder in parents(path)}

    def has(self, folder: str, name: str) -> bool:
        return joined(folder, name) in self.paths

    def size(self, path: str) -> int:
        return (self.root / path).stat().st_size

    def read(self, folder: str, name: str) -> str:
        return (self.root / joined(folder, name)).read_text("utf-8-sig", "replace") if self.has(folder, name) else ""

    def json(self, folder: str, name: str) -> dict[str, Any]:
        try:
            return table(json.loads(self.read(folder, name)))
        except ValueError:
            return {}

    def toml(self, folder: str, name: str) -> dict[str, Any]:
        try:
            return tomllib.loads(self.read(folder, name))
        except ValueError:
            return {}

    def under(self, folder: str) -> list[str]:
        return [path for path in self.paths if folder == "." or path.startswith(f"{folder}/")]

    def folders_with(self, name: str) -> list[str]:
        return sorted(posixpath.dirname(path) or "." for path in self.paths if posixpath.basename(path) == name)
