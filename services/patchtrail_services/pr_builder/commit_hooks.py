"""Makes a throwaway commit in the sandbox, to learn what the project's commit hooks say of the real one."""

import os
import shlex
from collections.abc import Mapping
from typing import NamedTuple, get_args

from patchtrail_contracts.events import Prepared
from patchtrail_contracts.sandbox import SCRATCH, WORKSPACE, Command, Outcome
from patchtrail_contracts.verdict import HookName
from patchtrail_contracts.workspace import Workspace
from patchtrail_runtime.job import Job
from patchtrail_testing.linters.execute import obstacle_in, why_it_failed
from patchtrail_workspace.git import identity_variables

#: Where projects keep their hooks, with the command that runs one. Husky's need not be executable.
_FOLDERS = {".husky": "sh -e", ".githooks": "env", ".git-hooks": "env"}
_REACHED, _MESSAGE, _REWRITTEN = (f"{SCRATCH}/{name}" for name in ("reached", "accepted", "rewritten"))
_SCRIPT = f"""
export PATH="{WORKSPACE}/node_modules/.bin:$PATH" NO_COLOR=1
chmod +x {SCRATCH}/hooks/* {SCRATCH}/scripts/*
if [ -d .husky ]; then mkdir -p .husky/_ && : > .husky/_/husky.sh; fi
git checkout -q -B "$BRANCH" && git update-index --add --remove -z --stdin < {SCRATCH}/paths || exit
staged=$(git write-tree)
git -c core.hooksPath={SCRATCH}/hooks commit -q --allow-empty --cleanup=whitespace -F {SCRATCH}/message || exit
git log -1 --format=%B > {_MESSAGE}
git diff --name-only -z "$staged" HEAD > {_REWRITTEN}
"""


class Refusal(NamedTuple):
    hook: str
    output: str


class HookResults(NamedTuple):
    #: As the hooks left it.
    message: str
    passed: tuple[str, ...] = ()
    #: Why, by hook.
    not_run: Mapping[str, str] = {}
    #: The files that a hook would have changed. The commit keeps them as they were tested.
    rewritten: tuple[str, ...] = ()
    refusal: Refusal | None = None


NO_HOOKS = HookResults("")


async def hooks_of(job: Job, of_checkout: Mapping[HookName, str]) -> dict[str, str]:
    """Each hook's script. Those that the checkout has installed come before those that the base holds."""
    files = await job.trees.entries(job.run.workspace.tree)
    held = {
        name: f'exec {command} ./{folder}/{name} "$@"\n'
        for folder, command in reversed(_FOLDERS.items())
        for name in get_args(HookName)
        if f"{folder}/{name}" in files
    }
    return {name: script for name in get_args(HookName) if (script := of_checkout.get(name) or held.get(name))}


async def run_hooks(job: Job, step: str, hooks: Mapping[str, str], message: str) -> HookResults:
    """A hook that cannot run here is named and left out, and the others are tried without it."""
    hooks, not_run = dict(hooks), dict[str, str]()
    # A patch must not get past a hook by changing it.
    own = job.run.workspace
    workspace = own.only(path for path in own.paths if not _is_hook(path, hooks))
    while hooks:
        outcome = await _commit(job, f"{step}/{len(hooks)}", workspace, hooks, message)
        if _MESSAGE in outcome.files and not (outcome.exit_status or outcome.limit):
            left, rewritten = (outcome.files.get(name, b"").decode(errors="replace") for name in (_MESSAGE, _REWRITTEN))
            accepted = job.redact(left).rstrip() + "\n"
            return HookResults(accepted, tuple(hooks), not_run, tuple(filter(None, rewritten.split("\0"))))
        reached, _, status = outcome.files.get(_REACHED, b"").decode(errors="replace").strip().partition(" ")
        if reached not in hooks or status == "0":
            return HookResults(message, not_run=not_run | dict.fromkeys(hooks, why_it_failed(outcome)))
        # Git exits with 1 whatever the hook's own status was.
        outcome = outcome.replace(exit_status=int(status) if status.isdigit() else 1)
        if not (obstacle := await _obstacle(job, step, outcome, {reached: hooks[reached]})):
            return HookResults(message, refusal=Refusal(reached, outcome.output))
        not_run[reached] = obstacle
        del hooks[reached]
    return HookResults(message, not_run=not_run)


async def _obstacle(job: Job, step: str, failed: Outcome, hook: Mapping[str, str]) -> str | None:
    if obstacle := obstacle_in(failed) or (failed.refused and f"it needs {failed.refused}."):
        return obstacle
    if "pre-commit" in hook:
        on_base = await _commit(job, f"{step}/on-base", job.run.workspace.base, hook, "Nothing")
        if on_base.exit_status:
            return f"{why_it_failed(on_base).removesuffix('.')}, also with nothing to commit."
    return None


async def _commit(job: Job, step: str, workspace: Workspace, hooks: Mapping[str, str], message: str) -> Outcome:
    run = job.run
    variables = identity_variables(NAME=run.started.author.name, EMAIL=run.started.author.email)
    exported = shlex.join(f"{name}={value}" for name, value in variables.items())
    files = {"message": message.encode(), "paths": b"".join(os.fsencode(f"{path}\0") for path in workspace.paths)}
    for name, script in hooks.items():
        files[f"scripts/{name}"] = script.encode()
        files[f"hooks/{name}"] = (
            f'#!/bin/sh\necho {name} > {_REACHED}\n{SCRATCH}/scripts/{name} "$@"\n'
            f"status=$?\necho {name} $status > {_REACHED}\nexit $status\n"
        ).encode()
    target = run.started.delivery.target
    branch = target.branch if target and target.pull else run.branch_name
    script = f"export {exported}; BRANCH={shlex.quote(branch)}{_SCRIPT}"
    environment = (await job.ledger.load(run.result(Prepared).setup)).environment
    collect = (_REACHED, _MESSAGE, _REWRITTEN)
    return await job.execute(step, Command(workspace, environment, script, run.settings.test_timeout_s, files, collect))


def _is_hook(path: str, hooks: Mapping[str, str]) -> bool:
    is_called = any(script.startswith(f"exec ./{shlex.quote(path)} ") for script in hooks.values())
    return is_called or path.partition("/")[0] in _FOLDERS
