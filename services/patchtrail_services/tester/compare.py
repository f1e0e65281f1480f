"""COMPARE: the verdict on a patch, from its shards' outcomes. Where they leave a doubt, the unsharded suite decides."""

import asyncio
from collections.abc import Collection, Mapping
from functools import reduce
from operator import or_

from patchtrail_code.graph.affected_tests import reached_tests
from patchtrail_code.snapshot_index import code_index
from patchtrail_contracts.events import Analyzed, ShardTested, TestsCompared, TestsSelected, TestsTimed
from patchtrail_contracts.test_results import Selection, ShardOutcome, ShardRuns, TestReport, TestRun
from patchtrail_runtime.job import Job
from patchtrail_services.tester import sharding
from patchtrail_services.tester.after_shards import against_coverage_threshold, in_the_checkouts_environment
from patchtrail_services.tester.durations import measured, record_durations
from patchtrail_services.tester.evidence_gaps import (
    behind_a_red_step,
    no_passing_test,
    old_tests_kept_from_running,
    red_tests,
    tests_cut_off,
    unloadable_tests,
)
from patchtrail_services.tester.hunks import ProvingTests, changed_lines, unproven_hunks
from patchtrail_services.tester.new_tests import with_breaks_on_purpose
from patchtrail_services.tester.patch_hints import may_depend_on_hashes
from patchtrail_services.tester.renames import followed_renames
from patchtrail_services.tester.repaired_tests import with_passes_in_a_row
from patchtrail_services.tester.repeats import under_other_seeds
from patchtrail_services.tester.run_log import WHOLE, RunLog
from patchtrail_services.tester.select import LINT
from patchtrail_services.tester.shard import examine_unsharded
from patchtrail_services.tester.test_workspaces import ComparedWorkspaces, workspaces_of
from patchtrail_services.tester.verdict import fixed_by_new_tests, was_red
from patchtrail_testing import ids
from patchtrail_testing.execute import commands_of
from patchtrail_testing.labels import (
    AS_INSTALLED,
    FROZEN,
    FROZEN_ON_BASE,
    ON_THE_PATCH,
    OWN,
    OWN_ON_BASE,
    PATCHED,
    SHARD,
)
from patchtrail_testing.lint import lint, lint_failure
from patchtrail_testing.results import Statuses, passed, red, statuses

#: How many other hash seeds are tried, and the seconds that they may take in all: as a rule, and on a hint.
_SEEDS, _SEEDS_S = 2, 2.0
_SEEDS_ON_A_HINT, _SEEDS_ON_A_HINT_S = 12, 30.0
#: In a long suite they may take this part of its time instead.
_SEEDS_SHARE = 0.03


