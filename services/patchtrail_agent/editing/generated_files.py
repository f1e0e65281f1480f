"""Which files a tool writes, and no hand should."""

import re

from patchtrail_code.languages.file_roles import is_marked_as_generated, is_test_path

_OPENING_COMMENTS = re.compile(rb'(?:\s*(?:(?:#|//|--|;|%|<\?)[^\n]*|/\*.*?\*/|<!--.*?-->|""".*?"""))*', re.DOTALL)
_LOCK = re.compile(r"(\.lock|\.lockb|\.lockfile|-lock\.(json|yaml)|shrinkwrap\.json|(^|/)go\.sum)$")


def says_it_is_generated(content: bytes) -> bool:
    """Only the comments that open a file count, because a generator holds the same words further down."""
    comments = _OPENING_COMMENTS.match(content[:4000])
    return bool(comments and is_marked_as_generated(comments[0]))


def is_lock_file(path: str) -> bool:
    """One among a test's data locks nothing."""
    return bool(_LOCK.search(path)) and not is_test_path(path)


def is_lock_or_snapshot(path: str) -> bool:
    return is_lock_file(path) or path.endswith(".snap")
