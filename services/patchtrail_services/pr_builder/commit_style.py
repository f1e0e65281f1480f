"""Puts a commit's subject into the style that the project's history shows."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from patchtrail_code import is_test_path
from patchtrail_contracts.settings import CommitStyle

#: A habit counts if this share of at least so many subjects has it.
USUAL, FEWEST = 0.6, 3
#: The limit of commitlint's usual rules.
LONGEST_CONVENTIONAL = 100
#: By the issue's kind. Any other is a chore.
_TYPES = {"bug": "fix", "feature": "feat", "docs": "docs", "refactor": "refactor", "tests": "test"}
_TYPES |= {"test_repair": "test"}
_CONVENTIONAL = re.compile(
    r"(?P<type>build|chore|ci|docs|feat|fix|perf|refactor|revert|style|test)(?:\((?P<area>[^()]+)\))?!?: (?P<text>.+)",
    re.IGNORECASE,
)
_WITH_AREA = re.compile(r"(?P<area>[\w./-]+): (?P<text>.+)")
_COMMITLINT = re.compile(r"commitlint\.config\.\w+|\.commitlintrc(\.\w+)?")


class Change(NamedTuple):
    title: str
    kind: str
    paths: Sequence[str]


def styled_subject(change: Change, style: CommitStyle, history: Sequence[str], files: Collection[str]) -> str:
    """`history` holds recent subjects, and `files` the base's paths."""
    if style == "plain":
        return change.title
    conventional = [found for subject in history if (found := _CONVENTIONAL.fullmatch(subject))]
    if style == "conventional" or _is_usual(conventional, history) or any(map(_COMMITLINT.fullmatch, files)):
        return _conventional(change, conventional)
    with_area = [found for subject in history if (found := _WITH_AREA.fullmatch(subject))]
    if _is_usual(with_area, history) and not _WITH_AREA.fullmatch(change.title):
        areas, texts = [found["area"] for found in with_area], [found["text"] for found in with_area]
        # Such prefixes may also be tickets or kinds of work, so only one that names a changed path is taken.
        if area := _known_area(areas, change.paths):
            return f"{area}: {_worded_like(change.title, texts)}"
    return _worded_like(change.title, history)


def _conventional(change: Change, history: Sequence[re.Match[str]]) -> str:
    own = _CONVENTIONAL.fullmatch(change.title)
    kind = own["type"].lower() if own else _TYPES.get(change.kind, "chore")
    scopes = [found["area"] for found in history if found["area"]]
    scope = (own and own["area"]) or (_known_area(scopes, change.paths) if _is_usual(scopes, history) else "")
    text = (own["text"] if own else change.title).rstrip(".")
    if not _usually(_is_capitalised, [found["text"] for found in history]):
        text = _uncapitalised(text)
    subject = f"{kind}({scope}): {text}" if scope else f"{kind}: {text}"
    return subject if len(subject) <= LONGEST_CONVENTIONAL else subject[: LONGEST_CONVENTIONAL - 1].rstrip() + "…"


def _known_area(areas: Sequence[str], paths: Sequence[str]) -> str:
    """The area that names the most of a changed source file's path."""
    sources = [path for path in paths if not is_test_path(path)] or paths
    places = [f"/{PurePosixPath(path).with_suffix('')}/".lower() for path in sources]
    counts = Counter(area for area in areas if any(f"/{area.lower()}/" in place for place in places))
    return max(counts, key=lambda area: (area.count("/"), counts[area]), default="")


def _worded_like(text: str, others: Sequence[str]) -> str:
    if _usually(lambda other: other[:1].islower(), others):
        text = _uncapitalised(text)
    return f"{text}." if text[-1:].isalnum() and _usually(lambda other: other.endswith("."), others) else text


def _uncapitalised(text: str) -> str:
    """A name such as `LRUCache` or `API` stays as it is."""
    return text[0].lower() + text[1:] if _is_capitalised(text) else text


def _is_capitalised(text: str) -> bool:
    return bool(re.match(r"[A-Z][a-z'-]*(\s|$)", text))


def _usually(habit: Callable[[str], bool], texts: Sequence[str]) -> bool:
    return _is_usual([text for text in texts if habit(text)], texts)


def _is_usual(some: Collection[object], whole: Collection[object]) -> bool:
    return len(some) >= max(FEWEST, USUAL * len(whole))
