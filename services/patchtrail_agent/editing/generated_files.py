"""Which files a tool writes, and no hand should."""

import re

from patchtrail_code.languages.file_roles import is_marked_as_generated

_OPENING_COMMENTS = re.compile(rb'(?:\s*(?:(?:#|//|--|;|%|<\?)[^\n]*|/\*.*?\*/|<!--.*?-->|""".*?"""))*', re.DOTALL)
_LOCK_OR_SNAPSHOT = re.compile(r"(\.lock|\.lockb|\.lockfile|-lock\.(json|yaml)|shrinkwrap\.json|(^|/)go\.sum|\.snap)$")


def says_it_is_generated(content: bytes) -> bool:
    """Only the comments that open a file count, because a generator holds the same words further down."""
    comments = _OPENING_COMMENTS.match(content[:4000])
    return bool(comments and is_marked_as_generated(comments[0]))


def is_lock_or_snapshot(path: str) -> bool:
    return bool(_LOCK_OR_SNAPSHOT.search(path))
