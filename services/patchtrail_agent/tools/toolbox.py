"""What each tool does. Commands run on the snapshot plus the stage's drafts, and what they write is discarded."""

from collections.abc import Callable

from patchtrail_agent.context.workspace_reader import NoSuchPlace, Reader, shortened
from patchtrail_agent.editing import Drafts, EditRefused, display
from patchtrail_agent.tools import read_tool
from patchtrail_agent.tools import schemas as tool
from patchtrail_agent.tools.insertion import insertion_point
from patchtrail_contracts.base import Value
from patchtrail_contracts.events import Diagnosed, Prepared
from patchtrail_contracts.sandbox import Command, Outcome
from patchtrail_contracts.workspace import Workspace
from patchtrail_runtime.job import Job
from patchtrail_testing import describe_run, run_tests

MOST_OUTPUT = 6000
COMMAND_TIMEOUT_S = 120


class Rejected(Exception):
    """A call did not work. The message tells the model what it needs to put that right."""

    def __init__(self, problem: str, advice: str = "") -> None:
        """The `advice` is for the model alone, and stays out of a failure's reason."""
        super().__init__(problem)
        self.advice = advice


def read_only(_: str) -> str:
    return "this stage only reads"


class Toolbox:
    def __init__(self, job: Job, may_touch: Callable[[str], str | None] = read_only, path: str = "") -> None:
        """`may_touch` gives the reason why a path is not this stage's to change, or None.

        `path` is the file of a first edit that names none.
        """
        self._job = job
        self._first_path = self._path = path
        self.drafts = Drafts(job.trees, job.run.workspace, protected=job.run.settings.protected, allowed=may_touch)

    @property
    def reader(self) -> Reader:
        return Reader(self._job.trees, self.drafts.workspace)

    async def use(self, call: Value, step: str) -> str:
        if isinstance(call, tool.Read) and not call.at.startswith(self._path):
            self._path = self._first_path  # The model has read another file, so an edit with no path is ambiguous.
        # Edits are pure, so a redelivered handler makes them again from the recorded reply.
        try:
            match call:
                case tool.Edit():
                    return await self._edit(call)
                case tool.Move() if call.to:
                    await self.drafts.rename(call.path, call.to)
                case tool.Move():
                    await self.drafts.delete(call.path)
                case tool.Run() if call.command:
                    return describe_outcome(await self.run(step, call.command, self.drafts.workspace))
                case tool.Run():
                    return await self._test(step)
                case tool.Read() if call.grep:
                    return await self._grep(call, step)
                case tool.Read():
                    return await self._job.step(
                        step, "tool", lambda: read_tool.at(self._job, self.reader, call.at), str
                    )
        except (EditRefused, NoSuchPlace) as refusal:
            raise Rejected(str(refusal)) from None
        return "Done."

    async def run(self, step: str, script: str, workspace: Workspace) -> Outcome:
        if "\0" in script:
            raise Rejected("a command cannot hold a NUL character")
        setup = await self._job.ledger.load(self._job.run.result(Prepared).setup)
        return await self._job.execute(step, Command(workspace, setup.environment, script, COMMAND_TIMEOUT_S))

    async def _edit(self, call: tool.Edit) -> str:
        path = self._path = call.path.removeprefix("./") or self._path
        if not path:
            raise Rejected("give the path of the file to edit")
        if call.search and call.after:
            raise Rejected("give search or after, not both")
        if call.search:
            await self.drafts.edit(path, call.search, call.text)
        elif call.after:
            await self.drafts.insert(path, *await insertion_point(self.reader, path, call.after, call.text))
        elif not call.path:
            raise Rejected("give search or after, or the path of a new file")
        elif path in await self.reader.paths() and not display(await self.reader.content(path)):
            await self.drafts.edit(path, "", call.text)
        else:
            await self.drafts.create(path, call.text)
            return "That is now the whole file."
        return "Done."

    async def _grep(self, call: tool.Read, step: str) -> str:
        """Runs in the sandbox, so that a pattern that never ends meets its time limit."""
        outcome = await self.run(step, read_tool.grep_script(call.grep, call.at), self.drafts.workspace)
        return read_tool.matches(outcome.output)

    async def _test(self, step: str) -> str:
        job = self._job
        diagnosed = job.run.find(Diagnosed)
        targets = (await job.ledger.load(diagnosed.diagnosis)).must_pass if diagnosed else ()
        if not targets:
            return "There are no frozen tests."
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
