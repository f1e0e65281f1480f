"""Views of the log. They catch up when they are read and in the background, so appends never wait for them."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable
from datetime import date

import msgspec
import psycopg

from patchtrail_contracts.artifacts import Issue
from patchtrail_contracts.base import decode_artifact
from patchtrail_contracts.events import RunStarted, StepRecorded, TestsCompared
from patchtrail_contracts.fold import fold
from patchtrail_contracts.metrics import StatsQuery, Tally, stats, tally
from patchtrail_contracts.record import verified
from patchtrail_contracts.report import RunsQuery, report
from patchtrail_ledger.server.database import Database
from patchtrail_ledger.server.retention import prune

CATCH_UP_S = 10
# A row that an earlier release wrote lacks the later fields.
_SUMS = ", ".join(f"coalesce(sum(counts[{number + 1}]), 0)" for number in range(len(Tally._fields)))
# Postgres reads no field of JSON that has a NUL anywhere, as a quoted log may.
_TITLE = r"replace(report::text, '\u0000', '\u0020')::json ->> 'title'"

log = logging.getLogger(__name__)


class Views:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._catching_up = asyncio.Lock()
        self._views: dict[str, Callable[[bytes], Awaitable[bytes]]] = {
            "runs": self._runs,
            "stats": self._stats,
            "spent_today": self._spent_today,
            "backlog": self._backlog,
            "rebuild": self._rebuild,
            "prune": self._prune,
        }

    async def query(self, view: str, arguments: bytes) -> bytes:
        return await self._views[view](arguments)

    async def keep_current(self) -> None:
        while True:
            await asyncio.sleep(CATCH_UP_S)
            try:
                await self._catch_up()
            except psycopg.Error as error:
                log.warning("the views are behind: %r", error)

    async def _catch_up(self) -> None:
        async with self._catching_up:
            for stream, head in await self._database.query("SELECT id, head FROM streams WHERE stale"):
                try:
                    await self._project(stream)
                except (ValueError, msgspec.MsgspecError):
                    log.exception("%s cannot be read, and is left out of the views", stream)
                await self._database.query(
                    "UPDATE streams SET stale = false WHERE id = %s AND head = %s", [stream, head]
                )

    async def _project(self, stream: str) -> None:
        records = verified(await self._database.read(stream))
        if not isinstance(records[0].event, RunStarted):
            return
        run = fold(records)
        reports = [record.event.report.artifact for record in records if isinstance(record.event, TestsCompared)]
        stored = await self._database.contents([run.started.issue.artifact, *reports])
        artifacts = {digest: decode_artifact(content) for digest, content in stored.items()}
        title = next((issue.title for issue in artifacts.values() if isinstance(issue, Issue)), None)
        summary = report(run).replace(title=title, started_at=records[0].at)
        await self._database.query(
            """INSERT INTO runs VALUES (%s, %s, %s, %s, %s, %s::json) ON CONFLICT (id) DO UPDATE
               SET version = excluded.version, status = excluded.status, report = excluded.report
               WHERE runs.version <= excluded.version""",
            [run.id, run.version, run.started.repo, run.status, records[0].at, msgspec.json.encode(summary).decode()],
        )
        if (counts := tally(run, records, artifacts)).runs:
            await self._database.query(
                "INSERT INTO tallies VALUES (%s, %s, %s, %s) ON CONFLICT (id) DO UPDATE SET counts = excluded.counts",
                [run.id, run.started.repo, records[0].at.date(), list(map(float, counts))],
            )
        spent: defaultdict[date, float] = defaultdict(float)
        for record in records:
            if isinstance(record.event, StepRecorded) and record.event.usage:
                spent[record.at.date()] += record.event.usage.cost_usd
        for day, cost in spent.items():
            await self._database.query(
                """INSERT INTO spending VALUES (%s, %s, %s)
                   ON CONFLICT (id, day) DO UPDATE SET cost_usd = excluded.cost_usd""",
                [day, run.id, cost],
            )

    async def _spent_today(self, _: bytes) -> bytes:
        await self._catch_up()
        [(cost,)] = await self._database.query(
            "SELECT coalesce(sum(cost_usd), 0) FROM spending WHERE day = (now() AT TIME ZONE 'UTC')::date"
        )
        return msgspec.json.encode(cost)

    async def _stats(self, arguments: bytes) -> bytes:
        await self._catch_up()
        rows = await self._database.query(
            f"""SELECT day, {_SUMS} FROM tallies
                WHERE (%(repo)s::text IS NULL OR repo = %(repo)s)
                  AND (%(days)s::int IS NULL OR day > (now() AT TIME ZONE 'UTC')::date - %(days)s::int)
                  AND (%(runs)s::text[] IS NULL OR id = ANY(%(runs)s::text[]))
                GROUP BY day""",
            msgspec.structs.asdict(msgspec.json.decode(arguments, type=StatsQuery)),
        )
        return msgspec.json.encode(stats({day: Tally(*sums) for day, *sums in rows}))

    async def _runs(self, arguments: bytes) -> bytes:
        await self._catch_up()
        wanted = msgspec.json.decode(arguments, type=RunsQuery)
        rows = await self._database.query(
            f"""SELECT report::text FROM runs
               WHERE (%(repo)s::text IS NULL OR repo = %(repo)s)
                 AND (%(status)s::text IS NULL OR status = %(status)s)
                 AND (%(prefix)s::text IS NULL OR starts_with(id, %(prefix)s))
                 AND NOT EXISTS (SELECT FROM unnest(%(words)s::text[]) AS word
                                 WHERE strpos(lower(coalesce({_TITLE}, '')), lower(word)) = 0)
                 AND (%(before)s::text IS NULL
                      OR (started_at, id) < (SELECT started_at, id FROM runs WHERE id = %(before)s))
               ORDER BY started_at DESC, id DESC LIMIT %(limit)s""",
            msgspec.structs.asdict(wanted) | {"words": list(wanted.words)},
        )
        return f"[{','.join(row[0] for row in rows)}]".encode()

    async def _backlog(self, _: bytes) -> bytes:
        """How many deliveries each service has yet to finish."""
        rows = await self._database.query("SELECT service, count(*) FROM outbox GROUP BY service")
        return msgspec.json.encode(dict(rows))

    async def _prune(self, days: bytes) -> bytes:
        return msgspec.json.encode(await prune(self._database, int(days)))

    async def _rebuild(self, _: bytes) -> bytes:
        async with self._catching_up:
            await self._database.query("WITH emptied AS (DELETE FROM runs) UPDATE streams SET stale = true")
        await self._catch_up()
        return b"null"
