"""TEST: one shard of the suite. The first also runs the frozen tests, before any other, and the patch's own."""

import asyncio
import time
from collections.abc import Collection

from patchtrail_code.languages.file_roles import is_runnable_test
from patchtrail_contracts.events import ShardTested, StepRecorded, TestsSelected
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.test_results import Selection, ShardOutcome, ShardRuns
from patchtrail_runtime.job import Job
from patchtrail_services.tester import verdict
from patchtrail_services.tester.examine import CHEAP_S, Examiner
from patchtrail_services.tester.frozen_suite import adds_only_frozen_tests, spare_the_second_run
from patchtrail_services.tester.left_state import leaves_new_state
from patchtrail_services.tester.repeats import clashed
from patchtrail_services.tester.run_log import WHOLE, RunLog, Scope
from patchtrail_services.tester.select import LINT
from patchtrail_services.tester.test_workspaces import WorkspacePair, workspaces_of
from patchtrail_testing import ids
from patchtrail_testing.execute import suite_of
from patchtrail_testing.labels import DELIVERED, FROZEN, OWN, OWN_ON_BASE, PATCHED
from patchtrail_testing.lint import lint, lint_failure
from patchtrail_testing.results import red, statuses
from patchtrail_testing.runners import runner_for

#: A suite, or a shard, that should take less is run to its end, so that a refusal names all that it breaks.
_WORTH_STOPPING_S, _WORTH_STOPPING_A_SHARD_S = 2.0, 0.5
_MOST_LIKELY_FILES = 5
_MOST_HEAD_STARTS = 3
#: New tests hang on the base if they take this much longer than a multiple of their time on the patch.
_HANG_S, _HANG_FACTOR = 20, 5


async def run_shard(job: Job) -> ShardTested:
    selected, compared = job.run.result(TestsSelected), await workspaces_of(job)
    selection = await job.ledger.load(selected.selection)
    name, first = job.request.node or selected.shards[0], selected.shards[0]
    if name != first:
        await _let_go_first(job, first, selection.head_start_s)
    if name == LINT:
        runs = await lint(job, "lint", compared.setup.environment, job.run.workspace)
        shard = ShardRuns(runs, ShardOutcome(failure=await lint_failure(job, runs)))
    elif selection.remainder is None:
        shard = ShardRuns({})  # An earlier release selected only some tests, so COMPARE runs the suite.
    elif name != first and _seconds_spent(job) > job.run.settings.suite_budget_s:
        shard = ShardRuns({}, ShardOutcome(too_slow=frozenset(selection.shards[name])))
    elif len(selection.shards) == 1:
        log = RunLog(job, compared.setup)
        shard = await _try_first(log.sharing_runs("first-"), selection) or await examine_unsharded(log, selection)
    else:
        naming = selection.naming if name == first else ()
        scope = Scope(only=selection.shards[name], part=selection.slices.get(name), naming=naming)
        if name == selection.remainder:
            others = {file for other, files in selection.shards.items() if other != name for file in files}
            scope = Scope(without=tuple(sorted(others - set(selection.shards[name]))))
        examiner = Examiner(RunLog(job, compared.setup, watched=selection.watched), compared, is_unsharded=False)
        await _examine(examiner, selection, scope, selection.shards[name], is_first=name == first)
        if not (examiner.found.refuses or examiner.found.unexplained) and await leaves_new_state(examiner.log):
            examiner.note(unexplained=[ids.EVERYTHING])
        shard = ShardRuns(examiner.log.runs, examiner.found)
    return ShardTested(job.ledger.keep(shard), refuses=bool(shard.findings and shard.findings.refuses))


async def examine_unsharded(log: RunLog, selection: Selection) -> ShardRuns:
    """The project's own command, in its own order, with one run at a time."""
    examiner = Examiner(log, await workspaces_of(log.job), is_unsharded=True)
    return await _examine(examiner, selection, WHOLE, selection.seconds, is_first=True)


async def _try_first(log: RunLog, selection: Selection) -> ShardRuns | None:
    """A quick refusal from the likeliest files, before a long suite runs unsharded."""
    compared, files = await workspaces_of(log.job), selection.tried_first
    if not files or (scope := log.files(files)) == WHOLE:
        return None
    examiner = Examiner(log, compared, is_unsharded=False)
    shard = await _examine(examiner, selection, scope.replace(naming=selection.naming), files, is_first=True)
    return shard if examiner.found.refuses else None


def _seconds_spent(job: Job) -> float:
    """By this verdict's runs so far. Waiting for a tester, and downtime, do not count."""
    since = job.history[job.run.records(TestsSelected)[None].seq :]
    return sum(record.event.seconds for record in since if isinstance(record.event, StepRecorded))


async def _let_go_first(job: Job, first: str, seconds: float) -> None:
    """Each run that the first shard ends renews its head start, or it would confirm a break behind long shards."""
    began, deadline = time.monotonic(), time.monotonic() + seconds
    while (Stage.TEST, first) not in job.latest.results and time.monotonic() < deadline:
        await asyncio.sleep(0.05)
        seen = len(job.history)
        job.catch_up(await job.ledger.history(job.run.id))
        if any(isinstance(record.event, StepRecorded) for record in job.history[seen:]):
            deadline = min(time.monotonic() + seconds, began + _MOST_HEAD_STARTS * seconds)
    if seconds and not job.latest.wants(job.record.seq):
        await asyncio.Event().wait()  # The first shard refused the patch, and the worker is about to drop this one.


