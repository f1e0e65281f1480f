"""Brings a database up to this release's schema with the numbered files in `migrations/`."""

from pathlib import Path

import psycopg

from patchtrail_contracts.errors import BadInput

MIGRATIONS = Path(__file__).with_name("migrations")


async def migrate(database_url: str) -> None:
    files = {int(path.name.partition("_")[0]): path for path in MIGRATIONS.glob("*.sql")}
    async with await psycopg.AsyncConnection.connect(database_url) as connection, connection.transaction():
        await connection.execute("SELECT pg_advisory_xact_lock(hashtext('patchtrail migrations'))")
        await connection.execute("CREATE TABLE IF NOT EXISTS migrations (number integer PRIMARY KEY)")
        applied = {number async for (number,) in await connection.execute("SELECT number FROM migrations")}
        if applied - files.keys():
            raise BadInput("This ledger was written by a newer Patchtrail; upgrade to open it.")
        for number in sorted(files.keys() - applied):
            await connection.execute(files[number].read_bytes())
            await connection.execute("INSERT INTO migrations VALUES (%s)", [number])
