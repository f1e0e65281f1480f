"""Turns what a user wrote into an issue."""

import os
import re

from patchtrail_contracts.artifacts import Issue
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.redaction import redact, secrets_in
from patchtrail_gateway.input_files import read_text

MAX_CHARACTERS = 200_000
LONGEST_TITLE = 200
# Code comes first in the pattern, so that a comment quoted in it, which readers do see, stays.
_CODE_OR_COMMENT = re.compile(
    r"(^ {0,3}(```|~~~).*?(?:^ {0,3}\2|\Z)|`[^`\n]+`)|<!--.*?(?:-->|\Z)", re.DOTALL | re.MULTILINE
)
# As issue templates and note-taking tools write it.
_FRONT_MATTER = re.compile(r"---\n[\w-]+:.*?\n---(\n|\Z)", re.DOTALL)
# NUL, and the Unicode tag characters, which no reader sees and a model does.
_INVISIBLE = re.compile("[\0\U000e0000-\U000e007f]")


def make_issue(title: str, body: str, url: str | None = None) -> Issue:
    """Without secrets, and without what a person reading the issue would not see."""
    if len(title) + len(body) > MAX_CHARACTERS:
        raise BadInput(f"The issue is longer than {MAX_CHARACTERS} characters; trim its logs.")
    title, body = visible(title), visible(body)
    if not title and (front := _FRONT_MATTER.match(body)):
        named = re.search(r"(?m)^title:(.*)", front[0])
        title, body = named[1].strip(" \t\"'")[:LONGEST_TITLE] if named else "", body[front.end() :].strip()
    if not title:
        first, _, rest = body.partition("\n")
        heading = re.sub(r"^#+\s+", "", first)
        title, body = (heading, rest.strip("\n")) if len(heading) <= LONGEST_TITLE else (heading[:LONGEST_TITLE], body)
    if not title:
        raise BadInput("The issue is empty; say in it what is wrong or wanted.")
    return Issue(" ".join(title.split()), body, url)


def read_issue(source: str) -> Issue:
    """Read a file, or standard input for `-`. The first line is the title."""
    return make_issue("", read_text(source, "issue file", 4 * MAX_CHARACTERS))


def visible(text: str) -> str:
    text = _INVISIBLE.sub("", re.sub(r"\r\n?", "\n", text))
    return redact(_CODE_OR_COMMENT.sub(lambda found: found[1] or "", text), secrets_in(os.environ)).strip()
