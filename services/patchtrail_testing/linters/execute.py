"""Runs one check in the sandbox."""

import glob
import os
import re
import shlex
from collections.abc import Collection, Sequence
from contextlib import suppress

from patchtrail_code import is_test_path
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.sandbox import SCRATCH, WORKSPACE, Command, Environment, Outcome, Recipe
from patchtrail_contracts.workspace import Workspace
from patchtrail_runtime.job import Job
from patchtrail_testing.linters.tools import Check

_LOG = f"{SCRATCH}/lint.log"
_CANNOT_START = (126, 127)
_NOT_INSTALLED = re.compile(r"(?m)^\S*sh: (?:(?:line )?\d+: )?([^\s:]+): (?:command )?not found$")
_GAVE_UP = re.compile(r"errors prevented further checking|error: INTERNAL ERROR")
_TRACEBACK = "Traceback (most recent call last)"
_INSTALL = "python3 -m venv .venv && .venv/bin/pip install --quiet --retries 1 --"
_NOT_CHECKED = re.compile(r"(setup|conftest|noxfile)\.py|docs?|examples?")


async def execute(
    job: Job, step: str, check: Check, environment: Environment, workspace: Workspace, paths: Sequence[str]
) -> Outcome:
    """`paths` are the files in question. A formatter's outcome holds them as it left them, by path."""
    outcome = await _execute(job, step, check, environment, workspace, paths)
    if check.pinned and outcome.exit_status and _NOT_INSTALLED.search(outcome.output) and job.run.settings.setup != "":
        # As under pre-commit, the tool gets an environment of its own. If that cannot be made, it stays missing.
        own = environment.following(Recipe(f"{_INSTALL} {shlex.join(check.pinned)}")).without_build()
        with suppress(BadInput):
            return await _execute(job, f"{step}-pinned", check, own, workspace, paths)
    return outcome


async def _execute(
    job: Job, step: str, check: Check, environment: Environment, workspace: Workspace, paths: Sequence[str]
) -> Outcome:
    files = await job.trees.modes(workspace)
    paths = [path for path in paths if files.get(path, "").startswith("100") and check.covers(path)]
    arguments = _arguments(check, paths, files)
    if not (arguments or check.arguments == "none") or (check.kind == "format" and not paths):
        return Outcome(0, "", 0)
    command = " ".join([check.command, '"$@"']) if arguments else check.command
    script = f"sh -c {shlex.quote(command)} sh"
    if arguments:  # In a file, because there can be more than a command line holds.
        script = f"xargs -0 {script} < {SCRATCH}/arguments"
    tools = f"$PWD/node_modules/.bin:{WORKSPACE}/node_modules/.bin"
    # The outcome's own output keeps only the two ends of a long one.
    script = f'cd ./{shlex.quote(check.folder)} && NO_COLOR=1 PATH="{tools}:$PATH" {script} > {_LOG} 2>&1'
    wanted = [f"{WORKSPACE}/{glob.escape(path)}" for path in paths] if check.kind == "format" else []
    listed = {"arguments": b"".join(os.fsencode(f"./{argument}\0") for argument in arguments)}
    environment = environment.without_build() if check.kind == "format" else environment
    timeout_s = job.run.settings.test_timeout_s
    outcome = await job.execute(step, Command(workspace, environment, script, timeout_s, listed, (_LOG, *wanted)))
    output = job.redact(outcome.files.get(_LOG, b"").decode(errors="replace")) + outcome.output
    left = {path: outcome.files[name] for path in paths if (name := f"{WORKSPACE}/{path}") in outcome.files}
    return outcome.replace(output=output, files=left)


def obstacle_in(outcome: Outcome) -> str | None:
    """Why the check did not run to its end, if that is plain from the outcome."""
    if outcome.limit:
        return f"it hit the {outcome.limit} limit."
    if not outcome.exit_status:
        return None
    if missing := _NOT_INSTALLED.search(outcome.output):
        return f"`{missing[1]}` is not installed in the project's environment."
    if outcome.exit_status in _CANNOT_START or _GAVE_UP.search(outcome.output):
        return why_it_failed(outcome)
    return None


def stopped_by_patch(before: Outcome, after: Outcome) -> str | None:
    """Why a check that ran to its end on the base did not on the patch. Old complaints are no excuse for that."""
    if not before.seconds or obstacle_in(before):
        return None
    has_crashed = after.exit_status and _TRACEBACK in after.output and _TRACEBACK not in before.output
    cause = obstacle_in(after) or ("it crashes." if has_crashed else None)
    return cause and f"It runs on the base, but with the patch {cause}"


def why_it_failed(outcome: Outcome) -> str:
    lines = [line.strip() for line in outcome.output.splitlines() if line.strip()] or ["no output"]
    said = next((line for line in lines if re.search(r"(?i)error|cannot|could ?n.t|failed", line)), lines[0])
    return f"it fails here ({said[:200]})."


def _arguments(check: Check, paths: Sequence[str], files: Collection[str]) -> list[str]:
    start = f"{check.folder}/" if check.folder else ""
    inside = [path.removeprefix(start) for path in paths]
    match check.arguments:
        case "files" if check.kind == "types":  # An error can show in any file that uses a changed one.
            return [path.removeprefix(start) for path in files if check.covers(path)]
        case "files":
            return inside
        case "tops":
            return sorted({path.partition("/")[0] for path in inside})
        case "packages":
            sources = [path.removeprefix(start) for path in files if check.covers(path) and not is_test_path(path)]
            tops = {top for path in sources if not _NOT_CHECKED.fullmatch(top := path.partition("/")[0])}
            return sorted({top for top in tops if top == "src" or f"{start}{top}/__init__.py" in files} or tops)
    return []
