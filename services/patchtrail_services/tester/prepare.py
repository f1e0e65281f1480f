"""PREPARE: settle how the project is tested, and find out before any model call whether that can work."""

import asyncio
import re

from patchtrail_code.languages import MESSAGES
from patchtrail_contracts.base import digest
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.events import Prepared
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.sandbox import Command
from patchtrail_contracts.test_results import TestRun, TestSetup
from patchtrail_ledger import memory
from patchtrail_runtime.job import Job, StageFailure
from patchtrail_testing import run_tests
from patchtrail_testing.detect_command import Project
from patchtrail_testing.execute import suite_of
from patchtrail_testing.ids import EVERYTHING, has_module
from patchtrail_testing.results import RED, passed, shortened, statuses
from patchtrail_testing.runners import Runner

_TRIED_FILES = 3
_TRIAL_S = 5
_CANNOT_EXECUTE = (126, 127)
_ABSENT_PACKAGE = re.compile(rf"(?:{MESSAGES.missing_package}) '?(?P<name>[\w@][\w-]*)(?![\w.-])")
_ABSENT_OWN = re.compile(rf"(?:{MESSAGES.missing_module}) '?(?P<name>[\w./-]+)")
_ABSENT_SERVICE = re.compile(r"Connection ?[Rr]efused|ECONNREFUSED|could not connect to server|connection to server")
_BAD_ARGUMENTS = re.compile(r"error: unrecognized arguments|can't open file|: bad option")
_INSTALL = "Install the project's dependencies in its .venv or node_modules, or set `setup` in patchtrail.toml"


async def prepare(job: Job) -> Prepared:
    base = job.run.workspace.base
    folder, entries = await job.trees.folder(base.tree), await job.trees.entries(base.tree)
    files = {path for path, entry in entries.items() if entry.mode.startswith("100")}
    project = await asyncio.to_thread(Project, folder, files)
    runners = await _runners(job, project)
    # With no suite at the root, the first one stands in for it.
    main = runners.pop(EVERYTHING, None) or next(iter(runners.values()))
    setup = _setup(job, main).replace(nested={place: _setup(job, runner) for place, runner in runners.items()})

    probes = "\n".join(dict.fromkeys(f"({runner.probe()}\n)" for runner in (*runners.values(), main)))
    probing = asyncio.ensure_future(job.execute("probe", Command(base, setup.environment, probes)))
    try:
        if setup.environment.setup:
            await probing  # If both ran at once, a set-up that fails would run twice.
        probe, trial = await asyncio.gather(probing, _try_some(job, project, setup, main))
    except BadInput as error:
        raise StageFailure(str(error), FailureClass.ENVIRONMENT) from error
    if probe.exit_status and not (trial and passed(statuses(trial))):
        raise _unusable(main, _last_line(probe.output), f"{_INSTALL}, or give --test", probe.output)
    if trial:
        await _check(job, main, trial, project, files)
    return Prepared(job.ledger.keep(setup.replace(fingerprint=digest(probe.output.encode()) if probe.output else "")))


async def _runners(job: Job, project: Project) -> dict[str, Runner]:
    command = job.run.settings.test
    if not command and (found := await asyncio.to_thread(project.suites)):
        return found

    async def recall() -> str | None:
        hints = await memory.entries(job.ledger, job.run.started.repo)
        return next((hint.text for hint in hints if hint.kind == "test_command"), None)

    command = command or await job.step("remembered-command", "effect", recall, str | None)  # type: ignore[arg-type]
    if not command:
        reason = "No test command was found; give one with --test, or as `test` in patchtrail.toml."
        raise StageFailure(reason, FailureClass.ENVIRONMENT)
    return {EVERYTHING: await asyncio.to_thread(project.runner, command)}


def _setup(job: Job, runner: Runner) -> TestSetup:
    naming = f"Name a test file by its path from the repository's root, or one test as `{runner.example}`."
    if not runner.selects:
        naming = "The command always runs as written, so put new tests where it finds them, and name their files."
    return TestSetup(runner.command, runner.name, job.run.started.environment, naming, runner.selects)


async def _try_some(job: Job, project: Project, setup: TestSetup, runner: Runner) -> TestRun | None:
    """Runs the smallest tests for a few seconds. Even a run that is cut short shows that the command starts."""

    def smallest() -> list[str]:
        owned = [
            test for test in project.tests if (owner := suite_of(setup, test)) and owner[1].command == setup.command
        ]
        return sorted(filter(project.size, owned), key=project.size)[:_TRIED_FILES]

    targets = await asyncio.to_thread(smallest) if runner.selects else []
    if not runner.starts_quickly or (runner.selects and not targets):
        return None
    return await run_tests(job, "trial", setup, job.run.workspace.base, targets, timeout_s=_TRIAL_S)


async def _check(job: Job, runner: Runner, trial: TestRun, project: Project, files: set[str]) -> None:
    """Red tests are allowed, unless none passes because something is missing that the issue does not mention."""
    if trial.limit or not trial.exit_status or passed(statuses(trial)):
        return
    output = (await job.ledger.read(trial.log)).decode()
    said = "\n".join([output, *(case.message for case in trial.cases if case.status in RED)])
    issue = (await job.ledger.load(job.run.started.issue)).text
    if trial.exit_status in _CANNOT_EXECUTE:
        raise _unusable(runner, _last_line(output), f"{_INSTALL}, or give --test", output)
    if found := _BAD_ARGUMENTS.search(output):
        raise _unusable(runner, _line_of(found), f"Correct the command. {_INSTALL} if it needs a plugin", output)
    if (found := _ABSENT_PACKAGE.search(said)) and found[0] not in issue:
        is_own = has_module(found["name"], files)
        if not is_own and (runner.name == found["name"] or found["name"] not in issue):
            raise _unusable(runner, _line_of(found), _INSTALL, output)
    found = _ABSENT_OWN.search(said)
    if found and found["name"] not in issue and await asyncio.to_thread(project.is_built, found["name"]):
        advice = (
            "Git ignores it, so have the test command build it, or `setup` in patchtrail.toml if no patch changes it"
        )
        raise _unusable(runner, _line_of(found), advice, output)
    if (found := _ABSENT_SERVICE.search(said)) and not _ABSENT_SERVICE.search(issue):
        advice = "The sandbox has no network, so start what the tests need from ~/.profile, written by `setup`"
        raise _unusable(runner, _line_of(found), advice, output)


def _unusable(runner: Runner, cause: str, advice: str, output: str) -> StageFailure:
    reason = f"`{runner.command}` cannot run in the sandbox ({shortened(cause, 200)}). {advice}."
    return StageFailure(reason, FailureClass.ENVIRONMENT, detail=output)


def _last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2]


def _line_of(found: re.Match[str]) -> str:
    return found.string[found.string.rfind("\n", 0, found.start()) + 1 :].partition("\n")[0].removeprefix("E ")
