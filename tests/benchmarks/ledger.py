"""Appends a second and the time of a hop, on an empty ledger and on a full one, with pgbench beside them.

python -m tests.benchmarks.ledger [--stored 1000000] [--seconds 5]
"""

import argparse
import asyncio
import os
import re
import secrets
import statistics
import subprocess
import tempfile
import time
from contextlib import aclosing
from pathlib import Path

import psycopg
import uvloop

from patchtrail.local.servers import programs
from patchtrail_contracts.artifacts import Issue
from patchtrail_contracts.base import Blob
from patchtrail_contracts.events import Requested, Result, RunStarted, StepRecorded, Usage
from patchtrail_contracts.sandbox import Environment
from patchtrail_contracts.settings import Delivery, Identity, Settings, Snapshot
from patchtrail_contracts.stages import Stage
from patchtrail_ledger.client import Entry
from patchtrail_runtime.consumers import Consumer, consuming
from patchtrail_runtime.job import Resources
from patchtrail_runtime.worker import Worker
from tests.support.cluster import Cluster

RUNS_AT_ONCE = 32
EVENTS_A_RUN = 60
HOPS = 300
TRACE = f"00-{'a' * 32}-{'b' * 16}-01"
STEP = StepRecorded("model-1", "model", Blob.of(b"reply"), 1.5, Usage(1, 2000, 200))
# The same function, the same size of row and the same number of runs, with nothing in between.
PGBENCH = rf"""\set n :n + 1
\set run :n / {EVENTS_A_RUN}
SELECT * FROM append(concat('pgbench-', :tag::text, '-', :client_id::text, '-', :run::text), NULL, ARRAY[:n::text],
    ARRAY[convert_to(repeat('x', :size::int), 'UTF8')], ARRAY[''], '{{}}', '{{}}', NULL);
"""


async def start_run(ledger):
    run_id, issue = secrets.token_hex(6), ledger.keep(Issue("Something is wrong", ""))
    started = RunStarted(
        "/repo", Snapshot("0" * 40, "0" * 40), issue, Settings(), Environment(), Delivery("none"), Identity("A", "a@b")
    )
    await ledger.append(run_id, [Entry(started, "started")], producer="benchmark", trace=TRACE)
    return run_id


async def appends_a_second(ledger, seconds):
    began, count = time.monotonic(), 0

    async def one_run_after_another():
        nonlocal count
        while True:
            run_id = await start_run(ledger)
            count += 1
            for number in range(1, EVENTS_A_RUN):
                if time.monotonic() > began + seconds:
                    return
                await ledger.append(run_id, [Entry(STEP, f"1/{number}")], producer="benchmark", trace=TRACE)
                count += 1

    await asyncio.gather(*(one_run_after_another() for _ in range(RUNS_AT_ONCE)))
    return count / (time.monotonic() - began)


async def hop_milliseconds(cluster, ledger):
    """From before one client's append until the handler runs in a worker that has a client of its own."""
    reached, hops = asyncio.Queue(), []

    async def handler(_):
        reached.put_nowait(time.perf_counter())
        return Result()

    async with aclosing(cluster.ledger()) as other:
        worker = Worker(Resources(other, None, None, cluster.folder), {Stage.SEARCH: handler})

        async def settle(pointer):
            await other.append(pointer.stream, [], producer="benchmark", settles=[pointer.seq])
            reached.put_nowait(None)

        async with consuming(cluster.bus.url, {"search": Consumer(worker, 4), "orchestrator": Consumer(settle, 1)}):
            for number in range(HOPS):
                if number % (EVENTS_A_RUN // 2) == 0:
                    run_id = await start_run(ledger)
                began = time.perf_counter()
                await ledger.append(run_id, [Entry(Requested(Stage.SEARCH), f"{number}", "search")], producer="b")
                hops.append(await reached.get() - began)
                await reached.get()
    return 1000 * statistics.median(hops), 1000 * statistics.quantiles(hops, n=20)[-1]


def pgbench(cluster, seconds):
    with psycopg.connect(cluster.postgres.url) as database:
        [(size,)] = database.execute("SELECT length(body) FROM events WHERE key = '1/1' LIMIT 1")
    script = cluster.folder / "append.sql"
    script.write_text(PGBENCH)
    options = ["-n", "-M", "prepared", "-c", "12", "-T", str(seconds), "-f", script]
    variables = [f"-D{name}={value}" for name, value in {"n": 0, "size": size, "tag": time.time_ns()}.items()]
    program = programs.postgres().with_name("pgbench")
    said = subprocess.run([program, *options, *variables, cluster.postgres.url], capture_output=True, text=True)
    assert said.returncode == 0, said.stderr
    with psycopg.connect(cluster.postgres.url) as database:
        database.execute("UPDATE streams SET stale = false WHERE stale")  # Its rows are not events.
    return float(re.search(r"tps = ([\d.]+)", said.stdout)[1])


def fill(cluster, events):
    """Copies of one run's rows under random ids, so that new runs land all over the indexes."""
    with psycopg.connect(cluster.postgres.url, autocommit=True) as database:
        database.execute(
            """WITH longest AS (SELECT id, head FROM streams WHERE length(id) = 12 ORDER BY head DESC LIMIT 1),
               copies AS (INSERT INTO streams (id, head, stale)
                          SELECT left(md5(n::text), 13), head, false FROM longest, generate_series(0, %s / head) n
                          RETURNING id),
               model AS MATERIALIZED (SELECT * FROM events WHERE stream = (SELECT id FROM longest))
               INSERT INTO events
               SELECT copies.id, seq, key, previous, hash, body
               FROM (SELECT * FROM copies ORDER BY id) copies, model""",
            [events],
        )
        database.execute("VACUUM ANALYZE")
        database.execute("CHECKPOINT")


async def measure(cluster, seconds):
    server = cluster.serve("ledger-store")
    await asyncio.to_thread(cluster.ready, server)
    with psycopg.connect(cluster.postgres.url) as database:
        [(stored,)] = database.execute("SELECT count(*) FROM events")
    async with aclosing(cluster.ledger()) as ledger:
        median, slow = await hop_milliseconds(cluster, ledger)
        before = time.process_time(), server.metric("process_cpu_seconds_total")
        rate = await appends_a_second(ledger, seconds)
        after = time.process_time(), server.metric("process_cpu_seconds_total")
    server.kill()
    client, store = (1e6 * (b - a) / (rate * seconds) for a, b in zip(before, after, strict=True))
    print(
        f"{stored:>9,} events stored: {rate:,.0f} appends/s (pgbench {pgbench(cluster, seconds):,.0f}; CPU for each: "
        f"client {client:.0f} µs, ledger-store {store:.0f} µs); hop median {median:.1f} ms, 95% {slow:.1f} ms",
        flush=True,
    )
    return rate, median


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stored", type=int, default=1_000_000)
    parser.add_argument("--seconds", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder)) as cluster:
        print(f"{RUNS_AT_ONCE} runs at once, {os.cpu_count()} cores, fsync and synchronous_commit on")
        rate, hop = uvloop.run(measure(cluster, arguments.seconds))
        if arguments.stored:
            fill(cluster, arguments.stored)
            full_rate, full_hop = uvloop.run(measure(cluster, arguments.seconds))
            print(f"change when full: appends {full_rate / rate - 1:+.0%}, hop {full_hop / hop - 1:+.0%}")


if __name__ == "__main__":
    main()
