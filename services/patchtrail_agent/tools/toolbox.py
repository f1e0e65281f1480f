"""What each tool does. Every tool sees the run's workspace plus the stage's drafts."""

import asyncio
from collections.abc import Iterable

from patchtrail_agent.context.guides import guides_for
from patchtrail_agent.context.workspace_reader import NoSuchPlace, Reader
from patchtrail_agent.editing import Drafts, EditRefused, display
from patchtrail_agent.editing.scope import Scope
from patchtrail_agent.editing.test_parts import tests_only
from patchtrail_agent.tools import read_tool, test_tool
from patchtrail_agent.tools import schemas as tool
from patchtrail_agent.tools.command_edits import CommandEdits
from patchtrail_agent.tools.differences import differences
from patchtrail_agent.tools.insertion import insertion_point
from patchtrail_agent.tools.rejected import Rejected
from patchtrail_agent.tools.shell import Shell
from patchtrail_agent.tools.trial_fix import take_trial
from patchtrail_contracts.artifacts import Span
from patchtrail_contracts.base import Value
from patchtrail_contracts.sandbox import TEMPORARY, WORKSPACE, Outcome
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.text import listed
from patchtrail_contracts.workspace import Workspace
from patchtrail_runtime.job import Job
from patchtrail_testing.relock import relock
from patchtrail_workspace.objects import File

__all__ = ["Rejected", "Toolbox"]