async def compare(job: Job) -> TestsCompared:
    selected, compared = job.run.result(TestsSelected), await workspaces_of(job)
    selection, tested = await job.ledger.load(selected.selection), job.run.records(ShardTested)
    shards = {name: await job.ledger.load(tested[name].event.runs) for name in selected.shards if name in tested}
    if selection.remainder is None:
        shards = {LINT: await _linted(job, compared)}
    linted = shards.pop(LINT, ShardRuns({}))
    lint_failed = linted.findings.failure if linted.findings else None
    found = _joined(shards.values())
    ended_early = found.refuses or len(tested) < len(selected.shards)

    telling = [name for name, it in shards.items() if _joined([it]).refuses]
    telling += [name for name, it in shards.items() if PATCHED in it.runs]
    logs = _labelled(shards, plain=next(iter(telling), "1"))
    timed = measured([it.runs[PATCHED] for it in shards.values() if PATCHED in it.runs], selection.seconds)
    log = RunLog(job, compared.setup, "unsharded-", job.run.settings.test_timeout_s + 2 * _total(timed))
    doubted = found.unexplained
    is_unsharded = len(selection.shards) == 1 and selection.remainder is not None
    redone = not (ended_early or is_unsharded) and await _needs_unsharded_run(log, selection, found, timed)
    if redone:
        whole = await examine_unsharded(log, selection)
        logs, in_shards, found = _labelled(shards, plain=None), found, _joined([whole])
        shards = {"1": whole}
        if not found.refuses:
            only_in_shards = (in_shards.unexplained | in_shards.failing_on_base) - found.failing_on_base - found.flaky
            is_ordered = bool(only_in_shards & passed(statuses(whole.runs[PATCHED])))
            timed = measured([whole.runs[PATCHED]], selection.seconds).replace(needs_order=is_ordered)
    elif found.too_slow:
        found |= ShardOutcome(broken=found.unexplained - {ids.EVERYTHING})  # There is no time to clear them.
    if not (found.refuses or ended_early):
        await record_durations(job, timed.replace(seconds=_without(timed.seconds, found.too_slow)))

    firsts = [(label, it.runs[label]) for it in shards.values() for label in ON_THE_PATCH if label in it.runs]
    runs = [run for _, run in firsts]
    results = statuses(*runs)
    green = {test for run in runs for test in passed(statuses(run))} - found.failing_on_base
    skipped = results.keys() - green - red(results)
    if green and not (found.refuses or lint_failed):
        found |= await _other_seeds(log, selection, timed, green - found.flaky, doubted)
    if green and not (found.refuses or lint_failed):
        found |= await in_the_checkouts_environment(log, compared.existing.after, skipped)
    is_steady = not (found.refuses or lint_failed or found.failing_on_base or found.flaky or found.too_slow)
    if is_steady and any(run.waived_threshold for run in runs):
        found |= await against_coverage_threshold(log)
    logs = log.runs | logs
    if compared.diagnosis and compared.diagnosis.red:
        logs[FROZEN_ON_BASE] = compared.diagnosis.red

    first = next(iter(shards.values())).runs
    existing = statuses(*(run for label, run in firsts if label == PATCHED))
    fixed = set(found.fixed)
    for before, after in ((logs.get(FROZEN_ON_BASE), first.get(FROZEN)), (first.get(OWN_ON_BASE), first.get(OWN))):
        fixed |= fixed_by_new_tests(statuses(before), statuses(after), passed(existing))
    fixed -= found.still_red | found.flaky | found.broken
    renamed = set(found.changed_expectations)
    if renamed and await followed_renames(job, compared):
        fixed = set()  # On the base they only lacked the new names.
    else:
        renamed = set()
    cannot_load = {case.id for run in runs for case in run.cases if case.load_error} & found.failing_on_base

    # A wrapper's own steps count as a test only where nothing inside it reports.
    commands = commands_of(compared.setup)
    wrappers = set() if results.keys() <= commands else commands
    failure = found.failure or await old_tests_kept_from_running(job, found, logs, wrappers)
    failure = failure or await red_tests(job, found, logs, fixed) or lint_failed
    failure = failure or await unloadable_tests(job, await _reached(job, cannot_load), logs)
    failure = failure or await no_passing_test(job, runs, (green - wrappers) | fixed, commands)
    cut_off = set() if failure else behind_a_red_step(compared.setup, selection.seconds, runs, found.failing_on_base)
    failure = failure or await tests_cut_off(job, await _reached(job, cut_off), runs)
    proof = None if failure else _proof(compared, first, existing, fixed)
    changes = compared.existing.after.changes
    unproven, not_tried = await unproven_hunks(job, compared.setup, changes, proof) if proof else ((), 0)
    report = TestReport(
        ran=_sorted((green | passed(results) | red(results)) - cannot_load),
        fixed=_sorted(fixed),
        broken=_sorted(found.broken),
        failing_on_base=_sorted(found.failing_on_base - cannot_load - fixed - found.still_red - found.flaky),
        flaky=_sorted(found.flaky - found.broken),
        still_red=_sorted(found.still_red),
        changed_expectations=_sorted(found.changed_expectations - renamed),
        follow_renames=_sorted(renamed),
        follow_dependencies=_sorted(found.follow_dependencies),
        unproven_hunks=unproven,
        hunks_not_tried=not_tried,
        too_slow=_sorted(found.too_slow),
        not_run=_sorted(cannot_load | cut_off | found.too_slow),
        skipped=() if ended_early else _sorted(skipped - found.broken - found.allowed - _passed_as_installed(logs)),
        allowed=_sorted(found.allowed),
        ended_early=ended_early,
        redone_unsharded=redone,
        runs=logs | linted.runs,
    )
    if not failure and compared.to_repair:
        report, failure = await with_passes_in_a_row(job, compared.setup, report, compared.to_repair)
    if not failure and (analyzed := job.run.find(Analyzed)) and analyzed.kind == "tests":
        report, failure = await with_breaks_on_purpose(job, compared, report, existing)
    return TestsCompared(job.ledger.keep(report), failure=failure)


async def _needs_unsharded_run(log: RunLog, selection: Selection, found: ShardOutcome, timed: TestsTimed) -> bool:
    """A test that is red on both sides of a shard may only lack its neighbours, and so hide a break."""
    if found.too_slow:
        return False
    is_long = sharding.is_worth_sharding(_total(timed), is_check=log.job.run.is_check)
    if selection.remainder is None or found.unexplained or not is_long:
        return True

    def are_old(results: Statuses) -> bool:
        return all(was_red(test, results) for test in found.failing_on_base)

    if not found.failing_on_base:
        return False
    base = await log.on_base("base-unsharded", WHOLE, are_old)
    return not are_old(statuses(base))


