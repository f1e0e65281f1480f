"""A run in one self-contained file: JSON Lines, with every byte under a hash. `docs/replay.md` has the format."""

import hashlib
import io
from collections.abc import Iterator

import msgspec

from patchtrail_contracts.base import UnknownFormat, Value, digest
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.record import GENESIS, Stored, chain_hash

FORMAT = 1
MAX_BYTES = 512 * 2**20
PACK_PART = 4 * 2**20


class Bundle(Value):
    events: list[Stored]
    #: Artifacts and blobs, by SHA-256.
    contents: dict[str, bytes]
    #: A git pack with the snapshot's tree.
    pack: bytes


class _Header(Value):
    patchtrail_bundle: int


class _Event(Value, tag="event"):
    seq: int
    hash: str
    body: msgspec.Raw


class _Content(Value, tag="artifact"):
    sha256: str
    base64: bytes


class _PackPart(_Content, tag="snapshot"):
    pass


class _End(Value, tag="end"):
    #: Of all the lines before.
    sha256: str


_lines = msgspec.json.Decoder(_Event | _Content | _PackPart | _End)


def write_bundle(bundle: Bundle) -> bytes:
    parts = [bundle.pack[start : start + PACK_PART] for start in range(0, len(bundle.pack), PACK_PART)]
    lines = [
        _Header(FORMAT),
        *(_Event(row.seq, row.hash.hex(), msgspec.Raw(row.body)) for row in bundle.events),
        *(_Content(name, content) for name, content in sorted(bundle.contents.items())),
        *(_PackPart(digest(part), part) for part in parts),
    ]
    body = msgspec.json.Encoder().encode_lines(lines)
    if len(body) > MAX_BYTES:
        raise BadInput(f"The bundle would pass the limit of {MAX_BYTES // 2**20} MiB; back up the ledger instead.")
    return body + msgspec.json.encode(_End(digest(body))) + b"\n"


def read_bundle(content: bytes) -> Bundle:
    """Raises BadInput, which names the line, unless the bundle is whole and unchanged."""
    events: list[Stored] = []
    contents: dict[str, bytes] = {}
    pack, whole, number = [], hashlib.sha256(), 1
    lines = _normalised_lines(content)
    try:
        whole.update(header := next(lines, b""))
        if (version := msgspec.json.decode(header, type=_Header).patchtrail_bundle) != FORMAT:
            raise UnknownFormat(f"format {version} needs a newer Patchtrail")
        for number, raw in enumerate(lines, 2):  # noqa: B007
            match line := _lines.decode(raw):
                case _Event():
                    events.append(_chained(line, events))
                case _Content() if digest(line.base64) != line.sha256:
                    raise ValueError(f"the content of {line.sha256} does not match that hash")
                case _PackPart():
                    pack.append(line.base64)
                case _Content():
                    contents[line.sha256] = line.base64
                case _End() if line.sha256 != whole.hexdigest() or any(rest.strip() for rest in lines):
                    raise ValueError("a line was added, removed or changed, for the closing hash does not match")
                case _End():
                    return Bundle(events, contents, b"".join(pack))
            whole.update(raw)
        raise ValueError("it is cut off here, with no closing line")
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        cause = str(error)
        if number == 1 and not content.startswith(b'{"patchtrail_bundle"'):
            cause = "it does not begin as one does, so it may be compressed or another kind of file"
        elif not content.endswith(b"\n") and number > content.count(b"\n"):
            cause = "it is cut off here"
        raise BadInput(f"The bundle is refused at line {number}: {cause}; export it again.") from None


def _normalised_lines(content: bytes) -> Iterator[bytes]:
    """Git on Windows gives text files CRLF, which changes nothing in JSON."""
    return (line.rstrip(b"\r\n") + b"\n" for line in io.BytesIO(content))


def _chained(line: _Event, before: list[Stored]) -> Stored:
    seq, previous, body = len(before) + 1, before[-1].hash if before else GENESIS, bytes(line.body)
    row = Stored(seq, previous, chain_hash(previous, seq, body), body)
    if (line.seq, line.hash) != (seq, row.hash.hex()):
        raise ValueError(f"the hash chain breaks at event {seq}")
    return row
