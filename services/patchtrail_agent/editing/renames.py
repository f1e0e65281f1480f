"""Finds the lines of a diff that only put one name in place of another, as a mechanical rename does."""

import re
from collections import Counter
from collections.abc import Iterable

#: One name put in place of another is a rename once it happens on this many lines.
LINES_OF_A_RENAME = 3
_HUNK = re.compile(r"(?m)^@@ -\S+ \+(?P<start>\d+).*\n(?:[-+ \\].*\n)+")
_NAME = re.compile(r"(\b[A-Za-z_]\w*)")

Substitution = tuple[str, str]


def lines_besides_renames(diff: str) -> int:
    """The changed lines, with those of each rename counted once."""
    hunks = [hunk[0] for hunk in _HUNK.finditer(diff)]
    total = sum(len(side) for hunk in hunks for side in _sides(hunk))
    renames = _renames(hunks)
    renamed = [line for hunk in hunks for line in _swaps(hunk) if line and line <= renames]
    return total - 2 * max(0, len(renamed) - len(set().union(*renamed)))


def fold_renames(diff: str) -> str:
    """A hunk that only repeats a rename which an earlier one shows becomes one line."""
    renames, shown = _renames(hunk[0] for hunk in _HUNK.finditer(diff)), set[Substitution]()

    def folded(hunk: re.Match[str]) -> str:
        lines = _swaps(hunk[0])
        swaps = set().union(*lines)
        if lines and all(lines) and swaps <= shown:
            return f"@@ from line {hunk['start']}, only {', '.join(f'{a} -> {b}' for a, b in sorted(swaps))}\n"
        shown.update(swaps & renames)
        return hunk[0]

    return _HUNK.sub(folded, diff)


def swapped_names(old: str, new: str) -> set[Substitution]:
    """Each name with the one in its place. There are none if anything else differs."""
    before, after = _NAME.split(old), _NAME.split(new)
    if before[::2] != after[::2]:
        return set()
    return {(a, b) for a, b in zip(before[1::2], after[1::2], strict=True) if a != b}


def _renames(hunks: Iterable[str]) -> set[Substitution]:
    uses = Counter(swap for hunk in hunks for line in _swaps(hunk) for swap in line)
    return {swap for swap, count in uses.items() if count >= LINES_OF_A_RENAME}


def _sides(hunk: str) -> tuple[list[str], list[str]]:
    return re.findall(r"(?m)^-(.*)", hunk), re.findall(r"(?m)^\+(.*)", hunk)


def _swaps(hunk: str) -> list[set[Substitution]]:
    """For each changed line, the names that were replaced, if nothing else on it changed."""
    old, new = _sides(hunk)
    return list(map(swapped_names, old, new)) if len(old) == len(new) else []
