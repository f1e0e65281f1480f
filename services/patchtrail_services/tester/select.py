"""SELECT: the whole suite in shards, with the tests that are likeliest to notice the patch first."""

import asyncio
import posixpath
from collections.abc import Collection, Mapping, Sequence

from patchtrail_code import CodeIndex
from patchtrail_code.graph.affected_tests import Changes, reached_names, reached_tests
from patchtrail_code.graph.call_graph import module_name
from patchtrail_code.languages.file_roles import is_runnable_test
from patchtrail_code.snapshot_index import code_index
from patchtrail_contracts.artifacts import Diagnosis
from patchtrail_contracts.base import Ref
from patchtrail_contracts.events import Diagnosed, Prepared, TestsSelected, TestsTimed
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.test_results import Selection, TestSetup
from patchtrail_runtime.job import Job, StageFailure
from patchtrail_services.tester import sharding
from patchtrail_services.tester.durations import past_durations
from patchtrail_services.tester.hunks import changed_lines
from patchtrail_services.tester.left_state import watched_modules
from patchtrail_services.tester.patch_hints import may_leak_state
from patchtrail_services.tester.test_workspaces import workspaces_of
from patchtrail_testing import describe_run, reproduce
from patchtrail_testing.execute import command_of, suite_of
from patchtrail_testing.runners import runner_for

#: The node that runs the project's linters beside the shards.
LINT = "lint"
#: The other shards leave the cores to a quick first one for this long.
HEAD_START_S = 2.5
_FILES_TO_PICK_FROM = 3


async def select(job: Job) -> TestsSelected:
    compared = await workspaces_of(job)
    setup = compared.setup
    index, past, diagnosis, changed = await asyncio.gather(
        code_index(job),
        job.step("durations", "effect", lambda: past_durations(job), TestsTimed),
        _proven_again(job, setup),
        changed_lines(job, compared.existing.after),
    )
    guesses = await asyncio.to_thread(_guesses, index, setup)
    # Earlier runs also know the files that no name gives away, such as doctests and cases that are kept as data.
    on_base = await job.trees.entries(job.run.workspace.tree)
    seconds = guesses | {
        file: took for file, took in past.seconds.items() if file in guesses or (took and file in on_base)
    }
    reasons = dict(await asyncio.to_thread(index.tests_for, changed))
    ranked = [file for file in reasons if file in seconds]
    is_timed = 2 * len(seconds.keys() & past.seconds.keys()) > len(seconds)
    # A suite that cannot be split stays in the remainder.
    splittable = {file: took for file, took in seconds.items() if (it := _suite(setup, file)) and it.shardable}

    suite_s = sum(seconds.values())
    is_short = suite_s < sharding.SHORT_SUITE_S
    stays_whole = is_timed and not sharding.is_worth_sharding(suite_s, is_check=job.run.is_check)
    selection = Selection({"1": tuple(seconds)}, remainder="1")
    nearest = _to_pick_from(setup, seconds, ranked)
    naming = await asyncio.to_thread(reached_names, index.graph, changed) if nearest else ()
    # A guess that a whole suite is short is not trusted, but one about the few files that a command names is.
    if (is_short and (is_timed or not all(guesses.values()))) or past.needs_order:
        pass
    elif stays_whole or not splittable or await may_leak_state(job) or _has_namesake(job, seconds):
        first = [] if is_short else sharding.first_shard(seconds, ranked)
        tried_first = nearest if naming else tuple(first) if len(first) < len(seconds) else ()
        selection = selection.replace(tried_first=tried_first, naming=naming)
    else:
        together = await asyncio.to_thread(_reaching, index, changed, splittable, ranked)
        selection = _sharded(setup, seconds, splittable, ranked, together, past.startup_s if is_timed else None)
        selection = _after_nearest(selection, nearest, naming) if naming else selection
        selection = selection.replace(watched=await asyncio.to_thread(watched_modules, index, changed))
    importers = await asyncio.to_thread(_importers, index, [path for pair in compared.new for path in pair.paths])
    selection = selection.replace(reasons=reasons, seconds=seconds, is_timed=is_timed, importers=importers)
    return TestsSelected(job.ledger.keep(selection), ("1", LINT, *list(selection.shards)[1:]), diagnosis)


