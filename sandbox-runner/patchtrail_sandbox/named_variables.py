"""Variables that a user or the operator passes to commands. Their values are taken out of all that comes back."""

import json
import os
import shlex
from collections.abc import Collection
from xml.sax.saxutils import escape

from patchtrail_contracts.redaction import MASK
from patchtrail_contracts.sandbox import WORKSPACE, Command, Outcome
from patchtrail_sandbox.runner import Runner
from patchtrail_workspace.trees import Trees

# A shorter value, such as "1" or "test", is a switch, and masking it would garble test names and reports.
SHORTEST_MASKED = 8


async def run_with_variables(runner: Runner, trees: Trees, names: Collection[str], command: Command) -> Outcome:
    """`names` are the variables of this process that the operator passes."""
    variables = {name: os.environ[name] for name in names if name in os.environ} | command.variables
    if not variables or command.online:
        return await runner.run(command)
    # In the script, because every user of the host can read bubblewrap's command line.
    exports = shlex.join(["export", *(f"{name}={value}" for name, value in variables.items())])
    outcome = await runner.run(command.replace(script=f"{exports}; {command.script}"))
    hidden = {spelt for value in variables.values() if len(value) >= SHORTEST_MASKED for spelt in _spellings(value)}

    async def masked(path: str, content: bytes) -> bytes:
        """A value that a project's file already had is no secret, and masking it would damage the file."""
        in_workspace = path.startswith(f"{WORKSPACE}/")
        before = await trees.read(command.workspace, path.removeprefix(f"{WORKSPACE}/")) if in_workspace else None
        return _without(content, [spelt for spelt in hidden if not (before and spelt.encode() in before.content)])

    files = {path: await masked(path, content) for path, content in outcome.files.items()}
    written = {path: it and it.replace(content=await masked(path, it.content)) for path, it in outcome.written.items()}
    return outcome.replace(output=_without(outcome.output.encode(), hidden).decode(), files=files, written=written)


def _without(content: bytes, hidden: Collection[str]) -> bytes:
    for spelt in sorted(hidden, key=len, reverse=True):
        content = content.replace(spelt.encode(), MASK.encode())
    return content


def _spellings(value: str) -> tuple[str, ...]:
    plain = value, repr(value)[1:-1]
    in_json = (json.dumps(text, ensure_ascii=only_ascii)[1:-1] for text in plain for only_ascii in (True, False))
    return *plain, *in_json, escape(value), escape(value, {'"': "&quot;"})
