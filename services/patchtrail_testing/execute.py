"""Runs tests in the sandbox and reads a result for each."""

import asyncio
import shlex
from collections.abc import Collection, Mapping, Sequence

from msgspec.structs import replace

from patchtrail_code.languages.file_roles import is_runnable_test
from patchtrail_contracts.sandbox import Command, Outcome
from patchtrail_contracts.test_results import TestCase, TestRun, TestSetup
from patchtrail_contracts.text import without_escape_sequences
from patchtrail_contracts.workspace import Workspace
from patchtrail_runtime.job import Job
from patchtrail_testing import ids
from patchtrail_testing.results import distinct, merged, shortened
from patchtrail_testing.runners import Runner, runner_for
from patchtrail_testing.runners.hooks import REPORTS, WAIVED_THRESHOLD, Request, left_state

LONGEST_MESSAGE = 6000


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


def commands_of(setup: TestSetup) -> set[str]:
    """The id that each suite's whole command has, where it counts as a test."""
    return {runner_for(suite).id for suite in (setup, *setup.nested.values())}


async def run_tests(
    job: Job,
    name: str,
    setup: TestSetup,
    workspace: Workspace,
    targets: Sequence[str] = (),
    *,
    only: Collection[str] | None = None,
    without: Collection[str] = (),
    part: tuple[int, int] | None = None,
    naming: tuple[str, ...] = (),
    among: tuple[str, ...] = (),
    watched: tuple[str, ...] = (),
    with_coverage: bool = False,
    stop_at_first_failure: bool = False,
    variables: Mapping[str, str] | None = None,
    timeout_s: float | None = None,
) -> TestRun:
    """Run test files, folders or ids in a fresh sandbox; no targets is every suite. `name` is the step's.

    `only` and `without` filter the command's own collection by file, so shards with `only` and a remainder with
    `without` are exactly the suite. So are all the slices that `part` can name. A runner that cannot be filtered runs
    more than was asked, and never less.
    """
    paths = await job.trees.modes(workspace)
    by_suite, unknown = await asyncio.to_thread(_assign, setup, targets or _folders(setup), paths)
    limit = timeout_s or job.run.settings.test_timeout_s
    exports = "".join(f"export {shlex.quote(f'{key}={value}')}\n" for key, value in (variables or {}).items())

    async def run(folder: str, its_targets: list[str]) -> TestRun | None:
        suite = setup.nested.get(folder, setup)
        runner = runner_for(suite)
        chosen = its_targets if suite.selects and folder not in its_targets else []
        # A command that names its own tests can be given no others, but it can be filtered.
        wanted = ids.files_of(its_targets) if only is None and runner.filters and not chosen else only
        request = await asyncio.to_thread(_request, setup, folder, wanted, without, paths)
        if request.only == ():
            return None
        if suite.selects and not chosen and (unfound := await asyncio.to_thread(runner.must_be_named, paths)):
            left_out = set(request.without)
            chosen = [file for file in unfound if file not in left_out and file in (request.only or (file,))]
        if not runner.filters:
            if request.only and suite.selects and not chosen and all(map(runner.accepts, request.only)):
                chosen = list(request.only)
            request = Request()
        request = replace(request, part=part, naming=naming, among=among)
        request = replace(request, watched=watched, coverage=with_coverage, stop=stop_at_first_failure)
        script, files = runner.launch(chosen, request)
        command = Command(workspace, suite.environment, exports + script, limit, files, (f"{REPORTS}/*",))
        outcome = await job.execute(f"{name}:{folder}" if setup.nested else name, command)
        cases, aborted = await asyncio.to_thread(_cases, job, runner, outcome, request.only or its_targets, paths)
        shown = " ".join([suite.command, *runner.labels(chosen)])
        status = runner.exit_status(outcome, cases)
        done = run_of(job, shown, outcome, cases).replace(left_state=left_state(outcome))
        return done.replace(exit_status=status, aborted=aborted, waived_threshold=WAIVED_THRESHOLD in outcome.files)

    runs = await asyncio.gather(*(run(*each) for each in by_suite.items()))
    result = await merged(job.ledger, [each for each in runs if each])
    absent = [TestCase(each, "skipped", message="The test command has no such test file.") for each in unknown]
    return result.replace(cases=(*result.cases, *absent), command=result.command or setup.command)


def _folders(setup: TestSetup) -> list[str]:
    """The folder of each suite. Where the root has no suite, its setup is a copy of a nested one."""
    is_copy = any(suite.command == setup.command for suite in setup.nested.values())
    return [*([] if is_copy else [ids.EVERYTHING]), *setup.nested]


def _request(
    setup: TestSetup, folder: str, only: Collection[str] | None, without: Collection[str], paths: Collection[str]
) -> Request:
    """The share of a filter that falls to one suite. It leaves out the files that a nearer suite runs."""

    def owner(path: str) -> str:
        found = suite_of(setup, path)
        return found[0] if found else next((each for each in ids.parents(path) if each in setup.nested), ids.EVERYTHING)

    tests = (path for path in paths if is_runnable_test(path)) if setup.nested else ()
    left_out = tuple(sorted({*without, *(path for path in tests if owner(path) != folder)}))
    if only is None:
        return Request(without=left_out)
    suite = setup.nested.get(folder, setup)
    files, whole = {file for file in only if owner(file) == folder}, {folder, ids.file_of(runner_for(suite).id)}
    if not whole.isdisjoint(only):
        return Request(without=left_out)
    if folders := tuple(f"{each}/" for each in files if each not in paths):
        files |= {path for path in paths if path.startswith(folders)}
    return Request(tuple(sorted(files)), left_out)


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
        files = ids.files_of(targets)
        cases = tuple(TestCase(path, "error", message=outcome.output, load_error=not outcome.limit) for path in files)

    def tidy(case: TestCase) -> TestCase:
        message = case.message and shortened(without_escape_sequences(job.redact(case.message)), LONGEST_MESSAGE)
        return case.replace(message=message, seconds=round(case.seconds, 4))

    return [tidy(case) for case in cases], aborted
