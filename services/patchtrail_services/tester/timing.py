"""Optional test files that may be slow are tried on the base first, so that none holds up a shard.

Only the base decides what is too slow: a file that finishes there and hangs on the patch is the patch's fault.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from patchtrail_contracts.testing import TestRun, TestSetup
from patchtrail_services.shared.job import Job
from patchtrail_services.shared.testing import ids, run_tests
from patchtrail_services.shared.testing.baseline import remember
from patchtrail_services.tester.durations import seconds_by_file

#: A file's share of the budget.
SHARE = 1 / 6
#: A run is stopped after this many shares of processor time, which a busy machine does not use up any sooner.
_SHARES_A_RUN = 1.5
#: A test that waits uses no processor, so the clock has a limit too, this many times as long.
_PATIENCE = 5


@dataclass
class Timing:
    seconds: dict[str, float] = field(default_factory=dict)
    too_slow: list[str] = field(default_factory=list)
    #: The files that the budget did not last for.
    untried: list[str] = field(default_factory=list)


async def time_on_base(job: Job, setup: TestSetup, files: Sequence[str]) -> Timing:
    """`files` come likeliest first. The results are kept, so the shards need not run the base again."""
    settings, timing = job.run.settings, Timing()
    limit = settings.selection_budget_s * SHARE * _SHARES_A_RUN
    waiting, spent, number = [list(files)], 0.0, 0
    while (waiting := list(filter(None, waiting))) and spent < settings.selection_budget_s:
        batch, number = waiting.pop(0), number + 1
        name, timeout_s = f"timing-{number}", min(_PATIENCE * limit, settings.test_timeout_s)
        run = await run_tests(job, name, setup, job.run.workspace.base, batch, timeout_s=timeout_s, processor_s=limit)
        spent += min(run.seconds, limit)
        if run.limit == "time":
            waiting[:0] = _after_a_stop(timing, batch, run)
        else:
            await remember(job, name, setup, batch, run)
            timing.seconds |= seconds_by_file([run])
    timing.untried = [file for batch in waiting for file in batch]
    return timing


def _after_a_stop(timing: Timing, batch: list[str], run: TestRun) -> list[list[str]]:
    """Note what a stopped run shows, and give the batches that are still to try."""
    if len(batch) == 1:
        timing.too_slow += batch
        return []
    taken = seconds_by_file([run.but(limit=None)])
    running = ids.file_of(run.cases[-1].id) if taken else None
    if running not in batch:
        return [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
    finished = {file: taken[file] for file in batch if file in taken and file != running}
    timing.seconds |= finished
    if run.seconds - sum(finished.values()) >= run.seconds / _SHARES_A_RUN:
        timing.too_slow.append(running)
    return [[file for file in batch if file not in finished and file not in timing.too_slow]]
