"""Folders that hold one snapshot each and are never written again. Every function blocks."""

import os
from collections.abc import Callable
from pathlib import Path

from patchtrail_workspace.folders import building, latest_used, use
from patchtrail_workspace.objects import ObjectStore, TreeEntry

_RECENT_CHECKOUTS = 3

Entries = Callable[[str], dict[str, TreeEntry]]


def build_checkout(objects: ObjectStore, entries: Entries, target: Path) -> None:
    """Check out the tree that `target` is named for. Files that a recent checkout has are linked, not copied."""
    recent = [
        other for other in latest_used(target.parent)[:_RECENT_CHECKOUTS] if use(objects.folder.with_name(other.name))
    ]
    with objects.index_of(target.name) as index, building(target) as folder:
        wanted = entries(target.name)
        linked = _link_shared_files(wanted, {other: entries(other.name) for other in recent}, folder)
        rest = os.fsencode("".join(f"{path}\0" for path in wanted if path not in linked))
        objects.git("checkout-index", "-z", "--stdin", stdin=rest, GIT_INDEX_FILE=index, GIT_WORK_TREE=str(folder))


def _link_shared_files(
    wanted: dict[str, TreeEntry], others: dict[Path, dict[str, TreeEntry]], folder: Path
) -> set[str]:
    if not others:
        return set()
    alike = {other: [path for path in held if held[path] == wanted.get(path)] for other, held in others.items()}
    source = max(alike, key=lambda other: len(alike[other]))
    os.utime(source)
    shared = {path for path in alike[source] if wanted[path].is_file}
    for parent in sorted({path.rpartition("/")[0] for path in shared}):
        os.makedirs(f"{folder}/{parent}", exist_ok=True)
    for path in shared:
        os.link(f"{source}/{path}", f"{folder}/{path}")
    return shared
