"""Tell whether a running stack has the code that is installed now."""

import hashlib
import os
import sys
from collections.abc import Iterator
from importlib.util import find_spec

from patchtrail import PACKAGES


def fingerprint() -> str:
    """A hash of each source file's path, size and time. No file is read and no package is imported."""
    lines = [os.path.realpath(sys.prefix)]
    for spec in filter(None, map(find_spec, PACKAGES)):
        for folder in spec.submodule_search_locations or ():
            lines += sorted(_describe(os.path.realpath(folder)))
    return hashlib.sha256(os.fsencode("\n".join(lines))).hexdigest()[:32]


def _describe(folder: str) -> Iterator[str]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name == "__pycache__" or entry.name.startswith("."):
                continue
            if entry.is_dir():
                yield from _describe(entry.path)
            else:
                found = entry.stat(follow_symlinks=False)
                yield f"{entry.path} {found.st_size} {found.st_mtime_ns}"