def _sharded(
    setup: TestSetup,
    seconds: Mapping[str, float],
    splittable: Mapping[str, float],
    ranked: Sequence[str],
    together: Collection[str],
    startup_s: float | None,
) -> Selection:
    suite_s = sum(seconds.values())
    parts = [
        (file, (number, count))
        for file in sorted(splittable.keys() - set(together), key=lambda file: -seconds[file])
        if (count := sharding.slices_of(seconds[file], suite_s)) > 1 and runner_for(_suite(setup, file) or setup).slices
        for number in range(count)
    ]
    whole = {file: took for file, took in splittable.items() if file not in dict(parts)}
    likeliest = [file for file in ranked if file in whole]
    shards = sharding.split(whole, likeliest, startup_s, together, lambda file: command_of(setup, [file]))
    # The slices are the longest shards, so only a first one of likelier files goes before them.
    place = int(bool(ranked) and ranked[0] in whole)
    slices = {str(number): part for number, (_, part) in enumerate(parts, place + 1)}
    shards[place:place] = [[file] for file, _ in parts]
    others = sorted(seconds.keys() - splittable.keys())
    if others or str(len(shards)) in slices:
        shards.append(others)
    named = {str(number): tuple(files) for number, files in enumerate(shards, 1)}
    # Durations are measured while shards share the cores, and so are up to twice what the first one takes alone.
    is_quick = len(shards) > 1 and sum(seconds[file] for file in shards[0]) < 2 * HEAD_START_S
    return Selection(named, remainder=str(len(shards)), slices=slices, head_start_s=HEAD_START_S * is_quick)


def _to_pick_from(setup: TestSetup, seconds: Mapping[str, float], ranked: Sequence[str]) -> tuple[str, ...]:
    """The likeliest files, if the first is too long for a quick refusal and its runner can pick tests from it."""
    files = [file for file in ranked[:_FILES_TO_PICK_FROM] if runner_for(_suite(setup, file) or setup).slices]
    return tuple(files) if files and files[0] == ranked[0] and seconds[files[0]] > 2 * HEAD_START_S else ()


def _after_nearest(selection: Selection, files: tuple[str, ...], naming: tuple[str, ...]) -> Selection:
    """With one more shard before the others, for the tests of `files` that use the change."""
    later = {name: str(int(name) + 1) for name in selection.shards}
    return Selection(
        {"1": files} | {later[name]: its for name, its in selection.shards.items()},
        remainder=str(len(later) + 1),
        slices={later[name]: part for name, part in selection.slices.items()},
        naming=naming,
        head_start_s=HEAD_START_S,
    )


def _reaching(index: CodeIndex, changed: Changes, seconds: Mapping[str, float], ranked: Sequence[str]) -> set[str]:
    """The files that import the change, if one shard can hold them. There one test can still spoil the next."""
    found: set[str] = set()
    # The likeliest files are mostly enough to show that there are too many.
    for files in (seconds.keys() & ranked, seconds.keys() - ranked):
        found |= reached_tests(index.graph, changed, files)
        if sum(seconds[file] for file in found) > sharding.LONGEST_SHARE * sum(seconds.values()):
            return set()
    return found


def _suite(setup: TestSetup, file: str) -> TestSetup | None:
    """A file of data is accepted by no runner's name for tests, but where there is one suite it belongs to that."""
    owner = suite_of(setup, file)
    return owner[1] if owner else None if setup.nested else setup


def _guesses(index: CodeIndex, setup: TestSetup) -> dict[str, float]:
    """The suite's test files, each with a guess at its duration, which is 0 if the command names only others."""
    files = [file for file in index.test_files if suite_of(setup, file)]
    likely = files if setup.nested else runner_for(setup).likely_files(files)
    guesses = {file: sharding.guessed_seconds(len(index.graph.corpus.read(file))) for file in likely}
    return {file: guesses.get(file, 0.0) for file in files}


def _importers(index: CodeIndex, changed: Collection[str]) -> tuple[str, ...]:
    corpus = index.graph.corpus
    tests = corpus.tests.intersection(changed)
    named = {
        file for test in tests if module_name(test).startswith("test") for file in corpus.mentioning(module_name(test))
    }
    return tuple(sorted((named & corpus.tests) - tests))


def _has_namesake(job: Job, files: Collection[str]) -> bool:
    """Python cannot import two test modules of one name, which shows only when both are collected."""
    added = [change.path for change in job.run.workspace.changes if not change.before]
    names = {posixpath.basename(path) for path in added if path.endswith(".py") and is_runnable_test(path)}
    return any(posixpath.basename(file) in names for file in files)


async def _proven_again(job: Job, setup: TestSetup) -> Ref[Diagnosis] | None:
    """The diagnosis with its reproduction run anew, if a person has since changed the command or the environment."""
    diagnosed, prepared = job.run.records(Diagnosed).get(None), job.run.records(Prepared)[None]
    if not diagnosed:
        return None
    diagnosis = await job.ledger.load(diagnosed.event.diagnosis)
    if not (diagnosis.red and diagnosis.must_pass):
        return None
    is_same_command = any(suite.command in diagnosis.red.command for suite in (setup, *setup.nested.values()))
    if is_same_command and prepared.seq < diagnosed.seq:
        return None
    workspace = job.run.workspace.base.edited(diagnosis.changes)
    found = await reproduce(job, "reproduce", setup, workspace, diagnosis.targets)
    if found.problem:
        reason = f"Under `{setup.command}` the frozen tests do not reproduce the issue. {found.problem}"
        raise StageFailure(reason, FailureClass.TEST_SELECTION, detail=await describe_run(job, found.run))
    return job.ledger.keep(diagnosis.replace(red=found.run, must_pass=found.must_pass))
