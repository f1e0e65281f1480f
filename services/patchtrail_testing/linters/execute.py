"""Runs one check in the sandbox."""

import glob
import os
import re
import shlex
from collections.abc import Collection, Sequence

from patchtrail_code import is_test_path
from patchtrail_contracts.sandbox import SCRATCH, WORKSPACE, Command, Environment, Outcome
from patchtrail_contracts.workspace import Workspace
from patchtrail_runtime.job import Job
from patchtrail_testing.linters.tools import Check

_LOG = f"{SCRATCH}/lint.log"
_CANNOT_START = (126, 127)
_NOT_INSTALLED = re.compile(r"(?m)^\S*sh: (?:(?:line )?\d+: )?([^\s:]+): (?:command )?not found$")
_NOT_CHECKED = re.compile(r"(setup|conftest|noxfile)\.py|docs?|examples?")


async def execute(
    job: Job, step: str, check: Check, environment: Environment, workspace: Workspace, paths: Sequence[str]
) -> Outcome:
    """`paths` are the files in question. A formatter's outcome holds them as it left them, by path."""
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
    if outcome.exit_status in _CANNOT_START or "errors prevented further checking" in outcome.output:
        return why_it_failed(outcome)
    return None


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
