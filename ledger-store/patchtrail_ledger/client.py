"""How every other part reads and writes the ledger."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from itertools import accumulate
from typing import NamedTuple, TypeVar, cast

import msgspec
from cachetools import TTLCache

from patchtrail_contracts.base import Artifact, Blob, Ref, decode_artifact, digest, encode_artifact, pack
from patchtrail_contracts.errors import BadInput, NotFound
from patchtrail_contracts.events import Event, RunStarted
from patchtrail_contracts.fold import fold
from patchtrail_contracts.record import Envelope, Record, Stored, verified
from patchtrail_contracts.rpc import ledger_pb2 as pb
from patchtrail_contracts.rpc import ledger_pb2_grpc
from patchtrail_contracts.run import Run
from patchtrail_ledger.rpc import Channel, Endpoint

MAX_CONTENT = 64 * 2**20
_CACHED_BYTES = 48 * 2**20
_CACHED_EVENTS = 50_000
# Memory then follows the work in hand, and not the number of past runs.
_CACHED_S = 60
# Up to this much unsent content is sent with every append. More is sent ahead, once.
_MAX_INLINE_BYTES = 2**17
_DIGESTS_PER_CALL = 500

A = TypeVar("A", bound=Artifact)
T = TypeVar("T")
History = list[Record[Event]]


class Entry(NamedTuple):
    """An event to append, with the key that makes a repeat harmless and the service to deliver it to."""

    event: Event
    key: str
    to: str = ""
    cause: int | None = None


class Ledger:
    def __init__(self, endpoint: Endpoint) -> None:
        self._channel = Channel(endpoint)
        self._stub = ledger_pb2_grpc.LedgerStub(self._channel.grpc)
        self._unsent: dict[str, bytes] = {}
        self._sending_ahead = asyncio.Lock()
        # Events and contents never change, so what was read once stays true.
        self._contents: TTLCache[str, bytes] = TTLCache(_CACHED_BYTES, _CACHED_S, getsizeof=lambda it: len(it) + 200)
        self._histories: TTLCache[str, History] = TTLCache(_CACHED_EVENTS, _CACHED_S, getsizeof=_weight)

    async def aclose(self) -> None:
        await self._channel.grpc.close()

    async def append(
        self,
        stream: str,
        entries: Sequence[Entry],
        *,
        producer: str,
        trace: str = "",
        expected: int | None = None,
        settles: Iterable[int] = (),
    ) -> History:
        """Append, along with all that was kept, and return the whole stream. Raises WriteConflict."""
        now, known = datetime.now(UTC), self._histories.get(stream, [])
        events = [
            pb.NewEvent(
                key=entry.key,
                service=entry.to,
                body=msgspec.json.encode(
                    Envelope(stream, entry.key, entry.cause, producer, trace, now, pack(entry.event))
                ),
            )
            for entry in entries
        ]
        request = pb.AppendRequest(
            stream=stream, expected=expected, events=events, settles=settles, read_after=len(known)
        )
        return self._extended(stream, known, (await self._send(request)).rows)

    async def history(self, stream: str, *, beyond: int | None = None, wait_s: float = 0) -> History:
        """The whole stream, verified. With `beyond`, wait up to `wait_s` for an event after that one."""
        known = self._histories.get(stream, [])
        if beyond is not None and len(known) > beyond:
            return known
        reply = await self._channel.call(
            self._stub.Read, pb.ReadRequest(stream=stream, after=len(known), wait_s=wait_s)
        )
        return self._extended(stream, known, reply.rows)

    async def rows(self, stream: str) -> list[Stored]:
        """The stream as it is stored, not yet verified."""
        return _stored((await self._channel.call(self._stub.Read, pb.ReadRequest(stream=stream))).rows)

    async def run(self, run_id: str) -> Run:
        history = await self.history(run_id)
        if not history or not isinstance(history[0].event, RunStarted):
            raise NotFound(f"There is no run {run_id}; `patchtrail runs` lists them.")
        return fold(history)

    async def claim(self, stream: str, seq: int, worker: str, lease_s: float) -> int:
        """How many workers have taken this request, counting this one; 0 if it is not to be had."""
        request = pb.ClaimRequest(stream=stream, seq=seq, worker=worker, lease_s=lease_s)
        return int((await self._channel.call(self._stub.Claim, request)).attempts)

    def keep(self, artifact: A) -> Ref[A]:
        """Name an artifact now; the next `append` or `flush` stores it."""
        return Ref(self.keep_bytes(encode_artifact(artifact)).blob)

    def keep_bytes(self, content: bytes) -> Blob:
        if len(content) > MAX_CONTENT:
            raise BadInput(
                f"{len(content)} bytes are more than the {MAX_CONTENT // 2**20} MiB that one artifact holds."
            )
        blob = Blob.of(content)
        # Also if it was stored before: retention may have dropped it since.
        self._unsent[blob.blob] = content
        return blob

    async def flush(self) -> None:
        if self._unsent:
            await self._send(pb.AppendRequest())

    async def load(self, ref: Ref[A]) -> A:
        return cast(A, decode_artifact(await self.read(Blob(ref.artifact))))

    async def read(self, blob: Blob) -> bytes:
        return (await self.read_all([blob]))[blob]

    async def read_all(self, blobs: Collection[Blob]) -> dict[Blob, bytes]:
        found = await self.find_all(blobs)
        if missing := next((blob for blob in blobs if blob not in found), None):
            raise NotFound(f"The artifact {missing.blob} is not in the ledger; retention may have dropped it.")
        return found

    async def find_all(self, blobs: Collection[Blob]) -> dict[Blob, bytes]:
        """Those that the ledger has, in few calls."""
        held = {blob: self._unsent.get(blob.blob, self._contents.get(blob.blob)) for blob in blobs}
        found = {blob: content for blob, content in held.items() if content is not None}
        wanted = [blob.blob for blob in held if blob not in found]
        for start in range(0, len(wanted), _DIGESTS_PER_CALL):
            names = set(wanted[start : start + _DIGESTS_PER_CALL])
            # A reply holds as many as fit, so only an empty one says that the rest are missing.
            while names and (reply := (await self._channel.call(self._stub.Get, pb.Digests(digests=names))).contents):
                for name, content in reply.items():
                    if digest(content) != name:
                        raise ValueError(f"the stored artifact {name} does not match its hash")
                    found[Blob(name)] = content
                    self._remember(name, content)
                names.difference_update(reply)
        return found

    async def put_snapshot(self, snapshot: pb.SnapshotPack) -> None:
        await self.flush()
        await self._channel.call(self._stub.PutSnapshot, snapshot)

    async def snapshot_chain(self, *, tree: str = "", repo: str = "") -> list[pb.SnapshotPack]:
        return list((await self._channel.call(self._stub.FindSnapshot, pb.SnapshotQuery(repo=repo, tree=tree))).packs)

    async def query(self, view: str, arguments: object, answer: type[T]) -> T:
        request = pb.ViewQuery(view=view, arguments=msgspec.json.encode(arguments))
        return msgspec.json.decode((await self._channel.call(self._stub.Query, request)).json, type=answer)

    async def backlog(self) -> dict[str, int]:
        """How many deliveries each service has yet to finish."""
        return await self.query("backlog", None, dict[str, int])

    async def put_webhook(self, webhook_id: str, content: bytes, hold_s: float) -> None:
        await self._channel.call(self._stub.PutWebhook, pb.Webhook(id=webhook_id, content=content, hold_s=hold_s))

    async def take_webhook(self, hold_s: float) -> pb.Webhook | None:
        """A stored webhook that nobody holds."""
        taken: pb.Webhook = await self._channel.call(self._stub.TakeWebhook, pb.Webhook(hold_s=hold_s))
        return taken if taken.id else None

    async def hold_webhook(self, webhook_id: str, hold_s: float) -> None:
        await self._channel.call(self._stub.HoldWebhook, pb.Webhook(id=webhook_id, hold_s=hold_s))

    async def delete_webhook(self, webhook_id: str) -> None:
        await self._channel.call(self._stub.DeleteWebhook, pb.Webhook(id=webhook_id))

    async def _send(self, request: pb.AppendRequest) -> pb.AppendReply:
        # Contents stay unsent until some append is confirmed, so no event can be stored before what it names.
        sending = dict(self._unsent)
        if sum(map(len, sending.values())) > _MAX_INLINE_BYTES:
            async with self._sending_ahead:
                while batch := _first_batch({name: sending[name] for name in sending.keys() & self._unsent}):
                    await self._send_with(pb.AppendRequest(), batch)
            sending = {}
        return await self._send_with(request, sending)

    async def _send_with(self, request: pb.AppendRequest, sending: dict[str, bytes]) -> pb.AppendReply:
        request.contents.extend(sending.values())
        reply: pb.AppendReply = await self._channel.call(self._stub.Append, request)
        for name, content in sending.items():
            self._unsent.pop(name, None)
            self._remember(name, content)
        return reply

    def _remember(self, name: str, content: bytes) -> None:
        if len(content) < _CACHED_BYTES // 16:
            self._contents[name] = content

    def _extended(self, stream: str, known: History, rows: Iterable[pb.Row]) -> History:
        history = known + verified(_stored(rows), known[-1] if known else None)
        if len(history) > len(self._histories.get(stream, ())):
            self._histories[stream] = history
        return history


def _weight(history: History) -> int:
    """Even the longest stream is cached, and leaves room for others."""
    return min(len(history), _CACHED_EVENTS // 2)


def _first_batch(contents: dict[str, bytes]) -> dict[str, bytes]:
    """As many as surely fit in one message."""
    sizes = accumulate(map(len, contents.values()))
    return {name: contents[name] for name, size in zip(contents, sizes, strict=True) if size <= 2 * MAX_CONTENT}


def _stored(rows: Iterable[pb.Row]) -> list[Stored]:
    return [Stored(row.seq, row.previous, row.hash, row.body) for row in rows]
