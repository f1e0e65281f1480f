"""Work on folders that untrusted code has filled. Nothing here follows a link, and every function blocks."""

import os
import shutil
import stat
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

MOST_COLLECTED = 64 * 2**20


def is_under(path: str | PurePath, folder: str | PurePath) -> bool:
    return f"{path}/".startswith(f"{str(folder).rstrip('/')}/")


def is_direct(root: Path, path: str) -> bool:
    """Whether `path` is reached from `root` through no link."""
    return os.path.realpath(root / path) == os.path.normpath(root.resolve() / path)


def walk(folder: str | Path) -> Iterator[os.DirEntry[str]]:
    """Everything under a folder, parents first."""
    pending = [str(folder)]
    while pending:
        for entry in listed(pending.pop()):
            yield entry
            if entry.is_dir(follow_symlinks=False):
                pending.append(entry.path)


def size(folder: Path) -> int:
    total = 0
    for entry in walk(folder):
        with suppress(OSError):
            total += max(entry.stat(follow_symlinks=False).st_blocks * 512, 512)
    return total


def remove(folder: Path) -> None:
    for entry in walk(folder):
        if entry.is_dir(follow_symlinks=False):
            with suppress(OSError):
                os.chmod(entry.path, 0o700)
    shutil.rmtree(folder, ignore_errors=True)


def fill(target: Path, source: Path, without: Container[Path] = ()) -> None:
    """Copy into `target` what it lacks of `source`."""
    for entry in listed(source):
        place = target / entry.name
        if place in without or place.is_symlink():
            continue
        if entry.is_dir(follow_symlinks=False):
            if not place.is_file():
                place.mkdir(stat.S_IMODE(entry.stat().st_mode) | 0o700, exist_ok=True)
                fill(place, Path(entry.path), without)
        elif (entry.is_symlink() or entry.is_file()) and not place.exists():
            shutil.copy2(entry.path, place, follow_symlinks=False)


def collect(roots: Mapping[str, Path], patterns: Sequence[str]) -> dict[str, bytes]:
    """The plain files that match, while they fit. `roots` says where each of the sandbox's folders is on the host."""
    files: dict[str, bytes] = {}
    room = MOST_COLLECTED
    for pattern in patterns:
        for inside, root in roots.items():
            if not pattern.startswith(f"{inside}/"):
                continue
            for entry in _matches(str(root), PurePath(pattern).relative_to(inside).parts):
                name = inside + entry.path.removeprefix(str(root))
                with suppress(OSError, UnicodeError):
                    name.encode()  # A name that is not text cannot be sent.
                    if name not in files and entry.stat().st_size <= room:
                        files[name] = Path(entry.path).read_bytes()
                        room -= len(files[name])
    return files


def _matches(folder: str, parts: Sequence[str]) -> Iterator[os.DirEntry[str]]:
    if not parts:
        return
    first, *rest = parts
    if first == "**":
        for start in (folder, *(entry.path for entry in walk(folder) if entry.is_dir(follow_symlinks=False))):
            yield from _matches(start, rest or ["*"])
        return
    for entry in listed(folder):
        if entry.name == first or fnmatchcase(entry.name, first):
            if rest and entry.is_dir(follow_symlinks=False):
                yield from _matches(entry.path, rest)
            elif not rest and entry.is_file(follow_symlinks=False):
                yield entry


def listed(folder: str | Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []
