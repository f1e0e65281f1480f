"""The ways in which the names in a patch can lead to the files of a repository."""

import posixpath
from collections.abc import Collection, Sequence
from typing import NamedTuple

from patchtrail_workspace.patches.file_diffs import FileDiff

#: The path before and after, for each diff of a patch.
Paths = tuple[tuple[str, str], ...]
_OLD, _NEW = 0, 1
#: Git's own, and those of `diff.mnemonicPrefix`.
_PREFIXES = ("a", "b", "c", "i", "o", "w", "1", "2")


class Placement(NamedTuple):
    #: The folder that the names start from; "" is the root.
    folder: str
    paths: Paths


def placements(diffs: Sequence[FileDiff], files: Collection[str], folder: str | None) -> list[Placement]:
    """Each reading in which the files that the patch edits exist. If there is none, the plainest reading."""
    names = [_names(diff) for diff in diffs]
    # Names that differ are those of two copies, and may start with the copy's own folder.
    copies = any(old != new and not diff.moves for diff, (old, new) in zip(diffs, names, strict=True))
    depths = [min(len(pair[side].split("/")) for pair in names) if copies else 1 for side in (_OLD, _NEW)]
    # As many leading folders are dropped as must be, and no more.
    for strip in range(max(depths)):
        found: dict[Paths, Placement] = {}
        for relative in (_stripped(diffs, names, side, strip) for side in (_NEW, _OLD) if strip < depths[side]):
            edited = _edited(diffs, relative)
            if edited or not copies or _is_below_copy(names, relative):
                for each in _folders_with(edited, files, folder):
                    found.setdefault(paths := _under(each, relative), Placement(each, paths))
        if found:
            return sorted(found.values(), key=lambda placement: placement.folder)
    return [Placement(folder or "", _under(folder or "", _stripped(diffs, names, _NEW, 0)))]


def _names(diff: FileDiff) -> tuple[str, str]:
    """Its names, less the prefixes that tell the two sides apart, such as `a/` and `b/`."""
    old, new = ([part for part in (name or "").split("/") if part not in ("", ".")] for name in (diff.old, diff.new))
    if diff.moves:
        return "/".join(old), "/".join(new)
    if not (old and new):
        name = old or new
        old = new = name[1:] if name[1:] and name[0] in _PREFIXES else name
    elif old[1:] and new[1:] and old[0] != new[0] and (diff.headers is not None or {old[0], new[0]} <= {*_PREFIXES}):
        old, new = old[1:], new[1:]
    return "/".join(old), "/".join(new)


def _stripped(diffs: Sequence[FileDiff], names: Sequence[tuple[str, str]], side: int, strip: int) -> Paths:
    def cut(name: str) -> str:
        return name.split("/", strip)[-1]

    return tuple(
        (cut(pair[_OLD]), cut(pair[_NEW])) if diff.moves else (cut(pair[side]),) * 2
        for diff, pair in zip(diffs, names, strict=True)
    )


def _edited(diffs: Sequence[FileDiff], paths: Paths) -> list[str]:
    """The paths that must exist beforehand."""
    edited, written = [], set()
    for diff, (old, new) in zip(diffs, paths, strict=True):
        if not diff.may_create and old not in written:
            edited.append(old)
        written.add(new)
    return edited


def _is_below_copy(names: Sequence[tuple[str, str]], paths: Paths) -> bool:
    """Whether the paths are what both names end in. Of a patch that only adds files, nothing else is known."""
    return all(f"/{name}".endswith(f"/{path}") for pair, (_, path) in zip(names, paths, strict=True) for name in pair)


def _folders_with(edited: Sequence[str], files: Collection[str], given: str | None) -> list[str]:
    if given is not None or not edited:
        folders = [given or ""]
    else:
        ending = f"/{edited[0]}"
        folders = ["", *sorted(path.removesuffix(ending) for path in files if path.endswith(ending))]
    return [folder for folder in folders if all(posixpath.join(folder, path) in files for path in edited)]


def _under(folder: str, paths: Paths) -> Paths:
    return tuple((posixpath.join(folder, old), posixpath.join(folder, new)) for old, new in paths)
