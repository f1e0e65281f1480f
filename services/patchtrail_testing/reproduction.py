"""Whether new tests reproduce an issue: red on the base, and red for the right reason."""

import asyncio
import difflib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from patchtrail_code.snapshot_index import code_index
from patchtrail_contracts.events import Analyzed
from patchtrail_contracts.test_results import TestCase, TestRun, TestSetup
from patchtrail_contracts.text import listed
from patchtrail_contracts.workspace import Workspace
from patchtrail_runtime.job import Job
from patchtrail_testing import ids
from patchtrail_testing.baseline import Baseline
from patchtrail_testing.execute import run_tests, suite_of
from patchtrail_testing.failure_causes import Fault, fault_in
from patchtrail_testing.lint import lint, new_lint_errors
from patchtrail_testing.loading import missing_import
from patchtrail_testing.results import RED, exit_agrees, red, shortened, statuses
from patchtrail_testing.runners import runner_for
from patchtrail_testing.runners.complaints import is_complaint

_WORD = re.compile(r"[A-Za-z_][A-Za-z\d_]*")


@dataclass(frozen=True)
class Reproduction:
    run: TestRun
    #: What the patch must turn green. A file that cannot be loaded yet stands for the tests in it.
    must_pass: tuple[str, ...] = ()
    #: Why this is no reproduction, in words for a model.
    problem: str | None = None


async def reproduce(
    job: Job, name: str, setup: TestSetup, workspace: Workspace, targets: Sequence[str]
) -> Reproduction:
    """`workspace` is the base plus the new tests."""
    paths, on_base = await job.trees.modes(workspace), await job.trees.entries(workspace.tree)
    wanted = await asyncio.to_thread(lambda: [ids.resolve(each, paths) or each for each in targets or workspace.paths])
    owners = {file: owner for file in ids.files_of(wanted) if (owner := suite_of(setup, file))}
    existing = {
        file if suite.selects else folder
        for file, (folder, suite) in owners.items()
        if not suite.selects or any(ids.covers(file, path) for path in on_base)
    }
    baseline = Baseline(job, f"{name}-base", setup, sorted(existing))
    run, linted, _ = await asyncio.gather(
        run_tests(job, name, setup, workspace, wanted),
        lint(job, name, setup.environment, workspace, new_tests=True),
        baseline.gather(),
    )
    if run.limit:
        return Reproduction(run, problem=_OVER_LIMIT.format(limit=run.limit))

    # An unknown command names its tests as it likes, and may be red as a whole for the very reason of the issue.
    runners = [runner_for(suite) for _, suite in owners.values()]
    is_opaque = any(not runner.knows_files for runner in runners)
    cases = [case for case in run.cases if is_opaque or any(ids.overlap(case.id, target) for target in wanted)]
    failing = [case for case in cases if case.status in RED]
    red_anyway = red(statuses(await baseline.against(run))) if failing else set()
    # A wrapper's own steps are the reproduction only if no test is.
    commands = {each.id for each in runners}
    new = [case for case in failing if case.id not in red_anyway | commands and not is_complaint(case.id)]
    new = new or [case for case in failing if case.id in commands]

    problem = _nothing_red(run, cases, failing, new) or await _wrong_reason(job, run, new, on_base)
    if not problem and (said := await new_lint_errors(job, linted)):
        problem = f"The project's linter rejects the new tests:\n{shortened(said, 1500)}"
    if problem:
        return Reproduction(run, problem=problem)
    must_pass = [test for case in new for test in [each for each in wanted if ids.covers(case.id, each)] or [case.id]]
    if unrelated := [old for old in red_anyway if any(old != test and ids.covers(test, old) for test in must_pass)]:
        return Reproduction(run, problem=_TAKES_IN_OTHERS.format(tests=listed(unrelated)))
    return Reproduction(run, tuple(dict.fromkeys(must_pass)))


_TAKES_IN_OTHERS = (
    "Your test file cannot be loaded until the fix exists, so all its tests would have to turn green, and {tests} "
    "already failed without your change. Put your tests in a new file, or give the full id of each."
)
_OVER_LIMIT = (
    "The tests were stopped at the {limit} limit, so they show nothing. "
    "If the bug is a hang, give the test a short time-out of its own, so that it fails."
)


def _nothing_red(run: TestRun, cases: list[TestCase], failing: list[TestCase], new: list[TestCase]) -> str | None:
    if all(case.status == "skipped" for case in cases):
        others = [case.id for case in run.cases if case not in cases]
        hint = f" These ran instead: {listed(others, 8)}." if others else ""
        return f"No test was collected from the targets, or all were skipped. Check their paths and names.{hint}"
    if not failing:
        return "The tests pass on the base, so they do not show the issue. Assert the behaviour that it asks for."
    if not new:
        names = listed([case.id for case in failing])
        return f"Only {names} failed, which fails without your change too. Add a test that fails because of the issue."
    if not exit_agrees(run):
        return "Tests failed but the command exited with 0, so its results cannot be trusted."
    return None


async def _wrong_reason(job: Job, run: TestRun, failing: list[TestCase], paths: Collection[str]) -> str | None:
    for case in failing:
        fault = fault_in(case.message)
        if fault is None and run.aborted:
            return "No test was collected: the runner stopped before the first one. Check the targets and its output."
        if fault and fault.kind == "mistake":
            return f"{case.id} fails from a mistake of its own, not from the issue: {fault.line}"
        if fault and fault.name and not await _is_requested(job, fault, paths):
            return (
                f"{case.id} fails because `{fault.name}` does not exist, and the issue does not ask for it: "
                f"{fault.line}\nCorrect the name or the import, or test the behaviour through what exists."
            )
        if (missing := missing_import(case)) and not _may_be_new(job, missing["name"], paths):
            return (
                f"{case.id} cannot load in the sandbox ({missing[0]}), so none of its tests ran. "
                "Test through what can be imported; if the failing import is the issue, make it inside the test."
            )
    return None


def _may_be_new(job: Job, module: str, paths: Collection[str]) -> bool:
    """Whether a missing module is one for the patch to write, and not a package that the sandbox lacks."""
    analyzed = job.run.find(Analyzed)
    is_inside = module.startswith((".", "/")) or ("." in module and ids.has_module(module.partition(".")[0], paths))
    return is_inside or bool(analyzed and analyzed.kind == "feature")


async def _is_requested(job: Job, fault: Fault, paths: Collection[str]) -> bool:
    """A missing name counts if the issue has it. A feature may also bring a new one that is no misspelling."""
    said = [(await job.ledger.load(job.run.started.issue)).text]
    said += [(await job.ledger.load(note)).text for note in job.run.guidance]
    words = set(_WORD.findall(" ".join(said)))
    package, _, name = fault.name.rpartition(".")
    if fault.kind == "module" and not package and ids.has_module(name, paths):
        return False  # It exists, so the import is at fault.
    if set(_WORD.findall(name)) <= words:
        return True
    if fault.kind == "attribute":
        # An attribute that the project has elsewhere may be missing here because of the bug.
        index = await code_index(job)
        if await asyncio.to_thread(index.graph.corpus.mentioning, name):
            return True
    analyzed = job.run.find(Analyzed)
    if not analyzed or analyzed.kind != "feature" or (fault.kind == "module" and not package):
        return False
    source = ids.module_file(fault.owner, paths)
    if source and (file := await job.trees.read(job.run.workspace.base, source)):
        words |= set(_WORD.findall(file.content.decode(errors="replace")))
    return not difflib.get_close_matches(name, words, cutoff=0.9)
