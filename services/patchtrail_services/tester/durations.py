"""What earlier verdicts learned about a suite: how long its files take, and whether their order matters."""

import math
from collections.abc import Iterable, Sequence
from datetime import timedelta

from patchtrail_contracts.base import digest
from patchtrail_contracts.events import TestsTimed
from patchtrail_contracts.test_results import TestRun
from patchtrail_ledger.client import Entry
from patchtrail_runtime.job import Job
from patchtrail_testing.ids import file_of

#: The most that is put down to a runner's start when a single run cannot show it.
_USUAL_STARTUP_S = 1.0
#: After this, shards get another try: the tests may have been made independent.
_ORDER_MATTERS_FOR = timedelta(days=7)


def _stream(job: Job) -> str:
    return f"test-durations/{digest(job.run.started.repo.encode())}"


async def past_durations(job: Job) -> TestsTimed:
    """Merges the recorded durations into one event."""
    seconds: dict[str, float] = {}
    startup_s, needs_order = 0.0, False
    for record in await job.ledger.history(_stream(job)):
        if isinstance(timed := record.event, TestsTimed):
            seconds |= timed.seconds
            startup_s = timed.startup_s or startup_s
            needs_order |= timed.needs_order and job.record.at - record.at < _ORDER_MATTERS_FOR
    return TestsTimed(seconds, startup_s, needs_order)


def measured(runs: Sequence[TestRun], files: Iterable[str]) -> TestsTimed:
    """Shares out each run's time among its files. Those of `files` that no run reports take none.

    The tests' own times leave out imports, and add up to too much where a runner works in parallel.
    """
    runs = [run for run in runs if run.cases and not (run.aborted or run.limit)]
    overheads = [max(0, run.seconds - sum(case.seconds for case in run.cases)) for run in runs]
    startup_s = min(overheads) if len(runs) > 1 else min([*overheads, _USUAL_STARTUP_S])
    # A file may be spread over several runs, and a test may be in two.
    tests: dict[str, float] = {}
    for run, overhead in zip(runs, overheads, strict=True):
        scale = min(1, run.seconds / (sum(case.seconds for case in run.cases) or 1))
        tests |= {case.id: case.seconds * scale + (overhead - startup_s) / len(run.cases) for case in run.cases}
    seconds = dict.fromkeys(files, 0.0)
    for test, took in tests.items():
        seconds[file_of(test)] = seconds.get(file_of(test), 0) + took
    return TestsTimed(seconds, startup_s)


async def record_durations(job: Job, timed: TestsTimed) -> None:
    """Only new or changed durations are recorded, so the stream stays short however many runs there are."""
    known = await past_durations(job)
    changed = {
        file: round(took, 3)
        for file, took in timed.seconds.items()
        if file not in known.seconds or not math.isclose(took, known.seconds[file], rel_tol=0.25, abs_tol=0.25)
    }
    if changed or timed.needs_order > known.needs_order:
        entry = Entry(timed.replace(seconds=changed), f"{job.run.id}/{job.record.seq}")
        await job.ledger.append(_stream(job), [entry], producer=job.request.stage.service)
