"""Escapes untrusted text for a pull request, so that it renders as written and triggers no mention or reference."""

import re

from patchtrail_contracts.text import without_escape_sequences

# Controls, and the characters that hide text or reverse its direction.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]")
_MENTION = r"(?<![A-Za-z0-9])@[A-Za-z0-9][A-Za-z0-9/_-]*"
_REFERENCE = r"(?:(?<![\w.-])[\w.-]{1,100}/[\w.-]{1,100})?#\d+|\bGH-\d+|https?://[!-_a-~]*[\w/]"
# A forge acts on mentions and references even after a backslash. Only a code span stops it.
_VERBATIM = re.compile(
    rf"(?:`[^`]+`|[\w.+]{{0,64}}@[\w./-]*\w|{_REFERENCE}|www\.[\w./-]*\w)+", re.IGNORECASE | re.ASCII
)
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[#+=-]))")
#: The words with which every forge closes an issue.
CLOSING_KEYWORD = "(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?)"
# GitLab knows more keywords than GitHub, and lets the word "issue" follow them.
_CLOSING = re.compile(
    r"\b((?:clos|resolv)(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|implement(?:s|ed|ing)?)"
    rf"[:\s]+(?:issues? +)?(?={_REFERENCE})",
    re.IGNORECASE,
)


def one_line(words: str, limit: int = 1500) -> str:
    line = " ".join(_UNPRINTABLE.sub(" ", without_escape_sequences(words)).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def code(words: str) -> str:
    line = one_line(words, 400)
    fence = "`" * (max(map(len, re.findall("`+", line)), default=0) + 1)
    padding = " " if "`" in line or not line else ""
    return f"{fence}{padding}{line}{padding}{fence}"


def code_block(text: str) -> str:
    lines = [_UNPRINTABLE.sub(" ", line.expandtabs()) for line in without_escape_sequences(text).splitlines()]
    fence = "`" * (max(map(len, re.findall("``+", "\n".join(lines))), default=2) + 1)
    return "\n".join([fence, *lines, fence])


def cell(words: str) -> str:
    """Code in a table, where a bar ends the cell even inside a code span."""
    return code(words).replace("|", r"\|")


def prose(words: str, limit: int = 1500) -> str:
    """One line of text. Its code spans stay code, and all other markup stays text."""
    line, parts, end = one_line(words, limit), [], 0
    for found in _VERBATIM.finditer(line):
        parts += [_escaped(line[end : found.start()]), code(found[0].replace("`", ""))]
        end = found.end()
    return _BLOCK_START.sub(r"\1\\", "".join([*parts, _escaped(line[end:])]))


def without_closing_keywords(words: str) -> str:
    """A forge closes an issue only if its reference comes straight after the keyword."""
    return _CLOSING.sub(r"\1 the issue ", words)


def subject(words: str) -> str:
    """A title, which is not Markdown, and in a commit can still close an issue or mention a person."""
    return re.sub(rf"(?<!`){_MENTION}", r"`\g<0>`", without_closing_keywords(one_line(words, 200)))


def _escaped(words: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", words)
