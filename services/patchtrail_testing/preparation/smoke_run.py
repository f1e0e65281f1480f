"""A smoke run tries a few of a project's tests, to find out before any model call whether they can run.

The ledger knows its steps and its kept results by the name "trial".
"""

import asyncio
import re
from collections.abc import Mapping, Sequence

from patchtrail_code.languages import MESSAGES
from patchtrail_contracts.base import Value, digest
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.sandbox import Command, Environment
from patchtrail_contracts.test_results import TestRun, TestSetup
from patchtrail_runtime.job import Job, StageFailure
from patchtrail_testing import run_tests
from patchtrail_testing.baseline import recall_part, remember_part
from patchtrail_testing.detect_command import Project
from patchtrail_testing.execute import suite_of
from patchtrail_testing.ids import EVERYTHING, has_module
from patchtrail_testing.preparation.unusable import Aborted, NotInstalled, how_to_set
from patchtrail_testing.results import RED, passed, plain_log, shortened, statuses
from patchtrail_testing.runners import Runner

_TRIED_FILES = 3
_SMOKE_RUN_S = 5
#: Even the smallest file can be slow, so a check tries only this slice of it.
_FIRST_FEW = (0, 32)
_CANNOT_EXECUTE = (126, 127)
_ABSENT_PACKAGE = re.compile(rf"(?:{MESSAGES.missing_package}) '?(?P<name>[\w@][\w-]*)(?![\w.-])")
_ABSENT_OWN = re.compile(rf"(?:{MESSAGES.missing_module}) '?(?P<name>[\w./-]+)")
_ABSENT_SERVICE = re.compile(r"Connection ?[Rr]efused|ECONNREFUSED|could not connect to server|connection to server")
_BAD_ARGUMENTS = re.compile(r"error: unrecognized arguments|can't open file|: bad option")
_ERROR = re.compile(r"(?m)\b(?P<kind>\w*(?:Error|Exception)|ERROR|(?<=^E   )\w*Warning): +(?P<message>\S.*)")


class _SmokeRun(Value, tag="_Trial"):
    """The name under which a smoke run's result is kept."""


async def tried(
    job: Job, project: Project, suites: Mapping[str, Runner], suffix: str, environment: Environment
) -> TestSetup:
    """`suffix` ends the names of the steps."""
    # With no suite at the root, the first one stands in for it.
    main = suites.get(EVERYTHING) or next(iter(suites.values()))
    nested = {place: _setup(project, runner, environment) for place, runner in suites.items() if place != EVERYTHING}
    setup = _setup(project, main, environment).replace(nested=nested)
    probes = "\n".join(dict.fromkeys(f"({runner.probe()}\n)" for runner in (*map(suites.__getitem__, nested), main)))
    try:
        probe = await job.execute(f"probe{suffix}", Command(job.run.workspace.base, environment, probes))
        setup = setup.replace(fingerprint=digest(probe.output.encode()) if probe.output else "")
        runner, targets = await asyncio.to_thread(_sample, project, setup, [main, *suites.values()])
        smoke_run = await _try_some(job, f"trial{suffix}", setup, runner, targets)
    except BadInput as error:
        raise StageFailure(str(error), FailureClass.ENVIRONMENT) from error
    if probe.exit_status and not (smoke_run and passed(statuses(smoke_run))):
        raise _unusable(main, _last_line(probe.output), f"{_install(job)}, or give --test", probe.output)
    if smoke_run:
        await _check(job, runner, smoke_run, project)
        await check_start(job, setup, runner, smoke_run)
    return setup


def _setup(project: Project, runner: Runner, environment: Environment) -> TestSetup:
    naming = f"Name a test file by its path from the repository's root, or one test as `{runner.example}`."
    if not runner.selects:
        naming = "The command always runs as written, so put new tests where it finds them, and name their files."
    setup = TestSetup(runner.command, runner.name, environment, naming, runner.selects)
    return setup.replace(shardable=project.is_shardable(runner))


def _sample(project: Project, setup: TestSetup, runners: Sequence[Runner]) -> tuple[Runner, list[str]]:
    """The smallest tests of the first suite that can be given some. With none, every suite would have to start."""
    owners = {test: owner[1].command for test in project.tests if (owner := suite_of(setup, test))}
    for runner in runners:
        owned = (test for test, command in owners.items() if command == runner.command)
        if runner.selects and runner.starts_quickly and (tests := list(filter(project.size, owned))):
            return runner, sorted(tests, key=project.size)[:_TRIED_FILES]
    return runners[0], []


