"""The loop: call the model, run its tools, and stop at a result that the stage accepts."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from patchtrail_agent.context.workspace_reader import shortened
from patchtrail_agent.conversation import Conversation
from patchtrail_agent.messages import StagePrompt, ToolSchema
from patchtrail_agent.tools.arguments import read_arguments
from patchtrail_agent.tools.schemas import SCHEMAS, SUBMISSIONS, GiveUp
from patchtrail_agent.tools.toolbox import Rejected, Toolbox
from patchtrail_contracts.base import Value
from patchtrail_contracts.failure import FailureClass
from patchtrail_runtime.job import Job, StageFailure
from patchtrail_runtime.telemetry import tool_span

MAX_TURNS = 40
WARNING_TURNS = 5
#: Replies in a row that do nothing: prose alone, broken calls, or the same calls again.
MAX_WASTED = 3
MAX_REJECTIONS = 5
UNSEEN = "Not taken, because you had not seen the results above. Call it again if it still holds."
KEPT = " Your edits are kept, and so is any submitted field that you leave out next time."

Submission = TypeVar("Submission", bound=Value)
Accepted = TypeVar("Accepted")


class Goal(NamedTuple, Generic[Submission, Accepted]):
    """What a stage must submit, and the check that this must pass. `accept` raises Rejected."""

    tool: type[Submission]
    accept: Callable[[Submission, str], Awaitable[Accepted]]
    #: If given, submitted fields gather here, so that a retry need not repeat them.
    kept: dict[str, Any] | None = None
    tools: Sequence[ToolSchema] = tuple(SCHEMAS)
    #: The most replies, if the stage has fewer than the usual number.
    turns: int | None = None


async def run_model_loop(job: Job, prompt: StagePrompt, toolbox: Toolbox, *goals: Goal[Any, Accepted]) -> Accepted:
    """The stage ends with any one of `goals`. The first is the usual one."""
    conversation = Conversation(job, prompt, goals[0].tools)
    toolbox.briefing = "\n".join([*prompt.known, prompt.own])
    wasted = rejections = 0
    earlier: list[tuple[str, str]] = []
    turns = goals[0].turns or MAX_TURNS
    last_turn = turns + job.inherited_calls
    while conversation.turn < last_turn:
        if last_turn - conversation.turn == WARNING_TURNS:
            conversation.add_note(
                f"You have {WARNING_TURNS} replies left for this stage. Finish, or give_up and say why."
            )
        reply = await conversation.next_reply()
        calls = [(call.name, call.arguments) for call in reply.calls]
        said = shortened(" ".join(job.redact(reply.text).split()), 200) or "(empty reply)"
        useful, failed, problem = False, False, f"it answered without calling a tool: {said}"
        toolbox.has_news = False
        for number, call in enumerate(reply.calls):
            step = f"{conversation.turn}.{number}-{call.name[:30]}"
            goal = next((each for each in goals if SUBMISSIONS[each.tool] == call.name), goals[0])
            try:
                arguments = read_arguments(call.name, call.arguments, goal.tool, goal.kept)
                useful = True
                if not isinstance(arguments, (GiveUp, goal.tool)):
                    with tool_span(call.name):
                        output = await toolbox.use(arguments, step)
                elif failed or toolbox.has_news:
                    output = UNSEEN + ("" if goal.kept is None else KEPT)
                elif isinstance(arguments, GiveUp):
                    raise StageFailure(arguments.reason, FailureClass.ENVIRONMENT if arguments.ask_person else None)
                else:
                    rejections += 1
                    with tool_span(call.name):
                        return await goal.accept(arguments, step)
            except Rejected as refusal:
                failed, output = True, f"Failed: {refusal}{refusal.advice}"
                problem = str(refusal)
            conversation.add_result(call, output)
        if not calls:
            conversation.add_note(f"Only tool calls count. End this stage with {SUBMISSIONS[goals[0].tool]}.")
        elif useful and calls == earlier and not failed:
            problem = "it made the same call again and again"
        wasted = 0 if useful and calls != earlier else wasted + 1
        earlier = calls
        if wasted >= MAX_WASTED or rejections >= MAX_REJECTIONS:
            reason = f"The model gave no usable result for the {job.request.stage} stage: {problem}"
            raise StageFailure(reason, FailureClass.IMPLEMENTATION, stop_reason="error")
    reason = f"The model did not finish the {job.request.stage} stage in {turns} calls."
    raise StageFailure(reason, FailureClass.REPEATED, stop_reason="max_iterations")
