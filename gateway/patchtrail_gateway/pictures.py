"""Gathers the pictures of an issue, within limits. `docs/runs.md` states them."""

import base64
import io
import os
import re
import stat
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from patchtrail_contracts.artifacts import Issue, Picture, UnreadPicture
from patchtrail_contracts.base import Blob, digest
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.redaction import redact

# The strictest vendors take 5 MB of base64 and 8,000 pixels a side in one picture, and 20 MB in one request.
MAX_PICTURES = 8
MAX_BYTES = 3_750_000
MAX_TOTAL_BYTES = 12_000_000
MAX_PIXELS_A_SIDE = 8000
#: How many references are followed, whatever comes of them.
MAX_TRIED = 24
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}
# Lines are joined only up to a closing bracket or quote; without one, the next line may be prose.
_DATA_URI = re.compile(
    r"data:([\w.+/-]{0,80})(?:;[\w.=-]{1,80}){0,4};base64,"
    r"((?:\s*+[\w+/=%-]++(?=[\r\n)\"']))++(?=\s*[)\"'])|[\w+/=%-]++)",
    re.ASCII | re.IGNORECASE,
)
#: Shorter data that is no picture may be what the issue is about.
_LONGEST_KEPT_DATA = 1000


class Unreadable(BadInput):
    """Why a picture is left out, in words that can follow its name."""


@dataclass
class Pictures:
    """The pictures of one issue, by the names that its text has for them."""

    contents: dict[str, bytes] = field(default_factory=dict)
    unread: dict[str, str] = field(default_factory=dict)

    def wants(self, name: str) -> bool:
        """Whether to get this one. If only the limit speaks against it, it is listed as unread."""
        if name in self.contents or name in self.unread:
            return False
        if len(self.contents) >= MAX_PICTURES or len(self.unread) >= MAX_TRIED:
            self.unread[name] = f"at most {MAX_PICTURES} pictures are read, of the first {MAX_TRIED} that are named"
        return name not in self.unread

    def add(self, name: str, content: bytes) -> None:
        try:
            media_type_of(content)
            if len(content) + sum(map(len, self.contents.values())) > MAX_TOTAL_BYTES:
                raise Unreadable(f"the pictures together would be larger than {MAX_TOTAL_BYTES / 1e6:g} MB")
            self.contents[name] = content
        except Unreadable as reason:
            self.unread[name] = str(reason)

    def attached_to(self, issue: Issue, keep: Callable[[bytes], Blob]) -> Issue:
        return issue.replace(
            pictures=tuple(Picture(media_type_of(it), keep(it), _shown(name)) for name, it in self.contents.items()),
            unread_pictures=tuple(UnreadPicture(_shown(name), reason) for name, reason in self.unread.items()),
        )


def media_type_of(content: bytes) -> str:
    """By its bytes, whatever its name says. Raises Unreadable for what a model's server would refuse."""
    import imagesize  # type: ignore[import-untyped]

    media_type = next((name for name, start in _SIGNATURES.items() if re.match(start, content)), None)
    if not media_type:
        raise Unreadable("it is not a PNG, JPEG, GIF or WebP picture")
    if len(content) > MAX_BYTES:
        raise Unreadable(f"it is larger than {MAX_BYTES / 1e6:g} MB")
    sides = (0, 0)
    with suppress(Exception):  # The library raises several kinds for a damaged file.
        sides = imagesize.get(io.BytesIO(content))
    if min(sides) <= 0:
        raise Unreadable("it is damaged")
    if max(sides) > MAX_PIXELS_A_SIDE:
        raise Unreadable(f"it is more than {MAX_PIXELS_A_SIDE} pixels wide or high")
    return media_type


def take_embedded(text: str) -> tuple[str, dict[str, bytes]]:
    """The text with a short name in place of each base64 `data:` URI, and the bytes for each name."""
    embedded = {}

    def named(found: re.Match[str]) -> str:
        if len(found[2]) < (40 if found[1].lower().startswith("image/") else _LONGEST_KEPT_DATA):
            return found[0]
        name = f"embedded-{digest(found[2].encode())[:8]}"
        try:
            embedded[name] = base64.urlsafe_b64decode(unquote(found[2]) + "==")
        except ValueError:
            embedded[name] = b""
        return name

    return _DATA_URI.sub(named, text), embedded


def read_beside(folder: Path, address: str) -> bytes:
    """A file in `folder` or below it, reached through no link. It reads one byte more than a picture may have."""
    folder = folder.resolve()
    path = Path(os.path.normpath(folder / unquote(re.split(r"[?#]", address)[0]).replace("\0", "")))
    if not path.is_relative_to(folder):
        raise Unreadable("it is outside the issue's folder")
    if Path(os.path.realpath(path)) != path:
        raise Unreadable("it is behind a symbolic link")
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise Unreadable("it is not a file")
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Unreadable(f"it cannot be opened ({error.strerror})") from None


def _shown(name: str) -> str:
    """The query of an address may be a signature that gives access to it."""
    return redact(name.partition("?")[0])[:300]
