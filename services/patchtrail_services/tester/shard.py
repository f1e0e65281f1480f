"""TEST: run one shard on the base and on the patch. The first shard also runs the new tests."""

import asyncio
from collections.abc import Sequence

from patchtrail_code.languages.file_roles import is_runnable_test
from patchtrail_contracts.events import ShardTested, TestsSelected
from patchtrail_contracts.test_results import Selection, ShardRuns, TestRun
from patchtrail_runtime.job import Job
from patchtrail_services.tester import verdict
from patchtrail_services.tester.choose_files import nearest_tests
from patchtrail_services.tester.test_workspaces import ComparedWorkspaces, WorkspacePair, workspaces_of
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
    selected, compared = job.run.result(TestsSelected), await workspaces_of(job)
    selection = await job.ledger.load(selected.selection)
    files = selection.shards[job.request.node or selected.shards[0]]
    is_first = job.request.node in (None, selected.shards[0])
    new = {label: pair for label, pair in ((FROZEN, compared.frozen), (OWN, compared.own)) if pair and is_first}
    targets = {label: await _targets(job, compared, pair, selection) for label, pair in new.items()}
    new = {label: pair for label, pair in new.items() if targets[label]}

    runs: Runs = {}
    firsts = [_run_new(job, compared, label, pair, targets[label]) for label, pair in new.items()]
    for part in await asyncio.gather(_run_existing(job, compared, files), *firsts):
        runs |= part
    # A file that loads on neither side may stop the runner, and a repeat would then show nothing.
    unloadable = red(statuses(runs.get(BASE))) & red(statuses(runs.get(PATCHED)))
    if repeatable := [file for file in files if file not in unloadable]:
        await _retry(job, compared, runs, PATCHED, compared.existing, repeatable)
    for label, pair in new.items():
        await _retry(job, compared, runs, label, pair, targets[label])
    return ShardTested(job.ledger.keep(ShardRuns(runs)))


async def _targets(job: Job, compared: ComparedWorkspaces, pair: WorkspacePair, selection: Selection) -> list[str]:
    """The test files that a pair changes, and the selected ones that may use a helper that it changes."""
    present, on_base = await job.trees.modes(pair.after), await job.trees.entries(pair.after.tree)
    targets = {path for path in pair.paths if is_runnable_test(path) and suite_of(compared.setup, path)}
    if pair is compared.frozen and compared.diagnosis:
        named = (ids.resolve(each, present) for each in (*compared.diagnosis.targets, *compared.diagnosis.must_pass))
        targets |= {ids.file_of(each) for each in named if each}
    for helper in [path for path in pair.paths if path not in targets and (path in on_base or not targets)]:
        targets.update(nearest_tests(helper, list(selection.reasons)))
    suites = (ids.EVERYTHING, *compared.setup.nested)
    if not targets and not compared.setup.selects:
        return [ids.EVERYTHING]
    return sorted(target for target in targets if target in present or target in suites)


async def _run_existing(job: Job, compared: ComparedWorkspaces, files: Sequence[str], part: str = "") -> Runs:
    if not files:
        return {}
    baseline = Baseline(job, BASE + part, compared.setup, files)
    after, _ = await asyncio.gather(
        run_tests(job, PATCHED + part, compared.setup, compared.existing.after, files), baseline.gather()
    )
    before = await baseline.against(after)
    if after.aborted and not after.limit and len(files) > 1 and red(statuses(before)).intersection(files):
        # A file that stops the runner on the base too must not keep the others from running.
        middle = len(files) // 2
        halves = [await _run_existing(job, compared, files[:middle], f"{part}<")]
        halves.append(await _run_existing(job, compared, files[middle:], f"{part}>"))
        return {label: await merged(job.ledger, [half[label] for half in halves]) for label in (BASE, PATCHED)}
    return {BASE: before, PATCHED: after}


async def _run_new(
    job: Job, compared: ComparedWorkspaces, label: str, pair: WorkspacePair, targets: Sequence[str]
) -> Runs:
    workspaces = {label: pair.after}
    if label == OWN and pair.before != pair.after:
        workspaces[OWN_ON_BASE] = pair.before
    runs = await asyncio.gather(
        *(run_tests(job, name, compared.setup, each, targets) for name, each in workspaces.items())
    )
    return dict(zip(workspaces, runs, strict=True))


async def _retry(
    job: Job, compared: ComparedWorkspaces, runs: Runs, label: str, pair: WorkspacePair, targets: Sequence[str]
) -> None:
    """Repeat a run while it has failures that may be chance. All of it is repeated, as order may matter."""
    before, first = statuses(runs.get(BASE)), runs[label]
    if label == PATCHED:
        suspects = verdict.regressions(before, statuses(first))
        # A failure that the patch's own form of the test accounts for is not chance.
        suspects -= verdict.changed_expectations(suspects, statuses(runs.get(OWN_ON_BASE)), statuses(runs.get(OWN)))
    else:
        must_pass = compared.diagnosis.must_pass if compared.diagnosis and label == FROZEN else ()
        suspects = {test for test in red(statuses(first)) - red(before) if not verdict.is_among(test, must_pass)}
    workspaces = {label: pair.after, BASE: pair.before} if label == PATCHED else {label: pair.after}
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
            *(run_tests(job, name, compared.setup, each, targets) for name, each in names.items())
        )
        runs |= zip(names, again, strict=True)
        spent += max(run.seconds for run in again)