class Toolbox:
    def __init__(self, job: Job, scope: Scope | None = None) -> None:
        """With no `scope`, the stage only reads."""
        self._job = job
        self.scope = scope or Scope(lambda _: "this stage only reads")
        self._first_path = self._path = self.scope.files[0] if len(self.scope.files) == 1 else ""
        self.drafts = Drafts(
            job.trees,
            job.run.workspace,
            protected=job.run.settings.protected,
            allowed=self.scope.refusal,
            frozen=self.scope.frozen,
        )
        self.shell = Shell(job)
        self.command_edits = CommandEdits(job.trees, self.drafts, self.scope)
        #: Whether a result holds something that the model must see before the stage ends. The loop resets it.
        self.has_news = False
        #: All that the model has been told of the project's guides.
        self.briefing = ""
        #: The lines of the base that the model asked for.
        self.read: list[Span] = []

    @property
    def reader(self) -> Reader:
        return Reader(self._job.trees, self.drafts.workspace)

    async def use(self, call: Value, step: str) -> str:
        # Edits are pure, so a redelivered handler makes them again from the recorded replies and outcomes.
        drafted, read = set(self.drafts.changes), len(self.read)
        try:
            output = await self._use(call, step)
        except (EditRefused, NoSuchPlace) as refusal:
            raise Rejected(str(refusal)) from None
        touched = [span.path for span in self.read[read:]]
        touched += [change.path for change in self.drafts.changes if change not in drafted]
        return "\n\n".join([output, *await self._new_guides(touched)])

    async def _use(self, call: Value, step: str) -> str:
        self.has_news |= isinstance(call, tool.Read | tool.Run | tool.Compare | tool.Relock)
        match call:
            case tool.Read():
                return await self._read(call, step)
            case tool.Run():
                return await self._run(call, step)
            case tool.Compare():
                return await self._compare(call, step)
            case tool.Test():
                return await self._test(call, step)
            case tool.Relock():
                return await self._relock(call, step)
            case tool.Edit():
                return await self._edit(call)
            case tool.Move() if call.to:
                await self.drafts.rename(call.path, call.to)
            case tool.Move():
                await self.drafts.delete(call.path)
            case tool.TakeTrial():
                await take_trial(self._job, self.drafts, self.command_edits, call.files)
            case tool.Widen():
                self.scope.widen(call.files, call.reason)
                taken = await self.command_edits.take_held()
                self.has_news |= bool(taken)
                return taken or "Done."
        return "Done."

    async def _read(self, call: tool.Read, step: str) -> str:
        place = call.at.removeprefix(f"{WORKSPACE}/")
        if not place.startswith(self._path):
            self._path = self._first_path  # The model has read another file, so an edit with no path is ambiguous.
        if call.grep:
            # It runs in the sandbox, so that a pattern that never ends meets its time limit.
            outcome = await self.shell.search(step, read_tool.grep_script(call.grep, place), self.drafts.workspace)
            return read_tool.matches(outcome.output)
        if (lines := self.shell.lines(place.partition(":")[0])) is not None:
            return read_tool.page(place, lines)
        output = await self._job.step(step, "tool", lambda: read_tool.at(self._job, self.reader, place), str)
        if (span := read_tool.span_shown(output)) and span.path not in self.drafts.workspace.paths:
            self.read.append(span)
        return output

    async def _run(self, call: tool.Run, step: str) -> str:
        parts = []
        for side, name, workspace in await self._sides(call.on, step):
            outcome = await self.shell.run(name, call.command, workspace, call.timeout_s)
            told = await self._take_writes(call, outcome) if side == "patch" and not call.discard else ""
            heading = f"On the {side}: " if call.on == "both" else ""
            parts += [heading + self.shell.describe(outcome), told]
        return "\n\n".join(filter(None, parts))

    async def _compare(self, call: tool.Compare, step: str) -> str:
        patched = self.drafts.workspace
        before = await self.shell.run(f"{step}/base", call.command, patched.base, call.timeout_s)
        after = await self.shell.run(step, call.command, patched, call.timeout_s)
        return self.shell.first_page(await asyncio.to_thread(differences, before, after))

    async def _take_writes(self, call: tool.Run, outcome: Outcome) -> str:
        files = {
            path.removeprefix(f"{WORKSPACE}/"): File(file.content, file.mode) if file else None
            for path, file in outcome.written.items()
            if path.startswith(f"{WORKSPACE}/")
        }
        if files and outcome.limit:
            return "The command was cut short, so nothing that it wrote in the repository is kept."
        lost = f"Too large to keep: {listed(outcome.too_large)}" if outcome.too_large else ""
        return "\n".join(filter(None, [await self.command_edits.take(call.command, files), lost]))

    async def _relock(self, call: tool.Relock, step: str) -> str:
        # It reaches the package registries, which a stage that cannot use its result has no need of.
        if self._job.request.stage not in (Stage.DIAGNOSE, Stage.CODE):
            raise Rejected("this stage cannot change lock files")
        locked = await relock(self._job, step, self.drafts.workspace, call.packages)
        if not locked.ok:
            raise Rejected("the lock files could not be resolved", f":\n{self.shell.first_page(locked.output)}")
        files = {change.path: await self._job.trees.file(change.after) for change in locked.changes}
        self.scope.widen(files, "The project's own tool resolved the lock file again.")
        told = await self.command_edits.take(locked.output.partition("\n")[0].removeprefix("$ "), files)
        return f"{self.shell.first_page(locked.output)}\n\n{told or 'No lock file changed.'}"

    async def _test(self, call: tool.Test, step: str) -> str:
        targets = call.targets or await test_tool.default_targets(self._job, self.drafts.workspace)
        parts = []
        for side, name, workspace in await self._sides(call.on, step):
            result = await test_tool.tested(self._job, name, workspace, targets)
            self.has_news |= not result.is_green or side == "base"
            parts.append((f"On the {side}: " if call.on == "both" else "") + result.text)
        return "\n\n".join(parts)

    async def _sides(self, on: str, step: str) -> list[tuple[str, str, Workspace]]:
        """Each side that was asked for, with the name of its step and its workspace."""
        patched = self.drafts.workspace
        sides = [("base", f"{step}/base", await tests_only(self._job.trees, patched)), ("patch", step, patched)]
        return [side for side in sides if on in (side[0], "both")]

    async def _edit(self, call: tool.Edit) -> str:
        path = self._path = call.path.removeprefix("./").removeprefix(f"{WORKSPACE}/") or self._path
        if not path:
            raise Rejected("give the path of the file to edit")
        if call.search and call.after:
            raise Rejected("give search or after, not both")
        if path.startswith(f"{TEMPORARY}/"):
            raise Rejected("edit is for the repository; write scratch files with run")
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
            return f"Created {path}."
        return "Done."

    async def _new_guides(self, paths: Iterable[str]) -> list[str]:
        """The guides that govern these files, if the model has not had them yet."""
        guides = await guides_for(Reader(self._job.trees, self._job.run.workspace.base), paths)
        new = [guide for guide in guides if guide not in self.briefing]
        self.briefing += "".join(new)
        self.has_news |= bool(new)
        return new
