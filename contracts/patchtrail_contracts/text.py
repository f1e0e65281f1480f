"""Shortens and cleans text for a person or a model to read."""

import re
from collections.abc import Collection, Sequence

_ESCAPE_SEQUENCE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")


def without_escape_sequences(text: str) -> str:
    """Without a terminal's colours, cursor movements, titles and links."""
    return _ESCAPE_SEQUENCE.sub("", text)


def head_and_tail(text: str, limit: int, *, head_share: float = 1 / 2, gap: str = "[…]") -> str:
    """A text of over `limit` characters has its middle replaced by the line `gap`."""
    if len(text) <= limit:
        return text
    return f"{text[: int(limit * head_share)]}\n{gap}\n{text[-int(limit * (1 - head_share)) :]}"


def first_few(items: Sequence[str], most: int) -> list[str]:
    """The first `most` items, and then one that counts the rest, if there are any."""
    return [*items[:most], f"and {len(items) - most} more"] if len(items) > most else list(items)


def listed_as_given(names: Sequence[str], most: int) -> str:
    """As in "b, a, c and 2 more"."""
    items = first_few(names, most)
    return " ".join([", ".join(items[:most]), *items[most:]])


def listed(names: Collection[str], most: int = 3) -> str:
    return listed_as_given(sorted(names), most)
