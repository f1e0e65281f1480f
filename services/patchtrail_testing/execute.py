"""Runs tests in the sandbox and reads a result for each."""

import asyncio
import re
from collections.abc import Collection, Sequence

from patchtrail_code.languages.file_roles import is_runnable_test
from patchtrail_contracts.sandbox import SCRATCH, Command, Outcome
from patchtrail_contracts.test_results import TestCase, TestRun, TestSetup
from patchtrail_contracts.workspace import Workspace
from patchtrail_runtime.job import Job
from patchtrail_testing import ids
from patchtrail_testing.cpu_limits import CpuLimits
from patchtrail_testing.results import distinct, merged, shortened
from patchtrail_testing.runners import Runner, runner_for
from patchtrail_testing.runners.runner import REPORTS

LONGEST_MESSAGE = 6000
#: A probe leaves an empty file whose path is this and then its mark.
MARKS = f"{SCRATCH}/mark-"
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def suite_of(setup: TestSetup, path: str) -> tuple[str, TestSetup] | None:
    """The nearest suite that can run a test file or folder, and that suite's folder."""
    suites = {ids.EVERYTHING: setup, **setup.nested}
    for folder in (path, *ids.parents(path)):
        if (suite := suites.get(folder)) and (folder == path or runner_for(suite).accepts(path)):
            return folder, suite
    return None


def command_of(setup: TestSetup, tests: Collection[str]) -> str:
    """The command that runs these tests, which in a monorepo is that of each suite among them."""
    commands = sorted({owner[1].command for file in ids.files_of(tests) if (owner := suite_of(setup, file))})
    return " && ".join(f"({each})" for each in commands) if len(commands) > 1 else next(iter(commands), setup.command)


async def run_tests(
    job: Job,
    name: str,
    setup: TestSetup,
    workspace: Workspace,
    targets: Sequence[str],
    *,
    timeout_s: float | None = None,
    cpu_limits: CpuLimits | None = None,
) -> TestRun:
    """Run test files, folders or ids in a fresh sandbox; no targets is the whole suite. `name` is the step's."""
    paths = await job.trees.modes(workspace)
    by_suite, unknown = await asyncio.to_thread(_assign, setup, targets or [ids.EVERYTHING], paths)
    limit = timeout_s or job.run.settings.test_timeout_s

    async def run(folder: str, its_targets: list[str]) -> TestRun:
        suite = setup.nested.get(folder, setup)
        runner = runner_for(suite)
        chosen = its_targets if suite.selects and folder not in its_targets else []
        launch = runner.launch(chosen)
        script, files = cpu_limits.applied(runner, launch) if cpu_limits else launch
        command = Command(workspace, suite.environment, script, limit, files, (f"{REPORTS}/*", f"{MARKS}*"))
        outcome = await job.execute(f"{name}:{folder}" if setup.nested else name, command)
        marks = tuple(path.removeprefix(MARKS) for path in outcome.files if path.startswith(MARKS))
        outcome = cpu_limits.noted(outcome) if cpu_limits else outcome
        cases, aborted = await asyncio.to_thread(_cases, job, runner, outcome, its_targets, paths)
        shown = " ".join([suite.command, *runner.labels(chosen)])
        return run_of(job, shown, outcome, cases).replace(aborted=aborted, marks=marks)

    result = await merged(job.ledger, await asyncio.gather(*(run(*each) for each in by_suite.items())))
    absent = [TestCase(each, "skipped", message="The test command has no such test file.") for each in unknown]
    return result.replace(cases=(*result.cases, *absent), command=result.command or setup.command)


def run_of(job: Job, command: str, outcome: Outcome, cases: Sequence[TestCase] = ()) -> TestRun:
    log = job.ledger.keep_bytes(outcome.output.encode())
    return TestRun(command, outcome.exit_status, tuple(cases), log, outcome.seconds, outcome.limit, outcome.refused)


def _assign(setup: TestSetup, targets: Sequence[str], paths: Collection[str]) -> tuple[dict[str, list[str]], list[str]]:
    """The targets of each suite, and those that no suite has."""
    by_suite: dict[str, list[str]] = {}
    unknown = []
    for given in targets:
        tests = _expanded(setup, ids.resolve(given, paths), paths)
        owned = [(test, owner[0]) for test in tests if (owner := suite_of(setup, ids.file_of(test)))]
        if not owned:
            unknown.append(given)
        for test, folder in owned:
            by_suite.setdefault(folder, []).append(test)
    return {folder: _outermost(tests) for folder, tests in by_suite.items()}, unknown


def _expanded(setup: TestSetup, target: str | None, paths: Collection[str]) -> list[str]:
    if target is None:
        return []
    if ids.file_of(target) in paths or target in (ids.EVERYTHING, *setup.nested):
        return [target]
    return sorted(path for path in paths if ids.covers(target, path) and is_runnable_test(path))


def _outermost(tests: Sequence[str]) -> list[str]:
    wanted = dict.fromkeys(tests)
    return [test for test in wanted if not any(each in wanted and each != test for each in ids.parents(test))]


def _cases(
    job: Job, runner: Runner, outcome: Outcome, targets: Sequence[str], paths: Collection[str]
) -> tuple[Sequence[TestCase], bool]:
    cases = distinct(runner.read(outcome, paths))
    aborted = not cases and outcome.exit_status not in runner.found_nothing
    if aborted:
        cases = tuple(TestCase(path, "error", message=outcome.output) for path in ids.files_of(targets))

    def tidy(case: TestCase) -> TestCase:
        message = case.message and shortened(_COLOUR.sub("", job.redact(case.message)), LONGEST_MESSAGE)
        return case.replace(message=message, seconds=round(case.seconds, 4))

    return [tidy(case) for case in cases], aborted
