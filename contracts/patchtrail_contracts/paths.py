"""Which paths may name a file of a repository. The patcher asks, and so does whatever writes to a checkout."""

import re
import unicodedata

# Windows ignores trailing dots and spaces, has short names and reads ":" as the start of a stream.
_GIT_FOLDER = re.compile(r"(?:\.git|git~1)[. ]*(?::.*)?")
_LONGEST_NAME = 255
_LONGEST_PATH = 1000


def path_problem(path: str) -> str | None:
    """Why a path cannot be written on any file system, or None."""
    names = path.split("/")
    if path.startswith("/"):
        return "is absolute; give it relative to the repository's root"
    if {"", ".", ".."} & set(names):
        return "must lead straight from the repository's root to a file, with no `..`"
    if any(letter == "\\" or unicodedata.category(letter) in ("Cc", "Cs") for letter in path):
        return "holds a backslash, a control character or bytes that are not UTF-8"
    if len(path.encode()) > _LONGEST_PATH or any(len(name.encode()) > _LONGEST_NAME for name in names):
        return "is too long a name"
    if any(_GIT_FOLDER.fullmatch(_as_compared(name)) for name in names):
        return "is inside git's own folder"
    return None


def _as_compared(name: str) -> str:
    """macOS compares names without case and without invisible characters."""
    return "".join(letter for letter in name if unicodedata.category(letter) != "Cf").casefold()
