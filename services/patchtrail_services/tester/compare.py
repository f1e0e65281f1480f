"""COMPARE: the verdict on a patch, from the runs of all its shards."""

import asyncio
from collections.abc import Collection

from patchtrail_code.languages.file_roles import role_of
from patchtrail_contracts.events import Analyzed, ShardTested, TestsCompared, TestsSelected, TestsTimed
from patchtrail_contracts.test_results import TestReport, TestRun
from patchtrail_runtime.job import Job
from patchtrail_services.tester.durations import record_durations, seconds_by_file
from patchtrail_services.tester.evidence_gaps import evidence_failure
from patchtrail_services.tester.hunks import ProvingTests, unproven_hunks
from patchtrail_services.tester.test_workspaces import ComparedWorkspaces, workspaces_of
from patchtrail_services.tester.verdict import Runs, Verdict, changed_expectations, judge
from patchtrail_testing import ids, run_tests
from patchtrail_testing.labels import BASE, FROZEN, FROZEN_ON_BASE, OWN, PATCHED
from patchtrail_testing.lint import lint_failure
from patchtrail_testing.results import passed, statuses


async def compare(job: Job) -> TestsCompared:
    selected, compared = job.run.result(TestsSelected), await workspaces_of(job)
    selection, tested = await job.ledger.load(selected.selection), job.run.records(ShardTested)
    shards = {name: dict((await job.ledger.load(tested[name].event.runs)).runs) for name in selected.shards}
    first = shards[selected.shards[0]]
    if compared.diagnosis and compared.diagnosis.red:
        first[FROZEN_ON_BASE] = compared.diagnosis.red
    taken = seconds_by_file([runs[PATCHED] for runs in shards.values() if PATCHED in runs])
    await record_durations(job, TestsTimed({file: taken[file] for file in taken if file not in selection.too_slow}))

    must_pass = compared.diagnosis.must_pass if compared.diagnosis else ()
    verdict = await asyncio.to_thread(judge, shards.values(), must_pass)
    new_forms = await _excuse_changed_expectations(job, compared, verdict)
    failure = await evidence_failure(job, shards.values(), verdict, needs_a_test=_needs_a_test(job, compared))
    failure = failure or await lint_failure(job, selection.lint)

    proof = None if failure else _proof(compared, shards.values(), verdict)
    changes = compared.existing.after.changes
    unproven, not_tried = await unproven_hunks(job, compared.setup, changes, proof) if proof else ((), 0)
    logs = {
        label if runs is first else f"{label}-shard-{name}": run
        for name, runs in shards.items()
        for label, run in runs.items()
    }
    report = TestReport(
        ran=tuple(sorted(verdict.ran)),
        fixed=tuple(sorted(verdict.fixed)),
        broken=tuple(sorted(verdict.broken)),
        failing_on_base=tuple(sorted(verdict.failing_on_base)),
        flaky=tuple(sorted(verdict.flaky)),
        still_red=tuple(sorted(verdict.still_red)),
        changed_expectations=tuple(sorted(verdict.changed_expectations)),
        unproven_hunks=unproven,
        hunks_not_tried=not_tried,
        test_files_left_out=selection.left_out,
        too_slow=selection.too_slow,
        runs=logs | new_forms | selection.lint,
    )
    return TestsCompared(job.ledger.keep(report), failure=failure)


def _needs_a_test(job: Job, compared: ComparedWorkspaces) -> bool:
    """A bug or a feature does. Of someone else's patch only the files are known, so any change to code does."""
    if analyzed := job.run.find(Analyzed):
        return analyzed.needs_proof
    return any(role_of(path) == "source" for path in compared.existing.after.paths)


async def _excuse_changed_expectations(job: Job, compared: ComparedWorkspaces, verdict: Verdict) -> dict[str, TestRun]:
    """Run the new form of each broken test on both sides, and move those that it accounts for."""
    runs: dict[str, TestRun] = {}
    for label, pair in (("frozen", compared.frozen), ("own", compared.own)):
        if not (pair and verdict.broken) or verdict.still_red:
            continue
        files, present = ids.files_of(verdict.broken), await job.trees.modes(pair.after)
        targets = [file for file in files if file in present] if compared.setup.selects else [ids.EVERYTHING]
        has_helper = any(path not in ids.files_of(verdict.ran) for path in pair.paths)
        if not targets or not (has_helper or set(files) & set(pair.paths)):
            continue
        names = (f"{label}-new-form-base", f"{label}-new-form-patched")
        before, after = await asyncio.gather(
            run_tests(job, names[0], compared.setup, pair.before, targets),
            run_tests(job, names[1], compared.setup, pair.after, targets),
        )
        if changed := changed_expectations(verdict.broken, statuses(before), statuses(after)):
            runs |= {names[0]: before, names[1]: after}
            verdict.changed_expectations |= changed
            verdict.broken -= changed
    return runs


def _proof(compared: ComparedWorkspaces, shards: Collection[Runs], verdict: Verdict) -> ProvingTests | None:
    """The new tests that prove the patch: the frozen ones, or in `check` its own."""
    base = statuses(*(runs.get(BASE) for runs in shards))
    label, pair = (FROZEN, compared.frozen) if compared.frozen else (OWN, compared.own)
    run = next((runs[label] for runs in shards if label in runs), None)
    if not (pair and run):
        return None
    tests = {test for test in passed(statuses(run)) if test in verdict.fixed or test not in base}
    targets = sorted({ids.without_parameters(test) for test in tests}) if compared.setup.selects else [ids.EVERYTHING]
    return ProvingTests(pair.after, targets, tests, run.seconds) if tests & verdict.fixed else None
