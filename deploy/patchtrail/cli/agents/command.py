"""Runs a `patchtrail` command in the background, so that an agent gets exactly what a person would."""

import asyncio
import re
import sys
from asyncio.subprocess import PIPE
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from patchtrail_contracts.errors import BadInput

_FIRST_LINE = re.compile(r"Run ([0-9a-f]{12})")
_LONGEST_LINE = 2**24


class Command:
    def __init__(self, words: Sequence[str], stdin: str = "") -> None:
        """`words` begin with the command's name."""
        #: What it has written to standard error so far.
        self.lines: list[str] = []
        self.run_id: str | None = None
        self.output = asyncio.create_task(self._run([words[0], "--json", *words[1:]], stdin))

    async def _run(self, words: list[str], stdin: str) -> bytes:
        # In a session of its own, because Ctrl-C in the agent's terminal would otherwise cancel the run.
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "patchtrail", *words),
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            limit=_LONGEST_LINE,
            start_new_session=True,
        )
        assert process.stdin and process.stdout and process.stderr
        try:
            process.stdin.write(stdin.encode(errors="replace"))
            process.stdin.close()
            output, _ = await asyncio.gather(process.stdout.read(), self._read_progress(process.stderr))
            status = await process.wait()
        finally:
            with suppress(ProcessLookupError):
                process.terminate()
        if not output:
            raise BadInput(f"`patchtrail {words[0]}` ended with status {status}: {' '.join(self.lines[-3:])}")
        if status == 2:
            raise BadInput(msgspec.json.decode(output)["error"])
        return output

    async def _read_progress(self, stream: asyncio.StreamReader) -> None:
        async for written in stream:
            line = " ".join(written.decode(errors="replace").split())
            if started := _FIRST_LINE.fullmatch(line):
                self.run_id = started[1]
            self.lines.append(line)


def options(**values: object) -> list[str]:
    """Each value is joined to its option, so that none can be read as another option."""
    given = {name: value for name, value in values.items() if value not in (None, False, "")}
    return [f"--{name}" if value is True else f"--{name}={value}" for name, value in given.items()]
