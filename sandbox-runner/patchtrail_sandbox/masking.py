"""Takes the values of variables out of what a command gives back."""

import json
from collections.abc import Collection, Iterable
from xml.sax.saxutils import escape

from patchtrail_contracts.redaction import MASK

# A shorter value, such as "1" or "test", is a switch, and masking it would garble test names and reports.
SHORTEST_MASKED = 8


def spellings_of(values: Iterable[str]) -> set[str]:
    return {spelt for value in values if len(value) >= SHORTEST_MASKED for spelt in _spellings(value)}


def without(content: bytes, hidden: Collection[str]) -> bytes:
    for spelt in sorted(hidden, key=len, reverse=True):
        content = content.replace(spelt.encode(), MASK.encode())
    return content


def _spellings(value: str) -> tuple[str, ...]:
    plain = value, repr(value)[1:-1]
    in_json = (json.dumps(text, ensure_ascii=only_ascii)[1:-1] for text in plain for only_ascii in (True, False))
    return *plain, *in_json, escape(value), escape(value, {'"': "&quot;"})
