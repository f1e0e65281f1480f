"""Repeats that tell a break from chance. A test is flaky only if it was seen to fail on the base."""

import asyncio
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from patchtrail_contracts.test_results import ShardOutcome, TestRun
from patchtrail_contracts.workspace import Workspace
from patchtrail_services.tester.run_log import RunLog, Scope
from patchtrail_services.tester.verdict import passes, was_red
from patchtrail_testing.labels import AGAIN, BASE, SEED
from patchtrail_testing.results import RED, Statuses, red, status_of, statuses

#: A failure is steady once it has come back this often while the base passed; once is enough for a slow test.
STEADY_ROUNDS, SLOW_S = 2, 5
MOST_ROUNDS, BUDGET_S = 10, 60

_CLASH = re.compile(r"(?i)address already in use|EADDRINUSE|database is locked")


def clashed(run: TestRun) -> set[str]:
    """The tests that failed for want of a port or a lock, which a run beside this one may have held."""
    return {case.id for case in run.cases if case.status in RED and _CLASH.search(case.message)}


@dataclass
class Tally:
    """For each test, whether it passed in each run on the base and on the patch."""

    base: dict[str, list[bool]] = field(default_factory=dict)
    patch: dict[str, list[bool]] = field(default_factory=dict)

    @property
    def steady(self) -> set[str]:
        return {test for test, seen in self.base.items() if all(seen) and not any(self.patch[test])}

    @property
    def flaky(self) -> set[str]:
        """Those that both pass and fail on the base, and can still pass on the patch."""
        return {test for test, seen in self.base.items() if len(set(seen)) == 2 and any(self.patch[test])}


async def repeat(
    log: RunLog,
    label: str,
    workspace: Workspace,
    scope: Scope,
    suspects: Collection[str],
    first: Statuses,
    *,
    in_turn: bool,
    only_breaks: bool = False,
) -> Tally:
    """Runs both sides again, until a failure is steady or none is left that the base could still excuse.

    The suspects have failed once on the patch, and not in `first` on the base. With `only_breaks`, one that passes
    on the patch is of no more interest.
    """
    tally = Tally({test: [] for test in suspects}, {test: [False] for test in suspects})
    # Of a test that the base does not have, all that can be asked is that it is not red.
    absent = {test for test in suspects if not passes(test, first)}
    spent = 0.0
    for number in range(1, MOST_ROUNDS + 1):
        sides = (
            log.run(f"{BASE}{AGAIN}{number}", workspace.base, scope, seed=number),
            log.run(f"{label}{AGAIN}{number}", workspace, scope, seed=number),
        )
        before, after = [await side for side in sides] if in_turn else await asyncio.gather(*sides)
        for seen, results in ((tally.base, statuses(before)), (tally.patch, statuses(after))):
            for test in suspects:
                seen[test].append(not was_red(test, results) if test in absent else passes(test, results))
        spent += before.seconds + after.seconds
        is_sure = number >= STEADY_ROUNDS or spent > 2 * SLOW_S
        never_passes = {test for test in suspects if not any(tally.base[test] + tally.patch[test])}
        is_open = set(suspects) - tally.flaky - (never_passes if number > STEADY_ROUNDS else set())
        # A test that reports on neither side cannot be run by itself.
        is_open -= {test for test in absent if not any(status_of(test, statuses(run)) for run in (before, after))}
        is_open -= {test for test in suspects if only_breaks and any(tally.patch[test])}
        if (tally.steady and is_sure) or not is_open or spent > BUDGET_S:
            break
    return tally


async def under_other_seeds(log: RunLog, scope: Scope, green: Collection[str], count: int) -> ShardOutcome:
    """Runs the patch as it would be delivered under `count` hash seeds. `green` are the tests that have passed."""

    async def runs_of(label: str, workspace: Workspace, seeds: Iterable[int]) -> list[TestRun]:
        return await asyncio.gather(*(log.run(f"{label}{SEED}{n}", workspace, scope, seed=n) for n in seeds))

    workspace = log.job.run.workspace
    runs = await runs_of("patched", workspace, range(1, count + 1))
    failures = [red(statuses(run)).intersection(green) - clashed(run) for run in runs if not run.limit]
    if not (failed := set().union(*failures)):
        return ShardOutcome()
    always = failed.intersection(*failures)
    base = [statuses(run) for run in await runs_of(BASE, workspace.base, range(1, max(count, MOST_ROUNDS) + 1))]
    new = {test for test in failed if not any(status_of(test, results) for results in base)}
    steady = {test for test in failed - new if all(passes(test, results) for results in base)}
    # What fails every time, and not only on the patch, lacks the tests that run before it in the whole suite.
    never = {test for test in always if not any(passes(test, results) for results in base)}
    return ShardOutcome(
        broken=frozenset(steady), still_red=frozenset(new - never), flaky=frozenset(failed - new - steady - never)
    )
