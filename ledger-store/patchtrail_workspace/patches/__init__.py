"""Reads a patch in any usual spelling. Git does the applying, and everything here blocks."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from patchtrail_contracts.errors import BadInput
from patchtrail_workspace.git import GitError
from patchtrail_workspace.objects import ObjectStore, TreeEntry
from patchtrail_workspace.patches.file_diffs import FileDiff, file_diffs
from patchtrail_workspace.patches.placements import Paths, Placement, placements
from patchtrail_workspace.patches.saved_forms import texts_in

MOST_COMMITS = 1000
#: A diff, and its paths before and after.
_Placed = tuple[FileDiff, str, str]


class PatchConflict(Exception):
    """The patch is sound, and does not apply. The message is git's reason."""


def patched_tree(objects: ObjectStore, tree: str, patch: bytes, folder: str | None = None) -> str:
    """The tree with the whole patch on it. `folder` is where its names start from, if that is known.

    Raises BadInput if the patch cannot be read, or if it is not sure which files it means.
    """
    diffs = file_diffs(texts_in(patch))
    if not diffs:
        raise BadInput("The patch holds no unified diff; write one with `git diff --binary --output=FILE`.")
    entries = objects.entries(tree)
    possible = placements(diffs, entries, folder)
    _require_readable(objects, _placed(diffs, possible[0].paths))
    # Git's `index` line names the content that a diff was made from.
    exact = [each for each in possible if not _stale(_placed(diffs, each.paths), entries)]
    applied: list[tuple[Placement, str]] = []
    conflicts = []
    for placement in exact or possible:
        try:
            applied.append((placement, _applied(objects, tree, _placed(diffs, placement.paths))))
        except GitError as error:
            conflicts.append("; ".join(line.removeprefix("error: ") for line in str(error).splitlines()))
        if len(applied) > 1:
            raise _ambiguity_error(diffs, applied[0][0], applied[1][0])
    if not applied:
        if _is_applied(objects, tree, _placed(diffs, possible[0].paths)):
            raise BadInput("HEAD already holds this patch; to judge the commits of a branch, use `--base REF` instead.")
        raise PatchConflict(conflicts[0])
    placement, patched = applied[0]
    # Without proof from an `index` line, a file of the very name outweighs one that merely fits.
    is_proven = exact and any(diff.old_blob for diff in diffs)
    if placement.folder and not possible[0].folder and not is_proven:
        raise _ambiguity_error(diffs, possible[0], placement)
    _require_sure_places(_placed(diffs, placement.paths), entries)
    if patched == tree:
        raise BadInput("The patch changes nothing, so there is nothing to check.")
    try:
        objects.changed_files(tree, patched)
    except GitError as error:
        raise BadInput(f"The patch cannot be checked: {error}.") from None
    return patched


def _placed(diffs: Sequence[FileDiff], paths: Paths) -> list[_Placed]:
    return [(diff, old, new) for diff, (old, new) in zip(diffs, paths, strict=True)]


def _text(placed: Sequence[_Placed]) -> bytes:
    return b"".join(diff.written(old, new) for diff, old, new in placed)


def _require_readable(objects: ObjectStore, placed: Sequence[_Placed]) -> None:
    try:
        objects.git("apply", "--numstat", "--whitespace=nowarn", stdin=_text(placed))
    except GitError as error:
        reason = str(error).partition("\n")[0].partition(": ")[2].partition(" at line")[0]
        raise BadInput(f"The patch cannot be read ({reason}); make it again with `git diff --binary`.") from None


def _stale(placed: Sequence[_Placed], entries: Mapping[str, TreeEntry]) -> list[_Placed]:
    """The diffs that were made from other content than the tree has."""
    stale, written = [], set()
    for diff, old, new in placed:
        blob = diff.old_blob if old not in written else None
        if blob and not (old in entries and entries[old].object_id.startswith(blob)):
            stale.append((diff, old, new))
        written.add(new)
    return stale


