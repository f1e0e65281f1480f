"""SELECT: the existing tests that a patch can affect, in shards."""

import asyncio
import math
from collections.abc import Mapping, Sequence

from patchtrail_contracts.events import TestsSelected, TestsTimed
from patchtrail_contracts.testing import Selection, TestSetup
from patchtrail_services.shared.code import CodeIndex
from patchtrail_services.shared.code.impact import Changes
from patchtrail_services.shared.code.roles import role_of
from patchtrail_services.shared.indexing import code_index
from patchtrail_services.shared.job import Job
from patchtrail_services.shared.testing import ids
from patchtrail_services.shared.testing.lint import lint
from patchtrail_services.shared.testing.runners import runner_for
from patchtrail_services.shared.testing.running import suite_of
from patchtrail_services.tester.durations import UNKNOWN_S, past_durations, record_durations, split
from patchtrail_services.tester.hunks import changed_lines
from patchtrail_services.tester.timing import SHARE, time_on_base
from patchtrail_services.tester.trials import trials_of

#: The likeliest files always run; the next ones while they fit in the budget.
ALWAYS = 5
MOST_FILES = 10
BUDGET_S = 60.0


async def select(job: Job) -> TestsSelected:
    trials = await trials_of(job)
    setup, base = trials.setup, trials.existing.before
    index, linted, past = await asyncio.gather(
        code_index(job),
        lint(job, "select", setup.environment, job.run.workspace),
        job.step("durations", "effect", lambda: past_durations(job), TestsTimed),
    )
    changed = await changed_lines(job, trials.existing.after)
    touched = [path for trial in (trials.frozen, trials.own) if trial for path in trial.paths]
    reasons, left_out = await asyncio.to_thread(choose, index, setup, changed, touched, past.seconds)
    on_base = await job.trees.entries(base.tree)
    files = [file for file in reasons if file in on_base or file in (ids.EVERYTHING, *setup.nested)]
    optional = [file for file in files if file in on_base and file not in touched and _starts_quickly(setup, file)]
    seconds, too_slow = await _timed(job, setup, optional, past)
    if len(too_slow) == len(files) and not touched:
        # Better late than with no test at all.
        too_slow = too_slow[1:]
    files = [file for file in files if file not in too_slow]
    shards = {str(number): tuple(shard) for number, shard in enumerate(split(files, seconds), 1)}
    selection = Selection(shards, {file: reasons[file] for file in files}, left_out, linted, tuple(too_slow))
    return TestsSelected(job.ledger.keep(selection), tuple(shards))


def _starts_quickly(setup: TestSetup, file: str) -> bool:
    """After a compiler, a run's time says little about its tests."""
    owner = suite_of(setup, file)
    return bool(owner and runner_for(owner[1]).starts_quickly)


async def _timed(
    job: Job, setup: TestSetup, files: Sequence[str], past: TestsTimed
) -> tuple[dict[str, float], list[str]]:
    """The duration of each file, and the files that there is no time for."""
    share = job.run.settings.selection_budget_s * SHARE
    doubtful = [file for file in files if past.seconds.get(file, math.inf) > share]
    slow = [file for file in doubtful if past.overran.get(file, 0) >= share]
    timing = await time_on_base(job, setup, [file for file in doubtful if file not in slow])
    await record_durations(job, timing.seconds, dict.fromkeys(timing.too_slow, share))
    return past.seconds | timing.seconds, [file for file in files if file in (*slow, *timing.too_slow, *timing.untried)]


def choose(
    index: CodeIndex, setup: TestSetup, changed: Changes, touched: Sequence[str], seconds: Mapping[str, float]
) -> tuple[dict[str, str], int]:
    """Targets with the reason for each, and how many test files that leaves out.

    `changed` is the patch's code, and `touched` its tests and their helpers.
    """
    owners = {test: owner for test in index.test_files if (owner := suite_of(setup, test))}
    reasons = {path: "is changed by the patch" for path in touched if path in owners}
    helpers: Changes = {path: () for path in touched if path not in owners}
    ranked = [each for each in index.tests_for(changed) if each[0] in owners] if changed else []
    if not ranked and any(role_of(path) == "source" for path in changed):
        ranked = [(test, "nothing shows which tests reach the change") for test in owners]
    reasons = _affordable(ranked, seconds) | reasons
    for helper in helpers:
        nearby = nearest_tests(helper, list(owners))
        if not reasons.keys() & nearby:
            reasons |= dict.fromkeys(nearby[:ALWAYS], f"lies near {helper}")

    suites = {ids.EVERYTHING: setup, **setup.nested}
    for path in (*changed, *touched):
        folder = next(each for each in ids.parents(path) if each in suites)
        runner = runner_for(suites[folder])
        if not suites[folder].selects:
            reasons[folder] = "the command runs as written"
        elif runner.has_inline_tests and runner.accepts(path) and path not in owners:
            reasons[folder] = f"{path} may hold tests of its own"
    for test, (folder, suite) in owners.items():
        if test in reasons and (folder in reasons or not suite.selects):
            reasons.setdefault(folder, reasons.pop(test))
    return reasons, sum(test not in reasons and folder not in reasons for test, (folder, _) in owners.items())


def nearest_tests(path: str, tests: Sequence[str]) -> list[str]:
    """The tests in the innermost folder of `path` that has any."""
    found = ([test for test in tests if ids.covers(folder, test)] for folder in ids.parents(path))
    return next(filter(None, found), [])


def _affordable(ranked: Sequence[tuple[str, str]], seconds: Mapping[str, float]) -> dict[str, str]:
    chosen: dict[str, str] = {}
    spent = 0.0
    for test, reason in ranked[:MOST_FILES]:
        cost = seconds.get(test, UNKNOWN_S)
        if len(chosen) < ALWAYS or spent + cost <= BUDGET_S:
            chosen[test] = reason
            spent += cost
    return chosen
