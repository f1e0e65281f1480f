"""Folders that do not pile up: scratch folders that survive no kill for long, and caches with a cap. All block."""

import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

KEPT = 12
# A folder that was used this recently may still be under a sandbox or a git command.
IN_USE_S = 3600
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
        for old in latest_used(target.parent)[KEPT:]:
            with suppress(OSError):
                if age_s(old) > IN_USE_S:
                    old.rename(scratch / old.name)


def use(folder: Path) -> bool:
    """Keep a cached folder for a while longer; false if there is none."""
    try:
        os.utime(folder)
    except FileNotFoundError:
        return False
    return True


def latest_used(cache: Path) -> list[Path]:
    """The folders of a cache, which are named by hashes."""
    ages = {}
    for folder in cache.glob("[0-9a-f]*"):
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
