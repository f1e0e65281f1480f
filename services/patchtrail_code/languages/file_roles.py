"""What a file is for, judged by its path, and which files stay out of the index."""

import re
from typing import Literal

from patchtrail_code.languages import FILES, language_of

Role = Literal["source", "test", "other"]

MAX_FILE_BYTES = 1_000_000
#: The files in these are not even listed.
UNLISTED_FOLDERS = (*FILES.dependency_folders, ".git")

_VENDORED = re.compile(
    rf"(^|/)({'|'.join(map(re.escape, UNLISTED_FOLDERS))}|_?vendor(ed)?|third[_-]?party)/|^dist/|{FILES.vendored}"
)
_NOT_UNICODE = re.compile("[\ud800-\udfff]")
_GENERATED_OR_BINARY = (
    *FILES.generated,
    ".lock",
    *(".min.css", ".mo", ".png", ".jpg", ".gif", ".svg", ".pdf", ".eps", ".ico", ".gz", ".zip", ".ttf", ".woff"),
)
_GENERATED_MARK = re.compile(
    rb"(?im)^\W*(@generated\b|.{0,60}\bgenerated\b.{0,100}\bdo not (edit|modify)\b"
    rb"|do not (edit|modify)\b.*\n?.*\bgenerated\b)"
)
_TEST_FOLDER = re.compile(r"(^|/)(tests|__tests__|__mocks__|testdata|e2e)/|^(test|testing|spec)/|(^|/)src/test/")
_TEST_HINTS = ("spec", "e2e", "mocks", *FILES.test_hints)
_TEST_SUPPORT = re.compile(
    rf"(^|/)(({'|'.join(map(re.escape, FILES.fixtures))})$"
    r"|(fixtures?|__fixtures__|testdata|support|helpers?|node_modules)/)"
)
_PROSE = re.compile(
    r"\.(md|markdown|rst|adoc|asciidoc)$"
    r"|(^|/)(readme|change(s|log)|history|news|authors|contribut(ing|ors)|licen[cs]e|copying|notice)(\.txt)?$",
    re.IGNORECASE,
)


def is_prose(path: str) -> bool:
    return bool(_PROSE.search(path))


def is_left_out(path: str) -> bool:
    return path.endswith(_GENERATED_OR_BINARY) or bool(_VENDORED.search(path) or _NOT_UNICODE.search(path))


def is_written_by_hand(content: bytes) -> bool:
    """False for binary, minified and generated content."""
    is_minified = len(content) > 5000 and len(content) > 1000 * content.count(b"\n")
    is_compiled = content.rstrip().rpartition(b"\n")[2].startswith(b"//# sourceMappingURL=")
    return not (b"\0" in content[:8000] or is_minified or is_marked_as_generated(content) or is_compiled)


def is_marked_as_generated(content: bytes) -> bool:
    return b"enerated" in content[:600].lower() and bool(_GENERATED_MARK.search(content[:600]))


def is_runnable_test(path: str) -> bool:
    language = language_of(path)
    if language is None or not language.runnable_test.search(path):
        return False
    return not _TEST_SUPPORT.search(path) or ("test" in path.rpartition("/")[2] and "testdata/" not in path)


def is_test_path(path: str) -> bool:
    """True for tests and for what only they use: fixtures, helpers and data."""
    if "test" not in (lower := path.lower()) and not any(hint in lower for hint in _TEST_HINTS):
        return False
    return bool(_TEST_FOLDER.search(path)) or path.endswith(FILES.fixtures) or is_runnable_test(path)


def may_have_inline_tests(path: str) -> bool:
    """True if the file's language keeps tests inside source files."""
    language = language_of(path)
    return bool(language and language.inline_test)


def role_of(path: str) -> Role:
    if is_test_path(path):
        return "test"
    return "source" if language_of(path) else "other"
