"""Gives a verdict on each test from the recorded runs. It runs nothing."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from patchtrail_contracts.test_results import TestRun
from patchtrail_testing.ids import covers, overlap, without_parameters
from patchtrail_testing.labels import AGAIN, BASE, BEFORE, FROZEN, FROZEN_ON_BASE, OWN, PATCHED
from patchtrail_testing.results import RED, Statuses, passed, red, status_of, statuses

Runs = Mapping[str, TestRun]


@dataclass
class Verdict:
    ran: set[str] = field(default_factory=set)
    fixed: set[str] = field(default_factory=set)
    broken: set[str] = field(default_factory=set)
    failing_on_base: set[str] = field(default_factory=set)
    flaky: set[str] = field(default_factory=set)
    still_red: set[str] = field(default_factory=set)
    changed_expectations: set[str] = field(default_factory=set)
    #: Tests that passed on the patch and so are evidence for it.
    supporting: set[str] = field(default_factory=set)


def is_among(test: str, targets: Collection[str]) -> bool:
    return any(overlap(target, test) for target in targets)


def regressions(before: Statuses, after: Statuses) -> set[str]:
    """Tests that passed and no longer do, be it by going missing or being skipped, and tests that are newly red."""
    had, has = (Counter(map(without_parameters, passed(each))) for each in (before, after))
    # Parameters can hold addresses or times, so a function that passes as often as before has lost nothing.
    lost = {
        test
        for test in passed(before) - passed(after)
        if test in after or has[without_parameters(test)] < had[without_parameters(test)]
    }
    return lost | {test for test in red(after) if status_of(test, before) not in RED}


def turned_green(before: Statuses, after: Statuses) -> set[str]:
    return {test for test in passed(after) if status_of(test, before) in RED}


def flaky(runs: Runs, suspects: Collection[str], label: str) -> set[str]:
    """The suspects that passed when the run was repeated, or that failed when the base's was."""
    found: set[str] = set()
    for name, run in runs.items():
        if name.startswith(label + AGAIN):
            results = statuses(run)
            found |= {test for test in suspects if _passes(test, results)}
        elif name.startswith(BASE + AGAIN) and label == PATCHED and not (run.limit or run.aborted):
            found |= red(statuses(run)).intersection(suspects)
    return found


def _passes(target: str, results: Statuses) -> bool:
    """For a file or class that once failed to load: whether it has tests that pass, and none that fail."""
    if target in results:
        return results[target] == "passed"
    inside = {status for test, status in results.items() if covers(target, test)}
    return "passed" in inside and inside.isdisjoint(RED)


def judge(shards: Collection[Runs], must_pass: Collection[str]) -> Verdict:
    verdict = Verdict()
    for runs in shards:
        before, after = statuses(runs.get(BASE)), statuses(runs.get(PATCHED))
        suspects = regressions(before, after)
        verdict.flaky |= flaky(runs, suspects, PATCHED)
        verdict.broken |= suspects - verdict.flaky
        verdict.failing_on_base |= red(after) - suspects
        verdict.fixed |= turned_green(before, after)
        verdict.supporting |= passed(after)
    base = statuses(*(runs.get(BASE) for runs in shards))
    frozen = next((runs for runs in shards if FROZEN in runs), {})
    _judge_frozen(verdict, frozen, base, must_pass)
    for runs in shards:
        for label in (FROZEN, OWN):
            if label in runs:
                _judge_new(verdict, runs, label, base)
        after = statuses(*(runs.get(label) for label in BEFORE))
        verdict.ran |= passed(after) | red(after)
    verdict.flaky -= verdict.still_red
    verdict.fixed -= verdict.still_red | verdict.flaky
    verdict.failing_on_base -= verdict.still_red | verdict.fixed
    return verdict


def _judge_frozen(verdict: Verdict, runs: Runs, base: Statuses, must_pass: Collection[str]) -> None:
    """A frozen test must pass on its first run, and is never counted as flaky."""
    before, after = statuses(runs.get(FROZEN_ON_BASE)), statuses(runs.get(FROZEN))
    for target in must_pass:
        # A file that could not be loaded stands for its tests, less those that the base does not pass either.
        inside = {
            test: status
            for test, status in after.items()
            if covers(target, test) and (test == target or base.get(test, "passed") == "passed")
        }
        if inside and len(passed(inside)) == len(inside):
            verdict.fixed |= {target}
        else:
            verdict.still_red |= inside.keys() - passed(inside) or {target}
    verdict.broken |= {test for test in regressions(before, after) if test in before and test not in red(after)}


def _judge_new(verdict: Verdict, runs: Runs, label: str, base: Statuses) -> None:
    before, after = statuses(runs.get(BEFORE[label])), statuses(runs[label])
    failing = red(after) - verdict.still_red
    verdict.failing_on_base |= failing & red(base)
    suspects = failing - red(base) - verdict.flaky
    verdict.flaky |= flaky(runs, suspects, label)
    for test in suspects - verdict.flaky:
        (verdict.broken if test in base else verdict.still_red).add(test)
    silenced = {test for test in base if base[test] != "skipped" and status_of(test, after) == "skipped"}
    verdict.broken |= silenced
    fixed = turned_green(before, after)
    # Old tests in a file that the new one keeps from loading were not broken, and count only if nothing else does.
    verdict.fixed |= {test for test in fixed if test in before or base.get(test) != "passed"} or fixed
    verdict.supporting |= fixed | (passed(after) - base.keys())


def changed_expectations(broken: Collection[str], before: Statuses, after: Statuses) -> set[str]:
    """The broken tests whose new form is red on the base and green on the patch."""
    fixed = turned_green(before, after)
    functions = set(map(without_parameters, fixed)) - set(map(without_parameters, red(after)))
    changed = {
        test for test in broken if test in fixed or (test not in after and without_parameters(test) in functions)
    }
    # A file that no longer loads in its old form is excused once all of its tests are.
    left = set(broken) - changed
    files = {each for each in left if each not in after and _passes(each, after)}
    return changed | {file for file in files if not any(covers(file, test) for test in left - files)}
