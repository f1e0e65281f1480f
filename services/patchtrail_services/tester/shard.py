"""TEST: run one shard on the base and on the patch. The first shard also runs the new tests."""

import asyncio
from collections.abc import Sequence

from patchtrail_code.languages.file_roles import is_runnable_test
from patchtrail_contracts.events import ShardTested, TestsSelected
from patchtrail_contracts.test_results import Selection, ShardRuns, TestRun
from patchtrail_runtime.job import Job
from patchtrail_services.tester import verdict
from patchtrail_services.tester.choose_files import nearest_tests
from patchtrail_services.tester.test_workspaces import Trial, Trials, trials_of
from patchtrail_testing import ids, run_tests
from patchtrail_testing.baseline import Baseline
from patchtrail_testing.execute import suite_of
from patchtrail_testing.labels import AGAIN, BASE, FROZEN, OWN, OWN_ON_BASE, PATCHED
from patchtrail_testing.results import merged, red, statuses

RETRIES = 3
#: After one retry, more follow only while they have taken less than this.
RETRY_BUDGET_S = 60

Runs = dict[str, TestRun]


async def run_shard(job: Job) -> ShardTested:
    selected, trials = job.run.result(TestsSelected), await trials_of(job)
    selection = await job.ledger.load(selected.selection)
    files = selection.shards[job.request.node or selected.shards[0]]
    is_first = job.request.node in (None, selected.shards[0])
    new = {label: trial for label, trial in ((FROZEN, trials.frozen), (OWN, trials.own)) if trial and is_first}
    targets = {label: await _targets(job, trials, trial, selection) for label, trial in new.items()}
    new = {label: trial for label, trial in new.items() if targets[label]}

    runs: Runs = {}
    firsts = [_run_new(job, trials, label, trial, targets[label]) for label, trial in new.items()]
    for part in await asyncio.gather(_run_existing(job, trials, files), *firsts):
        runs |= part
    # A file that loads on neither side may stop the runner, and a repeat would then show nothing.
    unloadable = red(statuses(runs.get(BASE))) & red(statuses(runs.get(PATCHED)))
    if repeatable := [file for file in files if file not in unloadable]:
        await _retry(job, trials, runs, PATCHED, trials.existing, repeatable)
    for label, trial in new.items():
        await _retry(job, trials, runs, label, trial, targets[label])
    return ShardTested(job.ledger.keep(ShardRuns(runs)))


async def _targets(job: Job, trials: Trials, trial: Trial, selection: Selection) -> list[str]:
    """The test files that a trial changes, and the selected ones that may use a helper that it changes."""
    present, on_base = await job.trees.modes(trial.after), await job.trees.entries(trial.after.tree)
    targets = {path for path in trial.paths if is_runnable_test(path) and suite_of(trials.setup, path)}
    if trial is trials.frozen and trials.diagnosis:
        named = (ids.resolve(each, present) for each in (*trials.diagnosis.targets, *trials.diagnosis.must_pass))
        targets |= {ids.file_of(each) for each in named if each}
    for helper in [path for path in trial.paths if path not in targets and (path in on_base or not targets)]:
        targets.update(nearest_tests(helper, list(selection.reasons)))
    suites = (ids.EVERYTHING, *trials.setup.nested)
    if not targets and not trials.setup.selects:
        return [ids.EVERYTHING]
    return sorted(target for target in targets if target in present or target in suites)


async def _run_existing(job: Job, trials: Trials, files: Sequence[str], part: str = "") -> Runs:
    if not files:
        return {}
    baseline = Baseline(job, BASE + part, trials.setup, files)
    after, _ = await asyncio.gather(
        run_tests(job, PATCHED + part, trials.setup, trials.existing.after, files), baseline.gather()
    )
    before = await baseline.against(after)
    if after.aborted and not after.limit and len(files) > 1 and red(statuses(before)).intersection(files):
        # A file that stops the runner on the base too must not keep the others from running.
        middle = len(files) // 2
        halves = [await _run_existing(job, trials, files[:middle], f"{part}<")]
        halves.append(await _run_existing(job, trials, files[middle:], f"{part}>"))
        return {label: await merged(job.ledger, [half[label] for half in halves]) for label in (BASE, PATCHED)}
    return {BASE: before, PATCHED: after}


async def _run_new(job: Job, trials: Trials, label: str, trial: Trial, targets: Sequence[str]) -> Runs:
    workspaces = {label: trial.after}
    if label == OWN and trial.before != trial.after:
        workspaces[OWN_ON_BASE] = trial.before
    runs = await asyncio.gather(
        *(run_tests(job, name, trials.setup, each, targets) for name, each in workspaces.items())
    )
    return dict(zip(workspaces, runs, strict=True))


async def _retry(job: Job, trials: Trials, runs: Runs, label: str, trial: Trial, targets: Sequence[str]) -> None:
    """Repeat a run while it has failures that may be chance. The whole of it, as a failure may depend on order."""
    before, first = statuses(runs.get(BASE)), runs[label]
    if label == PATCHED:
        suspects = verdict.regressions(before, statuses(first))
        # A failure that the patch's own form of the test accounts for is not chance.
        suspects -= verdict.changed_expectations(suspects, statuses(runs.get(OWN_ON_BASE)), statuses(runs.get(OWN)))
    else:
        must_pass = trials.diagnosis.must_pass if trials.diagnosis and label == FROZEN else ()
        suspects = {test for test in red(statuses(first)) - red(before) if not verdict.is_among(test, must_pass)}
    workspaces = {label: trial.after, BASE: trial.before} if label == PATCHED else {label: trial.after}
    spent = 0.0
    for number in range(1, RETRIES + 1):
        if (
            first.limit
            or first.aborted
            or spent > RETRY_BUDGET_S
            or not suspects - verdict.flaky(runs, suspects, label)
        ):
            return
        names = {f"{name}{AGAIN}{number}": workspace for name, workspace in workspaces.items()}
        again = await asyncio.gather(
            *(run_tests(job, name, trials.setup, each, targets) for name, each in names.items())
        )
        runs |= zip(names, again, strict=True)
        spent += max(run.seconds for run in again)
