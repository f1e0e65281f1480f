"""The same tests, which wait rather than compute, on 1, 2, 4 and 8 tester processes of one slot each.

python -m tests.benchmarks.scaling [--testers 1 2 4 8] [--seconds 8]
"""

import argparse
import asyncio
import base64
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from pathlib import Path

from patchtrail_contracts.base import digest
from patchtrail_contracts.events import Requested, ShardTested, TestsTimed
from patchtrail_contracts.stages import Stage
from patchtrail_ledger.client import Entry
from tests.support.cluster import Cluster, all_but
from tests.support.repos import git, make_repo

# One run selects about a minute of tests, which is too little for eight shards of this length.
RUNS, FILES = 2, 4
TEST = """import time, unittest
from shop import price


class Waits(unittest.TestCase):
    def test_the_price_comes_after_a_wait(self):
        time.sleep({seconds})
        self.assertEqual(price(), 3)
"""
# The smallest test files are tried before any is selected.
QUICK = "import unittest\nclass Quick(unittest.TestCase):\n    def test_it(self): self.assertTrue(unittest)\n"


async def start(cluster, ledger, number, seconds):
    slow = {f"tests/test_slow_{file}.py": TEST.format(seconds=seconds) for file in range(FILES)}
    quick = {f"tests/test_quick_{file}.py": QUICK for file in range(3)}
    files = {"shop.py": "def price():\n    return 3\n", "tests/__init__.py": "", **slow, **quick}
    repo = make_repo(cluster.folder.resolve() / f"repos/{number}", files)
    (repo / "shop.py").write_text("def price():\n    return 1 + 2\n")
    # What an earlier run would have left.
    timed = Entry(TestsTimed(dict.fromkeys(slow, seconds)), "earlier")
    await ledger.append(f"test-durations/{digest(str(repo).encode())}", [timed], producer="benchmark")
    return cluster.post("checks", repo=str(repo), patch=base64.b64encode(git(repo, "diff")).decode())


async def time_the_tests(testers, seconds):
    """From the first shard's request to the last one's result, as the ledger has them."""
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder)) as cluster:
        cluster.serve(*all_but("tester"))
        for _ in range(testers):
            cluster.serve("tester", PATCHTRAIL_SLOTS="1")
        cluster.ready()
        async with aclosing(cluster.ledger()) as ledger:
            run_ids = [await start(cluster, ledger, number, seconds) for number in range(RUNS)]
            reports = [cluster.finished(run_id) for run_id in run_ids]
            records = [record for run_id in run_ids for record in await ledger.history(run_id)]
    assert all(sum("slow" in test for test in report["tests"]["ran"]) == FILES for report in reports), reports
    asked = [record.at for record in records if type(record.event) is Requested and record.event.stage is Stage.TEST]
    done = [record.at for record in records if isinstance(record.event, ShardTested)]
    return len(done), (max(done) - min(asked)).total_seconds()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--testers", type=int, nargs="+", default=[1, 2, 4, 8])
    parser.add_argument("--seconds", type=float, default=8, help="how long each test file waits")
    arguments = parser.parse_args()
    # The smallest count mostly sleeps, so the others run beside it, one after another, each on a cluster of its own.
    with ThreadPoolExecutor(2) as lanes:
        counts = sorted(arguments.testers)
        results = list(lanes.map(lambda count: asyncio.run(time_the_tests(count, arguments.seconds)), counts))
    work = results[0][1] * counts[0]
    for count, (shards, seconds) in zip(counts, results, strict=True):
        waiting = RUNS * FILES * arguments.seconds / count / seconds
        print(
            f"{count} testers: {shards} shards in {seconds:.1f} s; efficiency {work / count / seconds:.0%} against "
            f"{counts[0]}, and {waiting:.0%} against the tests' own time"
        )


if __name__ == "__main__":
    main()