async def _other_seeds(
    log: RunLog, selection: Selection, timed: TestsTimed, green: Collection[str], doubted: Collection[str]
) -> ShardOutcome:
    """Repeats the tests that reach the change, as far as that is cheap. `doubted` ones have failed in a shard."""
    job, total = log.job, _total(timed)
    is_hinted = bool(doubted) or await may_depend_on_hashes(job)
    if not (is_hinted or any(path.endswith(".py") for path in job.run.workspace.paths)):
        return ShardOutcome()
    count, budget_s = (_SEEDS_ON_A_HINT, _SEEDS_ON_A_HINT_S) if is_hinted else (_SEEDS, _SEEDS_S)
    if total > sharding.SHORT_SUITE_S:
        budget_s = max(budget_s * is_hinted, total * _SEEDS_SHARE)
    if total * count <= budget_s:
        return await under_other_seeds(log, WHOLE, green, count)
    with_tests = set(ids.files_of(green))
    ranked = [*ids.files_of(doubted), *job.run.workspace.paths, *selection.reasons]
    seconds = {file: timed.seconds.get(file, 0) for file in ranked if file in with_tests}
    for tries in (count, count // 3) if is_hinted else (count,):
        files = sharding.likeliest(list(seconds), seconds, budget_s / tries - timed.startup_s)
        if files and (scope := log.files(files)) != WHOLE:
            return await under_other_seeds(log, scope, green, tries)
    return ShardOutcome()


async def _reached(job: Job, not_run: Collection[str]) -> list[str]:
    if not not_run:
        return []
    index, changed = await code_index(job), await changed_lines(job, job.run.workspace)
    inside = {each: [file for file in index.test_files if ids.covers(each, file)] for each in ids.files_of(not_run)}
    files = {file for each, its in inside.items() for file in its or [each]}
    reached = await asyncio.to_thread(reached_tests, index.graph, changed, files)
    return [each for each, its in inside.items() if not reached.isdisjoint(its or [each])]


async def _linted(job: Job, compared: ComparedWorkspaces) -> ShardRuns:
    runs = await lint(job, "lint", compared.setup.environment, job.run.workspace)
    return ShardRuns(runs, ShardOutcome(failure=await lint_failure(job, runs)))


def _proof(
    compared: ComparedWorkspaces, runs: Mapping[str, TestRun], existing: Statuses, fixed: set[str]
) -> ProvingTests | None:
    """The new tests that prove the patch: the frozen ones, and those that the patch brings itself."""
    pairs = {label: pair for label, pair in ((FROZEN, compared.frozen), (OWN, compared.own)) if pair and label in runs}
    if not pairs:
        return None
    # The patch's own workspace holds the frozen tests too.
    pair = pairs.get(OWN) or pairs[FROZEN]
    new_runs = [runs[label] for label in pairs]
    tests = {test for test in passed(statuses(*new_runs)) if test in fixed or test not in existing}
    targets = sorted({ids.without_parameters(test) for test in tests}) if compared.setup.selects else [ids.EVERYTHING]
    return ProvingTests(pair.after, targets, tests, sum(run.seconds for run in new_runs)) if tests & fixed else None


def _passed_as_installed(logs: Mapping[str, TestRun]) -> set[str]:
    return passed(statuses(logs.get(f"{PATCHED}{AS_INSTALLED}")))


def _labelled(shards: Mapping[str, ShardRuns], plain: str | None) -> dict[str, TestRun]:
    """Every shard's runs. Those of one shard keep their plain labels, by which the page finds them."""
    return {
        label if name == plain or (plain and label in (FROZEN, OWN, OWN_ON_BASE)) else f"{label}{SHARD}{name}": run
        for name, shard in shards.items()
        for label, run in shard.runs.items()
    }


def _joined(shards: Collection[ShardRuns]) -> ShardOutcome:
    return reduce(or_, (shard.findings for shard in shards if shard.findings), ShardOutcome())


def _total(timed: TestsTimed) -> float:
    return timed.startup_s + sum(timed.seconds.values())


def _without(seconds: Mapping[str, float], files: Collection[str]) -> dict[str, float]:
    return {file: took for file, took in seconds.items() if file not in files}


def _sorted(tests: Collection[str]) -> tuple[str, ...]:
    return tuple(sorted(tests))
