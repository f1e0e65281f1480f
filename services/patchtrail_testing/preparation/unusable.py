"""The failures of an environment, each with a cure that works for this kind of run."""

import re

from patchtrail_contracts.failure import Failure, FailureClass
from patchtrail_contracts.rule_names import allow_hint
from patchtrail_contracts.run import RunKind
from patchtrail_contracts.test_results import TestSetup
from patchtrail_runtime.job import Job, StageFailure
from patchtrail_testing.results import shortened

_LOG_TAIL = 320
_NOT_FOUND = " 127"
_WRONG_VERSION = re.compile(
    r'(?m)^.*(requires (at least Node|a different Python|go >=|rustc \d)|engine "node" is incompatible'
    r"|ERR_PNPM_UNSUPPORTED_ENGINE).*"
)


class NotInstalled(StageFailure):
    """Tests cannot run for want of something that a setup or a build may supply."""


class Aborted(NotInstalled):
    """The runner stops before its first test, as it does when one of the installed plugins is broken."""

    setup: TestSetup


class CommandFailed(StageFailure):
    """A setup or a build did not succeed."""


def how_to_set(job: Job, setting: str) -> str:
    """Only a run that fixes an issue waits for an answer."""
    if job.run.kind is RunKind.FIX:
        return f"run `patchtrail resume {job.run.id} --{setting} CMD`"
    if job.run.kind is RunKind.INIT:
        return f"run `patchtrail init --{setting} CMD`"
    return f"set PATCHTRAIL_{setting.upper()}, or commit `{setting}` in patchtrail.toml"


def step_failure(job: Job, step: str, script: str, complaint: str) -> StageFailure:
    """`complaint` is the sandbox's: how the command ended, and then the end of its log."""
    ending, _, log = complaint.partition(":\n")
    wrong_version = _WRONG_VERSION.search(log)
    tail = " ".join((wrong_version[0] if wrong_version else log).split())
    tail = tail if len(tail) <= _LOG_TAIL else f"…{tail[-_LOG_TAIL:]}"
    install = ". Put the missing program on PATH." if ending.endswith(_NOT_FOUND) else ""
    install = ". Put a version that fits on PATH." if wrong_version else install
    reason = f"{ending} (`{shortened(script, 80)}`): {tail}{install} To give another, {how_to_set(job, step)}."
    return CommandFailed(reason, FailureClass.ENVIRONMENT, detail=f"$ {script}\n{log}")


def not_run_failure(job: Job, reason: str, without: str, detail: str = "") -> Failure:
    """For tests or a check that did not run, which a person may choose to go on `without`."""
    approving = f"To go on without {without}, run `patchtrail resume {job.run.id} --approve`."
    allowing = allow_hint("not-run") if job.run.is_check else approving
    return job.failure(f"{reason} {allowing}", FailureClass.ENVIRONMENT, detail=detail).replace(rule="not-run")
