"""How long each test file of a repository took, and shards of equal length."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import timedelta

from patchtrail_contracts.base import digest
from patchtrail_contracts.events import TestsTimed
from patchtrail_contracts.test_results import TestRun
from patchtrail_ledger.client import Entry
from patchtrail_runtime.job import Job
from patchtrail_testing.ids import file_of

#: The guess for a file that has never been timed.
UNKNOWN_S = 1.0
#: Less work than this is not worth a runner's start-up.
SHARD_S = 8.0
MOST_SHARDS = 32
#: After this a file that overran gets another try: the code that it tests may have become quicker.
SLOW_FOR = timedelta(days=7)


def _stream(job: Job) -> str:
    return f"test-durations/{digest(job.run.started.repo.encode())}"


async def past_durations(job: Job) -> TestsTimed:
    """Merges the recorded durations into one event."""
    known = TestsTimed({})
    for record in await job.ledger.history(_stream(job)):
        if isinstance(record.event, TestsTimed):
            known.seconds.update(record.event.seconds)
            if job.record.at - record.at < SLOW_FOR:
                known.overran.update(record.event.overran)
                known.parts.update(record.event.parts)
                known.versions.update(record.event.versions)
    return known


def seconds_by_file(runs: Sequence[TestRun]) -> dict[str, float]:
    taken: dict[str, float] = defaultdict(float)
    for case in (case for run in runs if not (run.aborted or run.limit) for case in run.cases):
        taken[file_of(case.id)] += case.seconds
    return dict(taken)


async def record_durations(job: Job, timed: TestsTimed) -> None:
    """Only new or changed durations are recorded, so the stream stays short however many runs there are."""
    known = (await past_durations(job)).seconds
    changed = {
        file: round(took, 3)
        for file, took in timed.seconds.items()
        if file not in known or not math.isclose(took, known[file], rel_tol=0.5, abs_tol=0.5)
    }
    if changed or timed.overran:
        entry = Entry(timed.replace(seconds=changed), f"{job.run.id}/{job.record.seq}")
        await job.ledger.append(_stream(job), [entry], producer=job.request.stage.service)


def split(files: Sequence[str], seconds: Mapping[str, float]) -> list[list[str]]:
    """At least one shard. The longest file goes first, each to the shard that has least."""
    cost = {file: seconds.get(file, UNKNOWN_S) for file in files}
    count = max(1, min(MOST_SHARDS, len(cost), int(sum(cost.values()) / SHARD_S)))
    shards: list[list[str]] = [[] for _ in range(count)]
    for file in sorted(cost, key=lambda each: (-cost[each], each)):
        min(shards, key=lambda shard: (sum(cost[each] for each in shard), len(shard))).append(file)
    return [sorted(shard) for shard in shards]
