"""An event as the ledger keeps it: an envelope of bytes in a hash chain."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from typing import Generic, TypeVar

import msgspec

from patchtrail_contracts.base import Packed, UnknownFormat, Value, unpack
from patchtrail_contracts.events import Event

GENESIS = bytes(32)

E_co = TypeVar("E_co", bound=Event, covariant=True)


class Envelope(Value):
    stream: str
    #: Unique in the stream, and derived from the cause, so that a repeat appends nothing.
    key: str
    cause: int | None
    producer: str
    #: A W3C traceparent.
    trace: str
    at: datetime
    event: Packed


class Stored(Value):
    """A row of the log. `body` is an encoded envelope, hashed exactly as it is stored."""

    seq: int
    previous: bytes
    hash: bytes
    body: bytes


class Record(Value, Generic[E_co]):
    """A stored event, verified and upcast."""

    stream: str
    seq: int
    key: str
    cause: int | None
    producer: str
    trace: str
    at: datetime
    hash: str
    event: E_co

    @property
    def inherited(self) -> bool:
        """Whether a child run copied it from its parent, which did the work."""
        return self.key.startswith("inherited/")


class Pointer(Value):
    """A bus message: it only points at an event, so the bus holds nothing that the ledger does not."""

    stream: str
    seq: int


class BrokenChain(ValueError):
    """Stored events were changed, removed or reordered."""


_envelopes = msgspec.json.Decoder(Envelope)


def chain_hash(previous: bytes, seq: int, body: bytes) -> bytes:
    """The ledger's `append` function computes the same in SQL."""
    return hashlib.sha256(previous + seq.to_bytes(8) + body).digest()


def verified(rows: Iterable[Stored], after: Record[Event] | None = None) -> list[Record[Event]]:
    """Check that `rows` continue the chain from `after`, or from its start, and only then decode them."""
    seq, previous = (after.seq, bytes.fromhex(after.hash)) if after else (0, GENESIS)
    records = []
    for row in rows:
        seq += 1
        if (row.seq, row.previous, row.hash) != (seq, previous, chain_hash(previous, seq, row.body)):
            raise BrokenChain(f"the hash chain breaks at event {seq}")
        previous = row.hash
        head = _envelopes.decode(row.body)
        event = unpack(head.event)
        if not isinstance(event, Event):
            raise UnknownFormat(f"event {seq} holds a {head.event.type}, which is not an event")
        records.append(
            Record(head.stream, seq, head.key, head.cause, head.producer, head.trace, head.at, row.hash.hex(), event)
        )
    return records