async def _examine(
    examiner: Examiner, selection: Selection, scope: Scope, files: Collection[str], *, is_first: bool
) -> ShardRuns:
    compared, log = examiner.compared, examiner.log
    delivered = log.job.run.workspace
    expected_s = sum(selection.seconds[file] for file in files) - (0 if selection.is_timed else len(files))
    suites = (compared.setup, *compared.setup.nested.values())
    is_long = expected_s > (_WORTH_STOPPING_S if examiner.is_unsharded else _WORTH_STOPPING_A_SHARD_S)
    stop = is_long and any(runner_for(suite).stops_early for suite in suites)
    if is_first and compared.frozen:
        await _examine_frozen(examiner, compared.frozen)
    if is_first and compared.own and not examiner.found.refuses:
        await _examine_own(examiner, compared.own, stop=stop)
    if scope.naming:
        if not examiner.found.refuses:
            await examiner.look_for_a_break(compared.existing.after, scope)
        return ShardRuns(log.runs, examiner.found)
    is_delivered_first = examiner.is_unsharded and expected_s > CHEAP_S and adds_only_frozen_tests(compared)
    if is_delivered_first and not examiner.found.refuses:
        await examiner.examine(DELIVERED, delivered, scope, stop=stop)
        if not examiner.found.refuses and await spare_the_second_run(examiner, selection):
            stop = False
    if not examiner.found.refuses:
        likeliest = [file for file in selection.reasons if file in files and is_first and not scope.part]
        # Only the first slice of a file is sure to hold a test.
        due = () if scope.part and scope.part[0] else files
        await examiner.examine(
            PATCHED, compared.existing.after, scope, files=due, likeliest=likeliest[:_MOST_LIKELY_FILES], stop=stop
        )
    # New tests must not disturb the others, and a changed helper or fixture can reach any of them.
    if examiner.is_unsharded:
        is_due = delivered != compared.existing.after and not (compared.own or is_delivered_first)
    else:
        is_due = any(pair.may_change(file, by_itself=False) for pair in compared.new for file in (*files, "."))
        is_due = is_due or not set(files).isdisjoint(selection.importers)
    if is_due and not examiner.found.refuses:
        await examiner.examine(DELIVERED, delivered, scope, stop=stop)
    return ShardRuns(log.runs, examiner.found)


async def _examine_frozen(examiner: Examiner, pair: WorkspacePair) -> None:
    """A frozen test must pass on its first run, and is never counted as flaky."""
    log, diagnosis = examiner.log, examiner.compared.diagnosis
    assert diagnosis, "a diagnosis brings the frozen tests"
    present = await log.job.trees.modes(pair.after)
    named = (ids.resolve(each, present) for each in (*diagnosis.targets, *diagnosis.must_pass))
    scope = _scope_of(log, {ids.file_of(each) for each in named if each} | _test_files(log, pair)) or WHOLE
    run = await log.run(FROZEN, pair.after, scope)
    after = statuses(run)
    unmet = verdict.unmet(diagnosis.must_pass, after, {})
    on_base = await log.job.trees.entries(pair.after.tree)
    if older := [test for test in unmet - set(diagnosis.must_pass) if ids.file_of(test) in on_base]:
        base = await log.on_base("base-for-frozen-files", log.files(older))
        unmet = verdict.unmet(diagnosis.must_pass, after, statuses(base))
    if unmet and not examiner.is_unsharded and unmet <= clashed(run):
        return examiner.note(unexplained=unmet)
    before = statuses(diagnosis.red)
    examiner.note(
        still_red=() if run.limit else unmet,
        fixed=[target for target in diagnosis.must_pass if not verdict.is_among(target, unmet)],
        broken=() if run.limit else (verdict.regressions(before, after) & before.keys()) - red(after) - unmet,
    )
    # Its file's other tests are judged with the whole suite, if that is what runs.
    if not examiner.found.refuses and (run.limit or not examiner.is_unsharded or examiner.compared.own):
        await examiner.judge(FROZEN, pair.after, scope)
    return None


async def _examine_own(examiner: Examiner, pair: WorkspacePair, *, stop: bool) -> None:
    log = examiner.log
    changed = _scope_of(log, _test_files(log, pair))
    if scope := WHOLE if examiner.is_unsharded else changed:
        await examiner.examine(OWN, pair.after, scope, stop=stop and examiner.is_unsharded)
        on_base = scope if log.runs[OWN].seconds < CHEAP_S else changed
        if on_base and pair.before != pair.after and not examiner.found.refuses:
            # This only shows what the patch fixes, which may be a hang.
            limit = min(log.job.run.settings.test_timeout_s, _HANG_S + _HANG_FACTOR * log.runs[OWN].seconds)
            await log.run(OWN_ON_BASE, pair.before, on_base, timeout_s=limit)


def _test_files(log: RunLog, pair: WorkspacePair) -> set[str]:
    deleted = {change.path for change in pair.after.changes if not change.after}
    return {path for path in pair.paths if path not in deleted and is_runnable_test(path) and suite_of(log.setup, path)}


def _scope_of(log: RunLog, files: Collection[str]) -> Scope | None:
    """New test files are named to the runner, as they were when the reproduction was proven."""
    if not files:
        return None
    return Scope(targets=tuple(sorted(files))) if log.setup.selects else log.files(files)
