"""Folders that do not pile up: scratch folders that survive no kill for long, and caches with a cap. All block."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

KEPT = 12
# Long enough for a folder to pass from one holder to the next.
GRACE_S = 15
_SCRATCH = "patchtrail-scratch-"
# A scratch folder is made first and locked a moment later.
_SURELY_LOCKED_S = 60


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A private folder, removed afterwards. If its process is killed, the next one beside it removes it."""
    parent = parent or Path(tempfile.gettempdir())
    parent.mkdir(parents=True, exist_ok=True)
    for other in parent.glob(f"{_SCRATCH}*"):
        with suppress(OSError):
            if other.lstat().st_uid == os.getuid() and age_s(other) > _SURELY_LOCKED_S:
                with _locked(other):
                    shutil.rmtree(other)
    with tempfile.TemporaryDirectory(prefix=_SCRATCH, dir=parent) as name, _locked(Path(name)):
        yield Path(name)


@contextmanager
def building(target: Path) -> Iterator[Path]:
    """An empty folder that becomes `target` if the block succeeds. The least used of its neighbours then go."""
    with scratch_folder(target.parent) as scratch:
        draft = scratch / "draft"
        draft.mkdir()
        yield draft
        with suppress(OSError):  # Another process built it first.
            draft.rename(target)
        use(target)
        for old in latest_used(target.parent)[KEPT:]:
            move_if_idle(old, scratch / old.name)


class _Hold:
    """A shared lock on a folder, for as long as this object lives. Other processes see it too."""

    def __init__(self, folder: Path) -> None:
        self._descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
        fcntl.flock(self._descriptor, fcntl.LOCK_SH)

    def __del__(self) -> None:
        if hasattr(self, "_descriptor"):
            with suppress(OSError):
                os.utime(self._descriptor)
            os.close(self._descriptor)


_held: ContextVar[dict[Path, _Hold] | None] = ContextVar("held folders", default=None)


@contextmanager
def holding() -> Iterator[None]:
    """No cached folder that the block uses, on any of its tasks and threads, is dropped before it ends."""
    token = _held.set(held := dict[Path, _Hold]())
    try:
        yield
    finally:
        _held.reset(token)
        held.clear()


def use(folder: Path) -> bool:
    """Keep a cached folder while `holding`, and a moment longer; false if there is none."""
    try:
        os.utime(folder)
        if (held := _held.get()) is not None and folder not in held:
            held[folder] = _Hold(folder)
    except FileNotFoundError:
        return False
    return folder.exists()


def move_if_idle(folder: Path, place: Path) -> bool:
    """Take a folder out of its cache, unless it is held or has just been used."""
    with suppress(OSError), _locked(folder):
        if age_s(folder) > GRACE_S:
            folder.rename(place)
            return True
    return False


def latest_used(cache: Path, pattern: str = "[0-9a-f]*") -> list[Path]:
    """The folders of a cache, which are named by hashes."""
    ages = {}
    for folder in cache.glob(pattern):
        with suppress(FileNotFoundError):
            ages[folder] = age_s(folder)
    return sorted(ages, key=ages.__getitem__)


def age_s(path: Path) -> float:
    return time.time() - path.lstat().st_mtime


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)
