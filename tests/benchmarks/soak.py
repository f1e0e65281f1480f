"""Waves of many runs of the demo's issue at once, while workers, the ledger-store and NATS are killed at random.

python -m tests.benchmarks.soak [--runs 200] [--waves 4] [--seed 1] [--kill-every 8] [--limit 900]

With `--in-turn RUNS`, runs follow each other with a commit between them, and disk, memory and descriptors are shown.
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
from patchtrail_contracts.fold import fold
from patchtrail_contracts.report import report
from tests.benchmarks.soak_in_turn import run_in_turn
from tests.support.cluster import Cluster, all_but
from tests.support.repos import git

WORKERS = all_but("ledger-store", "gateway")


def megabytes(served):
    return round(served.metric("process_resident_memory_bytes") / 2**20)


def unfinished(cluster):
    with psycopg.connect(cluster.postgres.url) as database:
        return database.execute("SELECT count(*) FROM outbox").fetchone()[0]


def torment(cluster, victims, watched, chance, arguments):
    """Until nothing is left to deliver. Gives the kills, and the peak memory of each watched process."""
    kills, peaks = Counter(), dict.fromkeys(watched, 0)
    give_up, next_kill = time.monotonic() + arguments.limit, time.monotonic() + arguments.kill_every / 2
    while True:
        peaks = {name: max(peaks[name], megabytes(served)) for name, served in watched.items()}
        if not unfinished(cluster) or time.monotonic() > give_up:
            return kills, peaks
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


def start_wave(cluster, repo, runs):
    # With the bus down no run can move, so that all of them are under way at once.
    cluster.bus.kill()
    issue = {"repo": str(repo), "title": "Signed out", "body": ISSUE.read_text()}
    run_ids = [cluster.post("issues", **issue) for _ in range(runs)]
    cluster.bus.start()
    return run_ids


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--waves", type=int, default=4)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kill-every", type=float, default=8, help="seconds, on average")
    parser.add_argument(
        "--limit", type=float, default=900, help="seconds after which a wave's open runs count as wrong"
    )
    parser.add_argument("--in-turn", type=int, metavar="RUNS")
    arguments = parser.parse_args()
    if arguments.in_turn:
        run_in_turn(arguments.in_turn)
        return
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
        repo, chance, run_ids = create_repository(cluster.folder / "repos/demo"), random.Random(arguments.seed), []
        for wave in range(1, arguments.waves + 1):
            began = time.monotonic()
            run_ids += start_wave(cluster, repo, arguments.runs)
            kills, peaks = torment(cluster, victims, watched, chance, arguments)
            cluster.ready(victims["ledger-store"])
            print(f"wave {wave}: {time.monotonic() - began:.0f} s; kills {dict(kills)}; peak MiB {peaks}", flush=True)
        wrong, recorded = asyncio.run(faults(cluster, repo, run_ids))

    print(f"{len(run_ids)} runs, {arguments.runs} at once")
    print(f"model calls: {recorded} recorded, and {len(model.requests) - recorded} more that were in flight at a kill")
    print(f"wrong: {dict(wrong) or 'nothing'}")
    raise SystemExit(bool(wrong))


if __name__ == "__main__":
    main()
