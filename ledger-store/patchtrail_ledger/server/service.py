"""The ledger's gRPC service."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager, suppress
from weakref import WeakValueDictionary

import grpc
import nats
import psycopg

from patchtrail_contracts.record import Stored
from patchtrail_contracts.rpc import ledger_pb2 as pb
from patchtrail_contracts.rpc import ledger_pb2_grpc
from patchtrail_ledger.bus import CONNECT_OPTIONS
from patchtrail_ledger.rpc import Endpoint, serving
from patchtrail_ledger.server.database import Database, open_database
from patchtrail_ledger.server.migrate import migrate
from patchtrail_ledger.server.outbox_relay import Relay
from patchtrail_ledger.server.views import Views

FULL_REPLY = 16 * 2**20
# The first match wins; a serialization failure is how `append` reports a wrong expected version.
STATUSES: dict[type[Exception], grpc.StatusCode] = {
    psycopg.errors.SerializationFailure: grpc.StatusCode.ABORTED,
    # psycopg counts this as operational, but a value that is too large stays so.
    psycopg.errors.ProgramLimitExceeded: grpc.StatusCode.INTERNAL,
    psycopg.OperationalError: grpc.StatusCode.UNAVAILABLE,
}


class LedgerService:
    def __init__(self, database: Database, relay: Relay, views: Views) -> None:
        self._database = database
        self._relay = relay
        self._views = views
        self._appended: WeakValueDictionary[str, asyncio.Event] = WeakValueDictionary()

    async def Append(self, request: pb.AppendRequest, _: object) -> pb.AppendReply:
        rows, due = await self._database.append(request)
        await self._relay.publish(due)
        if request.events and (appended := self._appended.pop(request.stream, None)):
            appended.set()
        return pb.AppendReply(rows=_rows(rows))

    async def Read(self, request: pb.ReadRequest, _: object) -> pb.Rows:
        appended = self._appended.setdefault(request.stream, asyncio.Event())
        rows = await self._database.read(request.stream, request.after)
        if not rows and request.wait_s:
            with suppress(TimeoutError):
                await asyncio.wait_for(appended.wait(), request.wait_s)
            rows = await self._database.read(request.stream, request.after)
        return pb.Rows(rows=_rows(rows))

    async def Claim(self, request: pb.ClaimRequest, _: object) -> pb.ClaimReply:
        attempts, passed = await self._database.claim(request.stream, request.seq, request.worker, request.lease_s)
        if passed:
            await self._relay.publish([passed], even_if_seen=True)
        return pb.ClaimReply(attempts=attempts)

    async def Get(self, request: pb.Digests, _: object) -> pb.Contents:
        return pb.Contents(contents=await self._database.contents(request.digests, FULL_REPLY))

    async def PutSnapshot(self, request: pb.SnapshotPack, _: object) -> pb.Empty:
        await self._database.put_snapshot(request)
        return pb.Empty()

    async def FindSnapshot(self, request: pb.SnapshotQuery, _: object) -> pb.SnapshotChain:
        return pb.SnapshotChain(packs=await self._database.snapshot_chain(request.repo, request.tree))

    async def Query(self, request: pb.ViewQuery, _: object) -> pb.ViewAnswer:
        return pb.ViewAnswer(json=await self._views.query(request.view, request.arguments))

    async def PutWebhook(self, request: pb.Webhook, _: object) -> pb.Empty:
        await self._database.put_webhook(request)
        return pb.Empty()

    async def TakeWebhook(self, request: pb.Webhook, _: object) -> pb.Webhook:
        return await self._database.take_webhook(request.hold_s)

    async def HoldWebhook(self, request: pb.Webhook, _: object) -> pb.Empty:
        await self._database.hold_webhook(request.id, request.hold_s)
        return pb.Empty()

    async def DeleteWebhook(self, request: pb.Webhook, _: object) -> pb.Empty:
        await self._database.delete_webhook(request.id)
        return pb.Empty()


def _rows(rows: Iterable[Stored]) -> list[pb.Row]:
    return [pb.Row(seq=row.seq, previous=row.previous, hash=row.hash, body=row.body) for row in rows]


@asynccontextmanager
async def serve_ledger(
    endpoint: Endpoint, database_url: str, nats_url: str, *, alone: bool = False, nats_tls: ssl.SSLContext | None = None
) -> AsyncIterator[Callable[[], Awaitable[None]]]:
    """Run the ledger-store, and yield a check of its bus.

    `alone` says that every worker is in this process, so all earlier ones are dead.
    """
    await migrate(database_url)
    async with (
        open_database(database_url) as database,
        await nats.connect(nats_url, tls=nats_tls, **CONNECT_OPTIONS) as bus,
    ):
        relay, views = Relay(database, bus), Views(database)
        if alone:
            await relay.start_afresh()
        await relay.sweep(starting=True)
        service = LedgerService(database, relay, views)
        async with serving(endpoint, ledger_pb2_grpc.add_LedgerServicer_to_server, service, STATUSES):
            tasks = [asyncio.create_task(relay.keep_sweeping()), asyncio.create_task(views.keep_current())]
            try:
                yield relay.check
            finally:
                for task in tasks:
                    task.cancel()
