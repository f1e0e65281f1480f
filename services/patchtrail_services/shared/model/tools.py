"""What each tool does. Commands run on the snapshot plus the stage's drafts, and what they write is discarded."""

import asyncio
import posixpath
import re
import shlex
from collections.abc import Callable

from patchtrail_contracts.base import Value
from patchtrail_contracts.events import Diagnosed, Prepared
from patchtrail_contracts.sandbox import Command, Outcome
from patchtrail_contracts.workspace import Workspace
from patchtrail_services.shared.code import CodeIndex
from patchtrail_services.shared.editing import Drafts, EditRefused
from patchtrail_services.shared.indexing import code_index
from patchtrail_services.shared.job import Job
from patchtrail_services.shared.model import schemas as tool
from patchtrail_services.shared.model.reading import NoSuchPlace, Reader, shortened
from patchtrail_services.shared.testing import describe_run, run_tests

MOST_LINES = 300
MOST_MATCHES = 40
MOST_OUTPUT = 6000
COMMAND_TIMEOUT_S = 120
_MATCH = re.compile(r"(?P<path>.+?):(?P<number>\d+):\s*(?P<text>.*)")


class Rejected(Exception):
    """A call did not work. The message tells the model what it needs to put that right."""


def nothing(_: str) -> str:
    return "this stage only reads"


class Toolbox:
    def __init__(self, job: Job, may_touch: Callable[[str], str | None] = nothing) -> None:
        """`may_touch` gives the reason why a path is not this stage's to change, or None."""
        self._job = job
        self.drafts = Drafts(job.trees, job.run.workspace, protected=job.run.settings.protected, allowed=may_touch)

    @property
    def reader(self) -> Reader:
        return Reader(self._job.trees, self.drafts.workspace)

    async def use(self, call: Value, step: str) -> str:
        # Edits are pure, so a redelivered handler makes them again from the recorded reply.
        try:
            match call:
                case tool.Edit():
                    await self.drafts.edit(call.path, call.search, call.replace)
                case tool.Create():
                    await self.drafts.create(call.path, call.content)
                case tool.Delete():
                    await self.drafts.delete(call.path)
                case tool.Rename():
                    await self.drafts.rename(call.path, call.to)
                case tool.Run():
                    return describe_outcome(await self.run(step, call.command, self.drafts.workspace))
                case tool.Grep():
                    return await self._grep(call, step)
                case tool.Test():
                    return await self._test(call.targets, step)
                case _:
                    return await self._job.step(step, "tool", lambda: self._look(call), str)
        except (EditRefused, NoSuchPlace) as refusal:
            raise Rejected(str(refusal)) from None
        return "Done."

    async def run(self, step: str, script: str, workspace: Workspace) -> Outcome:
        if "\0" in script:
            raise Rejected("a command cannot hold a NUL character")
        setup = await self._job.ledger.load(self._job.run.result(Prepared).setup)
        return await self._job.execute(step, Command(workspace, setup.environment, script, COMMAND_TIMEOUT_S))

    async def _look(self, call: Value) -> str:
        match call:
            case tool.Read():
                return await self._read(call.at)
            case tool.Symbols() if await self._job.trees.read(self.drafts.workspace, call.of):
                rows = [f"{s.name}:{s.start}-{s.end}" for s in await self.reader.outline(call.of)]
            case tool.Symbols():
                found = await asyncio.to_thread((await code_index(self._job)).find, call.of)
                rows = [f"{s.path}::{s.name} ({s.start}-{s.end})" for s in found]
            case tool.Callers():
                rows = await asyncio.to_thread(_callers, (await code_index(self._job)), call.name)
            case _:
                raise Rejected("that tool is not for this stage")
        return _listed(rows, MOST_LINES)

    async def _read(self, place: str) -> str:
        try:
            span = await self.reader.locate(place)
        except NoSuchPlace:
            if names := await self.reader.listing(place):
                return _listed(names, MOST_LINES)
            raise
        return await self.reader.show(span.but(end=min(span.end, span.start + MOST_LINES - 1)))

    async def _grep(self, call: tool.Grep, step: str) -> str:
        """In the sandbox, so that a pattern that never ends meets its time limit."""
        where = posixpath.normpath(call.path or ".")
        folder, files = posixpath.split(where) if "*" in where else (where, "*")
        words = ["grep", "-rnHIE", f"--include={files}", "--exclude-dir=.venv", "--exclude-dir=node_modules"]
        words += ["--exclude-dir=__pycache__", "-e", _posix(call.pattern), "--"]
        script = shlex.join(words + ([] if folder in ("", ".") else [folder]))
        outcome = await self.run(step, f"{script} | cut -c1-220 | head -n 400", self.drafts.workspace)
        return _by_file(_listed(outcome.output.splitlines(), MOST_MATCHES))

    async def _test(self, targets: tuple[str, ...], step: str) -> str:
        job = self._job
        if not targets and (diagnosed := job.run.find(Diagnosed)):
            targets = (await job.ledger.load(diagnosed.diagnosis)).must_pass
        if not targets:
            raise Rejected("there are no frozen tests; name the tests to run")
        setup = await job.ledger.load(job.run.result(Prepared).setup)
        run = await run_tests(job, step, setup, self.drafts.workspace, targets)
        description = await describe_run(job, run)
        if run.exit_status or not run.cases:
            raise Rejected(description)
        return description


def describe_outcome(outcome: Outcome) -> str:
    notes = [f"exit {outcome.exit_status}"]
    notes += [f"stopped at the sandbox's {outcome.limit} limit"] if outcome.limit else []
    notes += [f"the sandbox refused {outcome.refused}"] if outcome.refused else []
    return f"[{'; '.join(notes)}]\n{shortened(outcome.output, MOST_OUTPUT)}".rstrip()


def _callers(index: CodeIndex, name: str) -> list[str]:
    path, _, name = name.rpartition("::")
    targets = [symbol for symbol in index.find(name) if path in ("", symbol.path)][:5]
    calls = [call for symbol in targets for call in index.callers(symbol)]
    return [f"{c.caller.path}:{c.line} {c.caller.name} -> {c.callee.name} ({c.certainty})" for c in calls]


def _posix(pattern: str) -> str:
    r"""Models write \d, which grep does not know."""

    def spelled(piece: re.Match[str]) -> str:
        return "[0-9]" if piece[0] == r"\d" else piece[0].replace(r"\d", "0-9")

    return re.sub(r"\\.|\[[^]]*]", spelled, pattern)


def _by_file(matches: str) -> str:
    """grep's lines, with each path said once."""
    rows, last = [], None
    for line in matches.splitlines():
        if match := _MATCH.fullmatch(line):
            rows += [] if match["path"] == last else [match["path"]]
            last, line = match["path"], f" {match['number']}: {match['text']}"
        rows.append(line)
    return "\n".join(rows)


def _listed(rows: list[str], most: int) -> str:
    more = [f"[… {len(rows) - most} or more left out; narrow it]"] if len(rows) > most else []
    return "\n".join(rows[:most] + more) or "Nothing found."
