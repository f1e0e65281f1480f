"""One run's suite, whose tests wait rather than compute, on 1 and on 8 tester processes of one slot each.

python -m tests.benchmarks.scaling [--testers 1 2 4 8] [--files 32] [--seconds 5] [--untimed]
"""

import argparse
import asyncio
import base64
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from pathlib import Path

from patchtrail_contracts.base import digest
from patchtrail_contracts.events import Requested, ShardTested, TestsCompared, TestsTimed
from patchtrail_contracts.stages import Stage
from patchtrail_ledger.client import Entry
from tests.support.cluster import Cluster, all_but
from tests.support.repos import git, make_repo

TEST = """import time, unittest
from shop import price


class Waits(unittest.TestCase):
    def test_the_price_comes_after_a_wait(self):
        time.sleep({seconds})
        self.assertEqual(price(), 3)
"""


async def start(cluster, ledger, options):
    tests = {f"tests/test_{file:02}.py": TEST.format(seconds=options.seconds) for file in range(options.files)}
    files = {"shop.py": "def price():\n    return 3\n", "tests/__init__.py": "", **tests}
    repo = make_repo(cluster.folder.resolve() / "repos/shop", files)
    (repo / "shop.py").write_text("def price():\n    return 1 + 2\n")
    if not options.untimed:
        # What an earlier run would have left.
        timed = Entry(TestsTimed(dict.fromkeys(tests, options.seconds), 0.1), "earlier")
        await ledger.append(f"test-durations/{digest(str(repo).encode())}", [timed], producer="benchmark")
    return cluster.post("checks", repo=str(repo), patch=base64.b64encode(git(repo, "diff")).decode())


async def time_the_verdict(testers, options):
    """From the request to select the tests to the verdict, as the ledger has them."""
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder)) as cluster:
        cluster.serve(*all_but("tester"))
        for _ in range(testers):
            cluster.serve("tester", PATCHTRAIL_SLOTS="1")
        cluster.ready()
        async with aclosing(cluster.ledger()) as ledger:
            run_id = await start(cluster, ledger, options)
            report = cluster.finished(run_id, 2 * options.files * options.seconds + 120)
            records = await ledger.history(run_id)
    assert report["task"]["status"] == "completed" and len(report["tests"]["ran"]) == options.files, report
    asked = next(record.at for record in records if record.event == Requested(Stage.SELECT))
    done = next(record.at for record in records if isinstance(record.event, TestsCompared))
    return sum(isinstance(record.event, ShardTested) for record in records) - 1, (done - asked).total_seconds()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--testers", type=int, nargs="+", default=[1, 8])
    parser.add_argument("--files", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=5, help="how long each test file waits")
    parser.add_argument("--untimed", action="store_true", help="as a repository's first run, with no durations")
    options = parser.parse_args()
    # The smallest count mostly sleeps, so the others run beside it, one after another, each on a cluster of its own.
    with ThreadPoolExecutor(2) as lanes:
        counts = sorted(options.testers)
        results = list(lanes.map(lambda count: asyncio.run(time_the_verdict(count, options)), counts))
    work = results[0][1] * counts[0]
    for count, (shards, seconds) in zip(counts, results, strict=True):
        waiting = options.files * options.seconds / count / seconds
        print(
            f"{count} testers: {shards} shards in {seconds:.1f} s; efficiency {work / count / seconds:.0%} against "
            f"{counts[0]}, and {waiting:.0%} against the tests' own time"
        )


if __name__ == "__main__":
    main()
