"""Drops the transcripts of old runs. The chain, the proof and all that a replay needs stay."""

from datetime import UTC, datetime, timedelta
from typing import Any, LiteralString

from psycopg import AsyncConnection
from psycopg.abc import Params

from patchtrail_contracts.base import Ref, decode_artifact, digest_in, references
from patchtrail_contracts.events import RunEnded, StepRecorded
from patchtrail_contracts.record import verified
from patchtrail_contracts.report import Pruned
from patchtrail_ledger.server.database import Database

_HEADS = "SELECT id, head FROM streams WHERE head > 0"


class OneConnection(Database):
    """Reads on the connection that holds the lock, because waiting appends may hold all the others."""

    def __init__(self, connection: AsyncConnection) -> None:
        self._connection = connection

    async def query(self, statement: LiteralString, parameters: Params = ()) -> list[tuple[Any, ...]]:
        return await (await self._connection.execute(statement, parameters, binary=True)).fetchall()


async def prune(database: Database, days: int) -> Pruned:
    """Contents are shared, so one goes only if nothing but old runs' steps names it."""
    cutoff = datetime.now(UTC) - timedelta(days=days)
    expired: set[str] = set()
    kept: set[str] = set()
    read: dict[str, int] = {}

    async def mark(database: Database, stream: str) -> None:
        history = verified(await database.read(stream))
        old = any(isinstance(record.event, RunEnded) and record.at <= cutoff for record in history)
        steps = [record.event for record in history if old and isinstance(record.event, StepRecorded)]
        rest = [record.event for record in history if not (old and isinstance(record.event, StepRecorded))]
        await _collect(database, steps, expired)
        await _collect(database, rest, kept)
        read[stream] = len(history)

    for stream, _ in await database.query(_HEADS):
        await mark(database, stream)
    async with database.pool.connection() as connection, connection.transaction():
        # Appends wait from here on, so none can name a content between the last look and the delete.
        await connection.execute("LOCK TABLE artifacts IN SHARE ROW EXCLUSIVE MODE")
        locked = OneConnection(connection)
        for stream, head in await locked.query(_HEADS):
            if read.get(stream) != head:
                await mark(locked, stream)
        cursor = await connection.execute(
            "DELETE FROM artifacts WHERE digest = ANY(%b::bytea[]) RETURNING octet_length(content)",
            [[bytes.fromhex(name) for name in expired - kept]],
        )
        sizes = [size for (size,) in await cursor.fetchall()]
    return Pruned(len(sizes), sum(sizes))


async def _collect(database: Database, values: object, found: set[str]) -> None:
    """Add everything that `values` name, directly or through artifacts."""
    named = list(references(values))
    artifacts = [one.artifact for one in named if isinstance(one, Ref) and one.artifact not in found]
    found.update(map(digest_in, named))
    if artifacts:
        contents = await database.contents(artifacts)
        await _collect(database, [decode_artifact(content) for content in contents.values()], found)
