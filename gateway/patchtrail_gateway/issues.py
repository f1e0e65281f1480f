"""Turns what a user wrote into an issue."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from patchtrail_contracts.artifacts import Issue
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.redaction import redact, secrets_in
from patchtrail_gateway.input_files import read_text
from patchtrail_gateway.pictures import MAX_TOTAL_BYTES, Pictures, Unreadable, read_beside, take_embedded

MAX_CHARACTERS = 200_000
#: An issue's file may also hold its pictures, as base64.
MAX_FILE_BYTES = 4 * MAX_CHARACTERS + 2 * MAX_TOTAL_BYTES
LONGEST_TITLE = 200
NOT_FETCHED = "only files beside an issue's file, and the attachments of an issue on a forge, are read"
# Text with none of these renders as it is, and needs no parser, which is slow to import.
_MAY_HIDE_OR_SHOW = re.compile(r"[<\[|]|&#|://|(?:```|~~~) *\S+ +\S")
# As issue templates and note-taking tools write it.
_FRONT_MATTER = re.compile(r"\s*---\n[\w-]+:.*?\n---(\n|\Z)", re.DOTALL)
# No reader sees these, and a model does: NUL, tag characters, and the runs of zero-width ones that can spell a message.
_INVISIBLE = re.compile("[\0\U000e0000-\U000e01ef]|[\u200b-\u200f\u2060-\u2064\ufe00-\ufe0f\ufeff]{3,}")
_REMOTE = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")


class Rendered(NamedTuple):
    """What a reader sees of some Markdown."""

    text: str
    #: The names of the pictures that it shows, and the bytes of those that were embedded in it.
    pictures: list[str]
    embedded: dict[str, bytes]


def rendered(markdown: str) -> Rendered:
    """Without secrets, and without what a person reading it would not see."""
    text, embedded = take_embedded(re.sub(r"\r\n?", "\n", markdown).replace("\0", ""))
    _require_short(text)
    names: list[str] = []
    if _MAY_HIDE_OR_SHOW.search(text):
        from patchtrail_gateway.markdown import as_rendered

        text, names = as_rendered(text)
    shown = {name: embedded[name] for name in re.findall(r"embedded-[0-9a-f]{8}", text) if name in embedded}
    return Rendered(_cleaned(text).lstrip("\n").rstrip(), [*names, *shown], shown)


def visible(markdown: str) -> str:
    return rendered(markdown).text


def make_issue(title: str, body: str, pictures: Pictures | None = None) -> Issue:
    """With no title, the body's first line is the title. Its pictures that `pictures` lacks are added or listed."""
    body = re.sub(r"\r\n?", "\n", body)
    if not title.strip() and (front := _FRONT_MATTER.match(body)):
        named = re.search(r"(?m)^title:(.*)", front[0])
        title, body = named[1].strip(" \t\"'")[:LONGEST_TITLE] if named else "", body[front.end() :]
    seen = rendered(body)
    if pictures:
        _gather(seen, pictures, None)
    return issue_from_text(title, seen.text)


def issue_from_text(title: str, body: str, url: str | None = None) -> Issue:
    """For a body that is already rendered. A forge shows a title as it was typed, so nothing in one is markup."""
    _require_short(title + body)
    if not (title := _cleaned(title).strip()):
        first, _, rest = body.strip().partition("\n")
        heading = re.sub(r"^#+\s+", "", first)
        title, body = (heading, rest.strip("\n")) if len(heading) <= LONGEST_TITLE else (heading[:LONGEST_TITLE], body)
    if not title:
        raise BadInput("The issue is empty; say in it what is wrong or wanted.")
    return Issue(" ".join(title.split()), body, url)


def read_issue(source: str) -> Issue:
    """Read a file, or standard input for `-`, without its pictures."""
    return make_issue("", read_text(source, "issue file", MAX_FILE_BYTES))


def read_issue_to_send(source: str) -> tuple[str, Pictures]:
    """The Markdown and its pictures. The gateway renders it, and a second rendering could drop text that shows."""
    markdown = read_text(source, "issue file", MAX_FILE_BYTES)
    make_issue("", markdown)  # Refuses a bad issue before a stack is started for it.
    markdown, pictures = re.sub(r"\r\n?", "\n", markdown), Pictures()
    _gather(rendered(markdown), pictures, None if source == "-" else Path(source).parent)
    return _cleaned(take_embedded(markdown)[0]), pictures


def _gather(seen: Rendered, pictures: Pictures, folder: Path | None) -> None:
    for name in filter(pictures.wants, seen.pictures):
        try:
            if name in seen.embedded:
                pictures.add(name, seen.embedded[name])
            elif folder and not _REMOTE.match(name):
                pictures.add(name, read_beside(folder, name))
            else:
                raise Unreadable(NOT_FETCHED)
        except Unreadable as reason:
            pictures.unread[name] = str(reason)


def _cleaned(text: str) -> str:
    return redact(_INVISIBLE.sub("", text), secrets_in(os.environ))


def _require_short(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        raise BadInput(f"The issue is longer than {MAX_CHARACTERS} characters; trim its logs.")
