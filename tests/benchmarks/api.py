"""How long the list, one run and the metrics take with many runs stored.

    python -m tests.benchmarks.api [RUNS] [REQUESTS]

One real run is copied under new ids, with valid hash chains. Its rows in the views are spread over a year.
"""

import asyncio
import secrets
import statistics
import sys
import time

import psycopg

from patchtrail_contracts.record import GENESIS, chain_hash
from tests.support.in_process_stack import local_site, servers, shared_site


def multiply(database_url, model, ids):
    with psycopg.connect(database_url) as connection, connection.cursor() as cursor:
        rows = cursor.execute("SELECT seq, key, body FROM events WHERE stream = %s ORDER BY seq", [model]).fetchall()
        with cursor.copy("COPY events FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(["text", "int8", "text", "bytea", "bytea", "bytea"])
            for run_id in ids:
                previous = GENESIS
                for seq, key, original in rows:
                    body = original.replace(model.encode(), run_id.encode())
                    copy.write_row((run_id, seq, key, previous, previous := chain_hash(previous, seq, body), body))
        for statement in (
            """INSERT INTO streams SELECT stream, seq, hash, false FROM events
                   WHERE seq = %(last)s AND stream <> %(model)s""",
            """INSERT INTO runs SELECT new, version, repo, status, started_at - random() * interval '365 days',
                   replace(report::text, id, new)::json FROM runs, unnest(%(ids)s::text[]) new""",
            """INSERT INTO tallies SELECT r.id, r.repo, r.started_at::date, t.counts FROM runs r, tallies t
                   WHERE r.id <> t.id""",
        ):
            cursor.execute(statement, {"last": len(rows), "model": model, "ids": ids})
        cursor.execute("ANALYZE")
    return len(rows)


async def main(runs=10_000, requests=50):
    with servers() as on:
        async with local_site(on) as site:
            model = (await site.fix())["run_id"]
            await site.json("/v1/runs")
        ids = [secrets.token_hex(6) for _ in range(runs - 1)]
        events = await asyncio.to_thread(multiply, on.database_url, model, ids)
        async with shared_site(on) as site:
            print(f"{(await site.json('/v1/stats'))['runs']:,} runs of {events} events")
            for name, path in {
                "list of 50": "/v1/runs",
                "a later page": "/v1/runs?before={}",
                "a status that no run has": "/v1/runs?status=waiting",
                "one run, not cached": "/v1/runs/{}",
                "metrics": "/v1/stats",
            }.items():
                times = []
                for run_id in ids[:requests]:
                    began = time.perf_counter()
                    (await site.get(path.format(run_id))).raise_for_status()
                    times.append(1000 * (time.perf_counter() - began))
                best, median, worst = min(times), statistics.median(times), max(times)
                print(f"{name:<26} best {best:6.1f} ms, median {median:6.1f} ms, worst {worst:6.1f} ms")


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
