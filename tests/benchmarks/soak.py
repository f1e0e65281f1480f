"""Many runs of the demo's issue at once, while workers, the ledger-store and NATS are killed at random.

python -m tests.benchmarks.soak [--runs 200] [--seed 1] [--kill-every 8] [--limit 900]
"""

import argparse
import asyncio
import random
import tempfile
import time
from collections import Counter
from contextlib import aclosing
from pathlib import Path

import psycopg

from patchtrail.demo import ISSUE, create_repository, recorded_replies
from patchtrail.demo.scripted import ScriptedModel
from patchtrail_contracts.events import Requested, Result, RunEnded
from patchtrail_contracts.report import report
from patchtrail_contracts.run import fold
from tests.deploy.cluster import Cluster, all_but
from tests.support.repos import git

WORKERS = all_but("ledger-store", "gateway")


def megabytes(served):
    return round(served.metric("process_resident_memory_bytes") / 2**20)


def progress(cluster):
    with psycopg.connect(cluster.postgres.url) as database:
        return database.execute("SELECT (SELECT count(*) FROM events), (SELECT count(*) FROM outbox)").fetchone()


def torment(cluster, victims, watched, arguments):
    """Until nothing is left to deliver. Gives the kills, and the watched processes' memory by events stored."""
    chance, kills, memory = random.Random(arguments.seed), Counter(), []
    give_up, next_kill = time.monotonic() + arguments.limit, time.monotonic() + arguments.kill_every / 2
    while True:
        events, unfinished = progress(cluster)
        memory.append((events, [megabytes(served) for served in watched]))
        if not unfinished or time.monotonic() > give_up:
            return kills, memory
        if time.monotonic() > next_kill:
            [name] = chance.choices([*victims], weights=[3, 1, 1])
            victims[name].kill()
            victims[name].start()
            kills[name] += 1
            next_kill = time.monotonic() + arguments.kill_every * chance.uniform(0.5, 1.5)
        time.sleep(1)


async def faults(cluster, repo, run_ids):
    """What is wrong with the runs' ends, by kind, and how many model calls they recorded."""
    refs = git(repo, "for-each-ref", "--format=%(refname:short) %(objectname) %(tree)", "refs/heads/patchtrail")
    branches = {name: rest for name, *rest in map(str.split, refs.decode().splitlines())}
    found = Counter({"stray branch": max(0, len(branches) - len(run_ids))})
    found["another tree"] = len({tree for _, tree in branches.values()}) - 1
    calls = 0
    async with aclosing(cluster.ledger()) as ledger:
        for run_id in run_ids:
            history = await ledger.history(run_id)
            ended = report(run := fold(history))
            asked = [record.seq for record in history if isinstance(record.event, Requested)]
            answered = sorted(record.cause for record in history if isinstance(record.event, Result))
            found[f"{run.status}: {ended.failure and ended.failure.reason}"] += run.status != "completed"
            found["not one result a request"] += asked != answered
            found["not one end"] += sum(isinstance(record.event, RunEnded) for record in history) != 1
            found["not its branch"] += branches.get(ended.branch, [""])[0] != ended.commit
            calls += run.usage.model_calls
    return +found, calls


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kill-every", type=float, default=8, help="seconds, on average")
    parser.add_argument("--limit", type=float, default=900, help="seconds after which unfinished runs count as wrong")
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedModel(recorded_replies()) as model,
        Cluster(Path(folder), model) as cluster,
    ):
        victims = {"workers": cluster.serve(*WORKERS), "ledger-store": cluster.serve("ledger-store")}
        victims["NATS"] = cluster.bus
        # Memory can be followed only in processes that live throughout.
        watched = {"workers": cluster.serve(*WORKERS), "gateway": cluster.serve("gateway")}
        cluster.ready()
        repo, began = create_repository(cluster.folder / "repos/demo"), time.monotonic()
        # With the bus down no run can move, so that all of them are under way at once.
        cluster.bus.kill()
        issue = {"repo": str(repo), "title": "Signed out", "body": ISSUE.read_text()}
        run_ids = [cluster.post("issues", **issue) for _ in range(arguments.runs)]
        cluster.bus.start()
        kills, memory = torment(cluster, victims, watched.values(), arguments)
        seconds = time.monotonic() - began
        cluster.ready(victims["ledger-store"])
        wrong, recorded = asyncio.run(faults(cluster, repo, run_ids))

    events = memory[-1][0]
    print(f"{len(run_ids)} runs at once, {events:,} events, {seconds:.0f} s; kills: {dict(kills)}")
    print(f"model calls: {recorded} recorded, and {len(model.requests) - recorded} more that were in flight at a kill")
    quarters = [next(sizes for stored, sizes in memory if stored >= events * part / 4) for part in (1, 2, 3, 4)]
    for name, sizes in zip(watched, zip(*quarters, strict=True), strict=True):
        print(f"{name}, MiB after each quarter of the events: {', '.join(map(str, sizes))}")
    print(f"wrong: {dict(wrong) or 'nothing'}")
    raise SystemExit(bool(wrong))


if __name__ == "__main__":
    main()
