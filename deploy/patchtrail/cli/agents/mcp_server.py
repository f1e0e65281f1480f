"""The MCP tools. Each docstring is what the agent reads."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import msgspec
from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from patchtrail.cli.agents.command import Command, options
from patchtrail.cli.agents.results import describe_places, describe_run
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.report import RunReport

INSTRUCTIONS = (
    "Patchtrail proves changes by running the project's own tests and checks in a sandbox. Call `check` before you say "
    "that a change is done, and `locate` to find where an issue lives. `review` and `fix` call a paid model."
)
#: Codex, and other clients by default, give up on a call after 60 seconds.
WAIT_S = 45
_POLL_S = 0.25
_HEARTBEAT_S = 5

Call = Context[Any, Any]
Repo = Annotated[str, Field(description="The repository's folder, if it is not the project that you were started in.")]
Base = Annotated[str, Field(description="A branch such as main, to judge all work since it. By default, since HEAD.")]
Uncommitted = Annotated[bool, Field(description="False leaves out what is not committed, and then needs `base`.")]
Issue = Annotated[str, Field(min_length=1, description="The problem or the request in full, with any error message.")]
RunId = Annotated[str, Field(pattern="^[0-9a-f]{12}$")]


class Tools:
    """No tool allows a rule, sets the test command or approves a plan. Those are the user's to do."""

    def __init__(self, repo: str, test: str | None, wait_s: float) -> None:
        self._repo, self._test, self._wait_s = repo, test, wait_s
        #: The commands that still follow a run. They also make its branch, and give its key to a restarted stack.
        self._commands: set[Command] = set()

    async def locate(self, call: Call, issue: Issue, repo: Repo = "") -> str:
        """Rank the files, symbols and tests that an issue is about. It takes seconds, and calls no model."""
        command = Command(["locate", *options(repo=repo or self._repo), "-"], issue)
        with _as_tool_error():
            await _report_progress(call, command, lambda: False)
            return describe_places(command.output.result())

    async def check(self, call: Call, base: Base = "", uncommitted: Uncommitted = True, repo: Repo = "") -> str:
        """Judge your change before you call it done. It runs the project's tests, lint and type checks with and
        without the change, so old failures are not blamed on it. It calls no model, and changes no file."""
        return await self._start(call, "check", repo, options(base=base, uncommitted=uncommitted))

    async def review(
        self,
        call: Call,
        issue: Annotated[str, Field(description="What the change is meant to do, in the user's words.")] = "",
        base: Base = "",
        uncommitted: Uncommitted = True,
        repo: Repo = "",
    ) -> str:
        """As `check`, and then a paid model tries to break the change. Each finding comes with a test that was run
        and shows it. It takes minutes, and changes no file."""
        words = options(base=base, uncommitted=uncommitted, issue=issue and "-")
        return await self._start(call, "review", repo, words, issue)

    async def fix(self, call: Call, issue: Issue, repo: Repo = "") -> str:
        """Have a paid model reproduce and fix an issue, on a new branch with its proof. It starts from HEAD, without
        uncommitted work, and leaves the working tree alone. It takes minutes; `follow` gives the result."""
        return await self._start(call, "fix", repo, ["-"], issue)

    async def follow(
        self,
        call: Call,
        run_id: RunId,
        answer: Annotated[str, Field(description="Only for a run that waits: the answer to its question.")] = "",
    ) -> str:
        """Wait for a check, review or fix that is still running, or answer one that has asked a question."""
        command = next((it for it in self._commands if it.run_id == run_id and not it.output.done()), None)
        with _as_tool_error():
            if answer or not command:
                shown = _report_in(await Command(["show", run_id]).output)
                # Without a message, `resume` would tell a waiting run to go on.
                if not (answer or shown.task.status == "running"):
                    return await asyncio.to_thread(describe_run, shown)
                command = Command(["resume", *options(message=answer), run_id])
                command.run_id = run_id
            return await self._wait(call, command)

    async def cancel(self, run_id: RunId) -> str:
        """Stop a run, so that it spends no more."""
        with _as_tool_error():
            return await asyncio.to_thread(describe_run, _report_in(await Command(["cancel", run_id]).output))

    async def _start(self, call: Call, name: str, repo: str, words: list[str], stdin: str = "") -> str:
        with _as_tool_error():
            chosen = options(repo=repo or self._repo, test=None if repo else self._test)
            return await self._wait(call, Command([name, *chosen, *words], stdin))

    async def _wait(self, call: Call, command: Command) -> str:
        self._commands.add(command)
        command.output.add_done_callback(lambda _: self._commands.discard(command))
        deadline = time.monotonic() + self._wait_s
        await _report_progress(call, command, lambda: bool(command.run_id) and time.monotonic() > deadline)
        if command.output.done():
            return await asyncio.to_thread(describe_run, _report_in(command.output.result()))
        latest = "".join(command.lines[-1:])[:200]
        return f"Run {command.run_id}: running.\n{latest}\nNext: call `follow` with run_id {command.run_id}."


async def _report_progress(call: Call, command: Command, is_time_up: Callable[[], bool]) -> None:
    """Pass on the command's newest line until it ends. A long silence is broken, so that the client keeps waiting."""
    began = reported_at = time.monotonic()
    told = 0
    while not (command.output.done() or is_time_up()):
        await asyncio.wait([command.output], timeout=_POLL_S)
        if len(command.lines) > told or time.monotonic() > reported_at + _HEARTBEAT_S:
            told, reported_at = len(command.lines), time.monotonic()
            await call.report_progress(reported_at - began, message=command.lines[-1] if told else "Starting.")


def _report_in(output: bytes) -> RunReport:
    return msgspec.json.decode(output, type=RunReport)


@contextmanager
def _as_tool_error() -> Iterator[None]:
    """The SDK hides the words of any other exception from the agent."""
    try:
        yield
    except BadInput as error:
        raise ToolError(str(error)) from None


def create_server(repo: str, test: str | None = None, wait_s: float = WAIT_S) -> MCPServer[Any]:
    server: MCPServer[Any] = MCPServer("patchtrail", instructions=INSTRUCTIONS, log_level="WARNING")
    tools = Tools(repo, test, wait_s)
    free = ToolAnnotations(read_only_hint=True, open_world_hint=False)
    paid = ToolAnnotations(read_only_hint=False, destructive_hint=False)
    for tool in (tools.locate, tools.check, tools.review, tools.fix, tools.follow, tools.cancel):
        hints = free if tool in (tools.locate, tools.check) else paid
        server.add_tool(
            tool, description=" ".join((tool.__doc__ or "").split()), annotations=hints, structured_output=False
        )
    return server