async def _try_some(job: Job, name: str, setup: TestSetup, runner: Runner, targets: list[str]) -> TestRun | None:
    """Runs tests for a few seconds. Even a run that is cut short shows that the command starts."""
    if not runner.starts_quickly or (runner.selects and not targets):
        return None
    base = job.run.workspace.base
    if job.run.is_check and len(targets) > 1:
        # A check runs the whole suite next, so one test that passes, or has passed here before, is enough.
        if first := await recall_part(job, name, setup, _SmokeRun()):
            return first
        part = _FIRST_FEW if runner.slices else None
        first = await run_tests(job, f"{name}-smallest", setup, base, targets[:1], part=part, timeout_s=_SMOKE_RUN_S)
        if passed(statuses(first)):
            await remember_part(job, name, setup, _SmokeRun(), first)
        if first.limit or passed(statuses(first)):
            return first
    return await run_tests(job, name, setup, base, targets, timeout_s=_SMOKE_RUN_S)


async def _check(job: Job, runner: Runner, smoke_run: TestRun, project: Project) -> None:
    """Red tests are allowed, unless none passes because something is missing that the issue does not mention."""
    if smoke_run.limit or not smoke_run.exit_status or passed(statuses(smoke_run)):
        return
    output = await plain_log(job.ledger, smoke_run)
    said = "\n".join([output, *(case.message for case in smoke_run.cases if case.status in RED)])
    issue = (await job.ledger.load(job.run.started.issue)).text
    if smoke_run.exit_status in _CANNOT_EXECUTE:
        raise _unusable(runner, _last_line(output), f"{_install(job)}, or give --test", output)
    if found := _BAD_ARGUMENTS.search(output):
        raise _unusable(runner, _line_of(found), f"Correct the command. If it needs a plugin: {_install(job)}", output)
    if (found := _ABSENT_PACKAGE.search(said)) and found[0] not in issue:
        is_own = has_module(found["name"], project.files.paths)
        if not is_own and (runner.name == found["name"] or found["name"] not in issue):
            raise _unusable(runner, _line_of(found), _install(job), output)
    found = _ABSENT_OWN.search(said)
    if found and found["name"] not in issue and await asyncio.to_thread(project.is_built, found["name"]):
        advice = f"Git ignores it; to build it, {how_to_set(job, 'build')}"
        raise _unusable(runner, _line_of(found), advice, output)
    if (found := _ABSENT_SERVICE.search(said)) and not _ABSENT_SERVICE.search(issue):
        advice = "The sandbox has no network, so start what the tests need from ~/.profile, written by `setup`"
        raise _unusable(runner, _line_of(found), advice, output, StageFailure)


async def check_start(job: Job, setup: TestSetup, runner: Runner, smoke_run: TestRun) -> None:
    """The runner must reach its first test, unless the issue is about the error that stops it."""
    if not (smoke_run.aborted and smoke_run.exit_status and runner.selects) or smoke_run.limit:
        return
    output = await plain_log(job.ledger, smoke_run)
    errors = list(_ERROR.finditer(output))
    cause = cause_of_stop(output)
    signs = [*(errors[-1].groups() if errors else [cause]), *re.findall(r"'([\w.-]{3,})'", cause)]
    issue = (await job.ledger.load(job.run.started.issue)).text
    if any(sign.strip() in issue for sign in signs if sign):
        return
    reason = (
        f"`{runner.command}` stops before its first test ({shortened(cause, 200)}). "
        f"To install packages with which it starts, {how_to_set(job, 'setup')}."
    )
    failure = Aborted(reason, FailureClass.ENVIRONMENT, detail=output)
    failure.setup = setup
    raise failure


def cause_of_stop(output: str) -> str:
    """The line that says best why a runner did not reach its first test."""
    errors = list(_ERROR.finditer(output))
    return (errors[-1][0] if errors else _last_line(output)).strip()


def _install(job: Job) -> str:
    return f"Install what is missing in the project's .venv or node_modules or on PATH, or {how_to_set(job, 'setup')}"


def _unusable(
    runner: Runner, cause: str, advice: str, output: str, kind: type[StageFailure] = NotInstalled
) -> StageFailure:
    reason = f"`{runner.command}` cannot run in the sandbox ({shortened(cause, 200)}). {advice}."
    return kind(reason, FailureClass.ENVIRONMENT, detail=output)


def _last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2]


def _line_of(found: re.Match[str]) -> str:
    return found.string[found.string.rfind("\n", 0, found.start()) + 1 :].partition("\n")[0].removeprefix("E ")
