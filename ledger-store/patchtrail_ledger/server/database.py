"""The statements of the log, the artifact store and the outbox."""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any, LiteralString, NamedTuple

from psycopg import AsyncConnection
from psycopg.abc import Params
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import AsyncConnectionPool

from patchtrail_contracts.record import Stored
from patchtrail_contracts.rpc import ledger_pb2 as pb

# libpq would wait for a vanished host as long as the kernel does, which is hours. The URL may say otherwise.
_TIMEOUTS = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 25_000}


class Due(NamedTuple):
    """An outbox row to publish."""

    stream: str
    seq: int
    service: str
    attempts: int = 0


class Queue(NamedTuple):
    unfinished: int = 0
    #: Those that no worker holds, and the age of the oldest of them.
    waiting: int = 0
    oldest_s: float = 0


class Database:
    def __init__(self, pool: AsyncConnectionPool) -> None:
        self.pool = pool

    async def query(self, statement: LiteralString, parameters: Params = ()) -> list[tuple[Any, ...]]:
        async with self.pool.connection() as connection:
            cursor = await connection.execute(statement, parameters, binary=True)
            return await cursor.fetchall() if cursor.description else []

    async def append(self, request: pb.AppendRequest) -> tuple[list[Stored], list[Due]]:
        rows = await self.query(
            "SELECT * FROM append(%s, %s, %b::text[], %b::bytea[], %b::text[], %b::bytea[], %b::bigint[], %s)",
            [
                request.stream,
                request.expected if request.HasField("expected") else None,
                [event.key for event in request.events],
                [event.body for event in request.events],
                [event.service for event in request.events],
                list(request.contents),
                list(request.settles),
                request.read_after if request.HasField("read_after") else None,
            ],
        )
        return [Stored(*row[:4]) for row in rows], [Due(request.stream, row[0], row[4]) for row in rows if row[4]]

    async def read(self, stream: str, after: int = 0) -> list[Stored]:
        rows = await self.query(
            "SELECT seq, previous, hash, body FROM events WHERE stream = %s AND seq > %s ORDER BY seq", [stream, after]
        )
        return [Stored(*row) for row in rows]

    async def claim(self, stream: str, seq: int, worker: str, lease_s: float) -> tuple[int, Due | None]:
        """The count of attempts, and the row if it must go to the back of its queue instead."""
        statement = "SELECT * FROM claim_in_turn(%s, %s, %s, %s)"
        [(attempts, service)] = await self.query(statement, [stream, seq, worker, lease_s])
        return attempts, Due(stream, seq, service) if service else None

    async def contents(self, digests: Sequence[str], enough: int = 2**62) -> dict[str, bytes]:
        """No more are given once they come to `enough` bytes."""
        rows = await self.query(
            """SELECT digest, content FROM (
                   SELECT *, sum(octet_length(content)) OVER (ROWS UNBOUNDED PRECEDING) AS so_far
                   FROM artifacts WHERE digest = ANY(%b::bytea[])) found
               WHERE so_far - octet_length(content) < %s""",
            [[bytes.fromhex(digest) for digest in digests], enough],
        )
        return {digest.hex(): content for digest, content in rows}

    async def put_snapshot(self, pack: pb.SnapshotPack) -> None:
        await self.query(
            "INSERT INTO snapshots (tree, repo, basis, parts) VALUES (%s, %s, %s, %s) ON CONFLICT DO NOTHING",
            [pack.tree, pack.repo, pack.basis or None, list(pack.parts)],
        )

    async def snapshot_chain(self, repo: str, tree: str) -> list[pb.SnapshotPack]:
        rows = await self.query(
            """WITH RECURSIVE chain AS (
                   SELECT *, 0 AS depth FROM snapshots WHERE tree = coalesce(
                       nullif(%s, ''), (SELECT tree FROM snapshots WHERE repo = %s ORDER BY stored_at DESC LIMIT 1))
                   UNION ALL SELECT s.*, depth + 1 FROM snapshots s JOIN chain ON s.tree = chain.basis)
               SELECT repo, tree, basis, parts FROM chain ORDER BY depth DESC""",
            [tree, repo],
        )
        return [pb.SnapshotPack(repo=row[0], tree=row[1], basis=row[2], parts=row[3]) for row in rows]

    async def unattended(self, quiet_s: float) -> list[Due]:
        """Deliveries that no live worker holds and that were last published more than `quiet_s` ago."""
        rows = await self.query(
            """UPDATE outbox SET published_at = now() WHERE (stream, seq) IN (
                   SELECT stream, seq FROM outbox
                   WHERE leased_until <= now() AND published_at <= now() - make_interval(secs => %s)
                   FOR UPDATE SKIP LOCKED)
               RETURNING stream, seq, service, attempts""",
            [quiet_s],
        )
        return [Due(*row) for row in rows]

    async def queues(self) -> defaultdict[str, Queue]:
        rows = await self.query(
            """SELECT service, count(*), count(since), coalesce(extract(epoch FROM now() - min(since))::float, 0)
               FROM (SELECT service, CASE WHEN leased_until <= now() THEN queued_at END AS since FROM outbox) deliveries
               GROUP BY service"""
        )
        return defaultdict(Queue, {service: Queue(*rest) for service, *rest in rows})

    async def put_webhook(self, webhook: pb.Webhook) -> None:
        await self.query(
            """INSERT INTO inbox (id, content, due_at) VALUES (%s, %b, now() + make_interval(secs => %s))
               ON CONFLICT DO NOTHING""",
            [webhook.id, webhook.content, webhook.hold_s],
        )

    async def take_webhook(self, hold_s: float) -> pb.Webhook:
        rows = await self.query(
            """UPDATE inbox SET attempts = attempts + 1, due_at = now() + make_interval(secs => %s)
               WHERE id = (SELECT id FROM inbox WHERE due_at <= now() ORDER BY due_at LIMIT 1 FOR UPDATE SKIP LOCKED)
               RETURNING id, content, attempts""",
            [hold_s],
        )
        return next((pb.Webhook(id=row[0], content=row[1], attempts=row[2]) for row in rows), pb.Webhook())

    async def hold_webhook(self, webhook_id: str, hold_s: float) -> None:
        statement = "UPDATE inbox SET due_at = now() + make_interval(secs => %s) WHERE id = %s"
        await self.query(statement, [hold_s, webhook_id])

    async def delete_webhook(self, webhook_id: str) -> None:
        await self.query("DELETE FROM inbox WHERE id = %s", [webhook_id])

    async def drop_leases(self) -> None:
        await self.query("UPDATE outbox SET leased_until = '-infinity'")


async def _configure(connection: AsyncConnection) -> None:
    """Whatever the server's defaults: an append waits for the one before it and then sees it, and is durable."""
    await connection.execute("SET default_transaction_isolation = 'read committed'")
    await connection.execute(
        "SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'"
    )


@asynccontextmanager
async def open_database(url: str) -> AsyncIterator[Database]:
    # With a database in SQL_ASCII, psycopg would otherwise give bytes for text.
    options = {**_TIMEOUTS, **conninfo_to_dict(url), "client_encoding": "utf8", "autocommit": True}
    pool = AsyncConnectionPool(
        min_size=2, max_size=12, timeout=3, reconnect_timeout=2, kwargs=options, configure=_configure, open=False
    )
    async with pool:
        yield Database(pool)
