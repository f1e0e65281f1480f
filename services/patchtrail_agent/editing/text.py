"""Replacements and insertions on bytes, through the text that a model is shown."""

import re
from codecs import BOM_UTF8
from difflib import SequenceMatcher

from patchtrail_agent.editing.match_hints import ambiguous, not_found

# Files are decoded with surrogateescape, which loses nothing. These are the pieces that are shown differently.
_SHOWN_DIFFERENTLY = re.compile("\r\n|[\udc80-\udcff]")
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_ESCAPE = re.compile(r"\\x[89a-f][0-9a-f]")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


class EditRefused(Exception):
    """The message tells whoever wrote the edit how to correct it."""


def display(content: bytes) -> str:
    r"""A file as a model sees it: LF line ends, no BOM, and \xNN for a byte that is not UTF-8."""
    return content.removeprefix(BOM_UTF8).decode(errors="backslashreplace").replace("\r\n", "\n")


def replaced(path: str, content: bytes, search: str, replace: str) -> bytes:
    """Replace the one place where `display(content)` has `search`, and keep every other byte."""
    shown = display(content)
    if "\r\n" not in shown:
        search, replace = search.replace("\r\n", "\n"), replace.replace("\r\n", "\n")
    if search == replace:
        raise EditRefused(f"The edit to {path} changes nothing: its search and its replacement are the same.")
    if shown and not search:
        raise EditRefused(f"The search text for {path} is empty. To insert, search for a line next to the place.")
    at = shown.find(search)
    if at < 0:
        raise EditRefused(not_found(path, shown, search))
    if shown.find(search, at + 1) >= 0:
        raise EditRefused(ambiguous(path, shown, search))
    return _spliced(path, content, shown, at, at + len(search), replace)


def inserted(path: str, content: bytes, line: int, text: str) -> bytes:
    """Put `text` on lines of its own after `line`, and keep every other byte."""
    shown = display(content)
    at = len("\n".join(shown.split("\n")[:line]))
    return _spliced(path, content, shown, at, at, "\n" + text.replace("\r\n", "\n"))


def _spliced(path: str, content: bytes, shown: str, at: int, until: int, replace: str) -> bytes:
    bom = BOM_UTF8 if content.startswith(BOM_UTF8) else b""
    text = content[len(bom) :].decode(errors="surrogateescape")
    # A match that starts or ends inside a \xNN takes in the whole of it.
    start, shown_start = _position(text, at, round_up=False)
    end, shown_end = _position(text, until, round_up=True)
    replace = shown[shown_start:at] + replace + shown[until:shown_end]
    legacy = bool(_STRAY_BYTE.search(text))
    if legacy and (foreign := {letter for letter in replace if not letter.isascii()} - set(shown)):
        raise EditRefused(
            f"{path} is not UTF-8, so {min(foreign)!r} would garble it. "
            r"Keep to ASCII, or write the bytes of the file's own encoding as \xNN."
        )
    new = _rewritten(text[start:end], replace, _ending_near(text, start), legacy)
    return bom + (text[:start] + new + text[end:]).encode(errors="surrogateescape")


def _shown(text: str) -> str:
    return text.encode(errors="surrogateescape").decode(errors="backslashreplace").replace("\r\n", "\n")


def _position(text: str, shown_at: int, *, round_up: bool) -> tuple[int, int]:
    """The place in `text` that is shown at `shown_at`, or the nearest one, and where exactly that is shown."""
    ahead = 0
    for piece in _SHOWN_DIFFERENTLY.finditer(text):
        begins = piece.start() + ahead
        if shown_at <= begins:
            break
        ends = begins + len(_shown(piece[0]))
        if shown_at < ends:
            return (piece.end(), ends) if round_up else (piece.start(), begins)
        ahead = ends - piece.end()
    return shown_at - ahead, shown_at


def _ending_near(text: str, at: int) -> str:
    newline = text.find("\n", at)
    if newline < 0:
        newline = text.rfind("\n")
    return "\r\n" if newline > 0 and text[newline - 1] == "\r" else "\n"


def _rewritten(old: str, replace: str, ending: str, legacy: bool) -> str:
    """Lines that stay keep their bytes. A new line ends like the line whose place it takes, or the one before."""

    def as_byte(escape: re.Match[str]) -> str:
        return escape[0] if escape[0] in old else chr(0xDC00 + int(escape[0][2:], 16))

    old_lines, new_lines = _LINE.findall(old), _LINE.findall(replace)
    matcher = SequenceMatcher(None, [_shown(line) for line in old_lines], new_lines, autojunk=len(old_lines) > 2000)
    lines = []
    for verb, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        counterparts = iter(old_lines[old_start:old_end])
        for line in new_lines[new_start:new_end]:
            counterpart = next(counterparts, "")
            if counterpart.endswith("\n"):
                ending = _ending_near(counterpart, 0)
            if verb == "equal":
                lines.append(counterpart)
            else:
                lines.append((_ESCAPE.sub(as_byte, line) if legacy else line).replace("\n", ending))
    return "".join(lines)