def _require_sure_places(placed: Sequence[_Placed], entries: Mapping[str, TreeEntry]) -> None:
    for diff, old, _ in _stale(placed, entries):
        if any(hunk.old_count == 0 for hunk in diff.hunks):
            raise BadInput(
                f"The patch has no context and was made from another version of {old}, so its new lines have no sure "
                "place; make it again against HEAD, or use `--base REF`."
            )


def _applied(objects: ObjectStore, tree: str, placed: Sequence[_Placed]) -> str:
    if len(steps := list(_steps(placed))) > MOST_COMMITS:
        raise BadInput(f"The series has over {MOST_COMMITS:,} commits; give one diff, or use `--base REF`.")
    for step in steps:
        try:
            tree = objects.patched_tree(tree, _text(step), *_options(step))
        except GitError:
            refitted = [(_with_line_endings_of(objects, tree, old, diff), old, new) for diff, old, new in step]
            if refitted == step:
                raise
            tree = objects.patched_tree(tree, _text(refitted), *_options(step))
    return tree


def _steps(placed: Sequence[_Placed]) -> Iterator[list[_Placed]]:
    """A series, in parts that git can apply at once. Git renames a file as it was before the whole part."""
    step: list[_Placed] = []
    written: set[str] = set()
    for diff, old, new in placed:
        # Within a commit, a copy too is made from the file as it was.
        builds_on_step = new in written or (old in written and b"copy from" not in (diff.headers or ()))
        if step and (builds_on_step or step[-1][0].commit != diff.commit):
            yield step
            step, written = [], set()
        step.append((diff, old, new))
        written.add(new)
    yield step


def _options(step: Sequence[_Placed]) -> list[str]:
    """Git takes a hunk with no context for the end of its file, unless it is told of `-U0`."""
    hunks = [hunk for diff, _, _ in step for hunk in diff.hunks]
    is_bare = not any(hunk.has_context for hunk in hunks) or any(h.start > 1 and not h.has_context for h in hunks)
    return ["--unidiff-zero"] if is_bare else []


def _with_line_endings_of(objects: ObjectStore, tree: str, path: str, diff: FileDiff) -> FileDiff:
    """An editor that saves a patch gives all its lines one ending, whatever the files have."""
    try:
        content = objects.git("cat-file", "blob", f"{tree}:{path}") if diff.hunks else b""
    except GitError:
        return diff
    crlf, lf = content.count(b"\r\n"), content.count(b"\n")
    if not lf or 0 < crlf < lf:
        return diff
    body = [
        line if following.startswith(b"\\") or line[:1] in b"@\\" else _ended(line, b"\r\n" if crlf else b"\n")
        for line, following in zip(diff.body, [*diff.body[1:], b""], strict=True)
    ]
    old_lines_fit = all(a == b for a, b in zip(body, diff.body, strict=True) if not a.startswith(b"+"))
    return diff if old_lines_fit else replace(diff, body=body)


def _ended(line: bytes, ending: bytes) -> bytes:
    return (line.removesuffix(b"\n").removesuffix(b"\r") or b" ") + ending


def _is_applied(objects: ObjectStore, tree: str, placed: Sequence[_Placed]) -> bool:
    with suppress(GitError):
        for step in reversed(list(_steps(placed))):
            tree = objects.patched_tree(tree, _text(step), "--reverse", *_options(step))
        return True
    return False


def _ambiguity_error(diffs: Sequence[FileDiff], one: Placement, other: Placement) -> BadInput:
    differing = [
        (diff.may_create, a[0], b[0]) for diff, a, b in zip(diffs, one.paths, other.paths, strict=True) if a != b
    ]
    _, first, second = min(differing)
    return BadInput(
        f"The patch could mean {first} or {second}; say which folder its names start from, with "
        f"`--directory {one.folder or '.'}` or `--directory {other.folder or '.'}`."
    )
