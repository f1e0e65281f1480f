"""Cuts a CI job's log down to the part that says why it failed."""

import re

from patchtrail_contracts.redaction import redact
from patchtrail_contracts.text import without_escape_sequences

#: How much of a log's end is downloaded, and how much of that is kept.
MOST_BYTES = 2 * 2**20
MOST_CHARACTERS = 16_000
_LONGEST_LINE = 1000
# GitLab puts the number of the stream after the time.
_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z (?:[0-9a-f]{2}[OE][ +])?")
_SECTION = re.compile(r"section_(?:start|end):\d+:[\w.-]+(?:\[[^]]*\])?")
_ERROR = "##[error]"


def failure_in(log: str) -> str:
    """The last lines up to the last error that the runner marked; what follows that is clean-up."""
    lines = [_shown(line) for line in without_escape_sequences(log).split("\n")]
    end = max((number + 1 for number, line in enumerate(lines) if line.startswith(_ERROR)), default=len(lines))
    text = "\n".join(line[:_LONGEST_LINE] for line in redact("\n".join(filter(None, lines[:end]))).split("\n"))
    return text if len(text) <= MOST_CHARACTERS else text[-MOST_CHARACTERS:].partition("\n")[2]


def _shown(line: str) -> str:
    """What a terminal is left showing, after a progress bar has drawn over itself."""
    return _SECTION.sub("", _TIMESTAMP.sub("", line)).rstrip().rpartition("\r")[2]
