"""SELECT: the existing tests that a patch can affect, in shards."""

import asyncio
from collections.abc import Mapping, Sequence
from itertools import count

from patchtrail_code import CodeIndex
from patchtrail_code.graph.affected_tests import Changes
from patchtrail_code.snapshot_index import code_index
from patchtrail_contracts.events import TestsSelected, TestsTimed
from patchtrail_contracts.test_results import Selection, TestRun, TestSetup
from patchtrail_contracts.workspace import Workspace
from patchtrail_runtime.job import Job
from patchtrail_services.tester.choose_files import Chooser
from patchtrail_services.tester.durations import past_durations, record_durations, split
from patchtrail_services.tester.hunks import changed_lines
from patchtrail_services.tester.optional_files import LONG_SHARE, SHARE, Attempt, Scout
from patchtrail_services.tester.probes import Probe, probes_in, with_probes
from patchtrail_services.tester.test_workspaces import workspaces_of
from patchtrail_testing import ids, run_tests
from patchtrail_testing.baseline import remember
from patchtrail_testing.cpu_limits import CpuLimits, was_stopped
from patchtrail_testing.lint import lint
from patchtrail_workspace.objects import File, TreeEntry

#: A test that waits uses no processor, so the clock limits an attempt too, at this many times as long.
_PATIENCE = 5


async def select(job: Job) -> TestsSelected:
    compared, budget = await workspaces_of(job), job.run.settings.selection_budget_s
    setup = compared.setup
    index, linted, past = await asyncio.gather(
        code_index(job),
        lint(job, "select", setup.environment, job.run.workspace),
        job.step("durations", "effect", lambda: past_durations(job), TestsTimed),
    )
    changed = await changed_lines(job, compared.existing.after)
    touched = [path for trial in (compared.frozen, compared.own) if trial for path in trial.paths]
    probes, probed = await _probed(job, changed)
    entries = await job.trees.entries(job.run.workspace.tree)
    known_parts = await asyncio.to_thread(_known_parts, index, past, entries, budget * SHARE)
    hopeless = {file for file in known_parts if past.overran[file] >= budget * LONG_SHARE}
    scout = Scout(_attempt_on(job, setup, probed), budget, known_parts, hopeless)
    chooser = await asyncio.to_thread(Chooser, index, setup, changed, touched, past.seconds, budget)
    reasons = await chooser.choose(scout, probes)

    news = {
        file: tuple(part)
        for file, part in scout.parts.items()
        if known_parts.get(file) != part or file in scout.hopeless - hopeless
    }
    allowed = {file: budget * (LONG_SHARE if file in scout.hopeless else SHARE) for file in news}
    versions = {file: entries[file].object_id for file in news}
    whole = {file: took for file, took in scout.seconds.items() if file not in scout.parts}
    await record_durations(job, TestsTimed(whole, allowed, news, versions))

    targets = {file: (file,) if file in touched else scout.targets(file) for file in reasons}
    if targets and not touched and not any(targets.values()):
        # Better late than with no test at all.
        likeliest = next(iter(targets))
        targets[likeliest] = (likeliest,)
    files = split([file for file in targets if targets[file]], past.seconds | scout.seconds)
    shards = {str(n): tuple(each for file in shard for each in targets[file]) for n, shard in enumerate(files, 1)}
    too_slow = tuple(file for file in targets if file not in targets[file])
    whole_files = {file: reasons[file] for file in reasons if file not in too_slow}
    selection = Selection(shards, whole_files, chooser.left_out(reasons), linted, too_slow)
    return TestsSelected(job.ledger.keep(selection), tuple(shards))


async def _probed(job: Job, changed: Changes) -> tuple[list[Probe], Workspace]:
    base = job.run.workspace.base
    probes: list[Probe] = []
    files: dict[str, File | None] = {}
    for path, ranges in changed.items():
        file = await job.trees.read(base, path)
        if file and (found := await asyncio.to_thread(probes_in, path, file.content, ranges)):
            files[path] = File(with_probes(file.content, found), file.mode)
            probes += found
    return probes, base.edited(await job.trees.changes(base, files))


def _attempt_on(job: Job, setup: TestSetup, workspace: Workspace) -> Attempt:
    """Its results are kept as the base's. A probe cannot sway a verdict, as kept results only confirm."""
    numbers = count(1)

    async def attempt(targets: Sequence[str], cpu_limits: CpuLimits) -> TestRun:
        name = f"scout-{next(numbers)}"
        limit = min(_PATIENCE * cpu_limits.run_s, job.run.settings.test_timeout_s)
        run = await run_tests(job, name, setup, workspace, targets, timeout_s=limit, cpu_limits=cpu_limits)
        if not any(map(was_stopped, run.cases)):
            await remember(job, name, setup, targets, run)
        return run

    return attempt


def _known_parts(
    index: CodeIndex, past: TestsTimed, entries: Mapping[str, TreeEntry], share: float
) -> dict[str, tuple[str, ...]]:
    """What earlier runs kept of the files that overran this share, where that still holds."""
    parts = {}
    for file in past.overran.keys() & index.test_files:
        if past.overran[file] >= share and past.versions.get(file) == entries[file].object_id:
            defined, kept = {symbol.name for symbol in index.symbols(file)}, past.parts.get(file, ())
            # An inherited test may have gone from another file.
            if all(".".join(ids.names_of(test)) in defined for test in kept):
                parts[file] = kept
    return parts
