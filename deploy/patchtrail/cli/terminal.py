"""Escapes and colours text for a terminal."""

import os
import re
from typing import TextIO

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# GitHub's runner obeys a line that starts with `::`, and `##[` anywhere.
_WORKFLOW_COMMAND = re.compile(r"(?m)(^\s*:(?=:)|##(?=\[))")
_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33}


def plain(text: str) -> str:
    """Escape control characters, so that text from an issue, a log or a model cannot act on the terminal."""
    if os.environ.get("GITHUB_ACTIONS") == "true":
        text = _WORKFLOW_COMMAND.sub(r"\1\\", text)
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def styled(text: str, style: str, stream: TextIO) -> str:
    return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if stream.isatty() and not os.environ.get("NO_COLOR") else text
