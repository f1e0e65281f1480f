"""Variables that a user or the operator passes to commands. Their values are taken out of all that comes back."""

import os
import shlex

from patchtrail_contracts.sandbox import WORKSPACE, Command, Outcome
from patchtrail_sandbox.masking import spellings_of, without
from patchtrail_sandbox.policy import Policy
from patchtrail_sandbox.runner import Runner
from patchtrail_workspace.trees import Trees


async def run_with_variables(runner: Runner, trees: Trees, policy: Policy, command: Command) -> Outcome:
    variables = {name: os.environ[name] for name in policy.variables if name in os.environ} | command.variables
    if variables and not command.online:
        # In the script, because every user of the host can read bubblewrap's command line.
        exports = shlex.join(["export", *(f"{name}={value}" for name, value in variables.items())])
        command = command.replace(script=f"{exports}; {command.script}")
    outcome = await runner.run(command)
    # A setup can leave its variables in a file, such as ~/.npmrc, that any later command may print.
    values = [os.environ.get(name, "") for name in policy.setup_variables]
    if not (hidden := spellings_of(values if command.online else [*values, *variables.values()])):
        return outcome

    async def masked(path: str, content: bytes) -> bytes:
        """A value that a project's file already had is no secret, and masking it would damage the file."""
        in_workspace = path.startswith(f"{WORKSPACE}/")
        before = await trees.read(command.workspace, path.removeprefix(f"{WORKSPACE}/")) if in_workspace else None
        return without(content, [spelt for spelt in hidden if not (before and spelt.encode() in before.content)])

    files = {path: await masked(path, content) for path, content in outcome.files.items()}
    written = {path: it and it.replace(content=await masked(path, it.content)) for path, it in outcome.written.items()}
    return outcome.replace(output=without(outcome.output.encode(), hidden).decode(), files=files, written=written)
