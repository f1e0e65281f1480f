"""Look-ups in a tree's paths, for turning an import or a path in an issue into files."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cache, cached_property


class PathLookup:
    def __init__(self, paths: Collection[str], read: Callable[[str], bytes]) -> None:
        self.paths = paths
        self.read = read
        #: Caches what a function derives from these paths, such as a table of the manifests.
        self.once = cache(lambda derive: derive(self))

    def named(self, name: str) -> list[str]:
        return self._by_name.get(name, [])

    def inside(self, folder: str) -> list[str]:
        return self._by_folder.get(folder, [])

    def ending(self, suffix: str, near: str = "") -> list[str]:
        """The files whose last components are `suffix`, nearest first."""
        tail, key = f"/{suffix}", _last_two(suffix)
        alike = self._by_last_two.get(key, []) if "/" in key else self.named(key)
        found = [path for path in alike if path.endswith(tail) or path == suffix]
        return sorted(found, key=lambda path: (-shared_depth(path, near), len(path)))

    def folders_ending(self, suffix: str) -> list[str]:
        return [
            folder
            for folder in self._folders.get(posixpath.basename(suffix), ())
            if f"/{folder}".endswith(f"/{suffix}")
        ]

    def first(self, *candidates: str) -> list[str]:
        return [path for path in map(posixpath.normpath, candidates) if path in self.paths][:1]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        return _grouped(self.paths, posixpath.basename)

    @cached_property
    def _by_last_two(self) -> dict[str, list[str]]:
        """Hundreds of files can have one name, such as `__init__.py`."""
        return _grouped(self.paths, _last_two)

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        return _grouped(self.paths, posixpath.dirname)

    @cached_property
    def _folders(self) -> dict[str, list[str]]:
        return _grouped(self._by_folder, posixpath.basename)


def shared_depth(path: str, other: str) -> int:
    """How many folders two paths have in common."""
    return posixpath.commonprefix([path, other]).count("/")


def _last_two(path: str) -> str:
    return "/".join(path.split("/")[-2:])


def _grouped(paths: Collection[str], key: Callable[[str], str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for path in paths:
        groups[key(path)].append(path)
    return groups
