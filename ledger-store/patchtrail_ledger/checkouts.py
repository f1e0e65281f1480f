"""Folders that hold one snapshot each and are never written again. Every function blocks."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from patchtrail_ledger.objects import ObjectStore, TreeEntry

KEPT = 12
# A checkout that was used this recently may still be under a sandbox.
IN_USE_S = 3600
_LOOKED_AT = 3

Entries = Callable[[str], dict[str, TreeEntry]]


def build_checkout(objects: ObjectStore, entries: Entries, target: Path) -> None:
    """Check out the tree that `target` is named for. Files that a recent checkout has are linked, not copied."""
    target.parent.mkdir(parents=True, exist_ok=True)
    recent = sorted(target.parent.glob("[0-9a-f]*"), key=os.path.getmtime, reverse=True)
    wanted = entries(target.name)
    with objects.index_of(target.name) as index, tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        folder = Path(scratch, "tree")
        folder.mkdir()
        linked = _link_shared_files(wanted, {other: entries(other.name) for other in recent[:_LOOKED_AT]}, folder)
        rest = os.fsencode("".join(f"{path}\0" for path in wanted if path not in linked))
        objects.git("checkout-index", "-z", "--stdin", stdin=rest, GIT_INDEX_FILE=index, GIT_WORK_TREE=str(folder))
        with suppress(OSError):  # Another process built it first.
            folder.rename(target)
    for old in recent[KEPT:]:
        with suppress(OSError):
            if time.time() - old.stat().st_mtime > IN_USE_S:
                shutil.rmtree(old.rename(old.with_name(f"old-{old.name}")))


def _link_shared_files(
    wanted: dict[str, TreeEntry], others: dict[Path, dict[str, TreeEntry]], folder: Path
) -> set[str]:
    if not others:
        return set()
    source = max(others, key=lambda other: len(wanted.items() & others[other].items()))
    os.utime(source)
    shared = {path for path, entry in wanted.items() & others[source].items() if entry.mode.startswith("100")}
    for parent in {os.path.dirname(path) for path in shared}:
        os.makedirs(f"{folder}/{parent}", exist_ok=True)
    for path in shared:
        os.link(f"{source}/{path}", f"{folder}/{path}")
    return shared
