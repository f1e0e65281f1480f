"""What to tell a model whose search text does not pick out one place."""

import re
from collections import Counter
from difflib import get_close_matches
from itertools import islice

from patchtrail_contracts.redaction import MASK, redact

_MOST_PLACES = 10
_MOST_LINES = 40
_WIDEST_LINE = 300
_ANCHORS = 6


def ambiguous(path: str, shown: str, search: str) -> str:
    places = list(islice(re.finditer(f"(?={re.escape(search)})", shown), _MOST_PLACES + 1))
    lines = ", ".join(str(shown.count("\n", 0, place.start()) + 1) for place in places[:_MOST_PLACES])
    more = " and more" if len(places) > _MOST_PLACES else ""
    return f"The search text matches {path} more than once, at lines {lines}{more}. Add nearby lines to make it unique."


def not_found(path: str, shown: str, search: str) -> str:
    problem = f"The search text is not in {path}."
    if MASK in search:
        return f"{problem} {MASK} stands for a secret that is hidden from you; search for the text beside it."
    # Secrets are masked first, because one that is cut short below would no longer be recognised.
    lines = [line[:_WIDEST_LINE] for line in _redacted_lines(shown)]
    wanted = [line[:_WIDEST_LINE].strip() for line in search.strip("\n").split("\n")]
    start = _nearest([line.strip() for line in lines], wanted)
    if start is None:
        return f"{problem} Nothing there is like it; read the file again."
    first, last = max(start - 1, 0), min(start + min(len(wanted), _MOST_LINES) + 1, len(lines))
    excerpt = "\n".join(lines[first:last])
    return (
        f"{problem} It must match exactly, white space included. The nearest lines are {first + 1}-{last}:\n{excerpt}"
    )


def _redacted_lines(shown: str) -> list[str]:
    return redact(shown).removesuffix("\n").split("\n")


def _nearest(lines: list[str], wanted: list[str]) -> int | None:
    """Each of the longest wanted lines votes for where the block would start, given the lines that resemble it."""
    places: dict[str, list[int]] = {}
    for number, line in enumerate(lines):
        places.setdefault(line, []).append(number)
    votes: Counter[int] = Counter()
    for offset, line in sorted(enumerate(wanted), key=lambda pair: -len(pair[1]))[:_ANCHORS]:
        if line:
            for alike in [line] if line in places else get_close_matches(line, places, n=1, cutoff=0.5):
                votes.update({max(number - offset, 0): 1 + (alike == line) for number in places[alike]})
    return votes.most_common(1)[0][0] if votes else None
