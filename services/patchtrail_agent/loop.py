"""The loop: call the model, run its tools, and stop at a result that the stage accepts."""

from collections.abc import Awaitable, Callable
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec

from patchtrail_agent.context.workspace_reader import shortened
from patchtrail_agent.conversation import Conversation
from patchtrail_agent.messages import StagePrompt, ToolCall
from patchtrail_agent.tools.schemas import SCHEMAS, SUBMIT, TOOLS, GiveUp, parameters
from patchtrail_agent.tools.toolbox import Rejected, Toolbox
from patchtrail_contracts.base import Value
from patchtrail_contracts.failure import FailureClass
from patchtrail_runtime.job import Job, StageFailure
from patchtrail_runtime.telemetry import tool_span

MAX_TURNS = 40
#: Replies in a row that do nothing: prose alone, broken calls, or the same calls again.
MAX_WASTED = 3
MAX_REJECTIONS = 5
KEPT = " Your edits and fields are kept: submit only what changes."

Submission = TypeVar("Submission", bound=Value)
Accepted = TypeVar("Accepted")


class Goal(NamedTuple, Generic[Submission, Accepted]):
    """What a stage must submit, and the check that this must pass. `accept` raises Rejected."""

    tool: type[Submission]
    accept: Callable[[Submission, str], Awaitable[Accepted]]
    #: If given, submitted fields gather here, so that a retry need not repeat them.
    kept: dict[str, Any] | None = None


async def run_model_loop(job: Job, prompt: StagePrompt, toolbox: Toolbox, goal: Goal[Submission, Accepted]) -> Accepted:
    conversation = Conversation(job, prompt, SCHEMAS)
    wasted = rejections = 0
    earlier: list[tuple[str, str]] = []
    while conversation.turn < MAX_TURNS + job.inherited_calls:
        reply = await conversation.next_reply()
        calls = [(call.name, call.arguments) for call in reply.calls]
        said = shortened(" ".join(job.redact(reply.text).split()), 200) or "(empty reply)"
        useful, failed, problem = False, False, f"it answered without calling a tool: {said}"
        for number, call in enumerate(reply.calls):
            step = f"{conversation.turn}.{number}-{call.name[:30]}"
            try:
                arguments = _arguments(call, goal.tool, goal.kept)
                useful = True
                if isinstance(arguments, GiveUp):
                    raise StageFailure(arguments.reason, FailureClass.ENVIRONMENT if arguments.ask_person else None)
                if not isinstance(arguments, goal.tool):
                    with tool_span(call.name):
                        output = await toolbox.use(arguments, step)
                elif failed:
                    output = f"Not submitted, because a call before it failed.{'' if goal.kept is None else KEPT}"
                else:
                    rejections += 1
                    with tool_span(call.name):
                        return await goal.accept(arguments, step)
            except Rejected as refusal:
                failed, output = True, f"Failed: {refusal}{refusal.advice}"
                problem = str(refusal)
            conversation.add_result(call, output)
        if not calls:
            conversation.add_note(f"Only tool calls count. End this stage with {SUBMIT}.")
        elif useful and calls == earlier and not failed:
            problem = "it made the same call again and again"
        wasted = 0 if useful and calls != earlier else wasted + 1
        earlier = calls
        if wasted >= MAX_WASTED or rejections >= MAX_REJECTIONS:
            reason = f"The model gave no usable result for the {job.request.stage} stage: {problem}"
            raise StageFailure(reason, FailureClass.IMPLEMENTATION, stop_reason="error")
    reason = f"The model did not finish the {job.request.stage} stage in {MAX_TURNS} calls."
    raise StageFailure(reason, FailureClass.REPEATED, stop_reason="max_iterations")


def _arguments(call: ToolCall, submission: type[Value], kept: dict[str, Any] | None) -> Value:
    tool = submission if call.name == SUBMIT else TOOLS.get(call.name)
    if tool is None:
        raise Rejected(f"there is no tool named {call.name}")
    fields = kept if kept is not None and tool is submission else {}
    required = {field.name for field in msgspec.structs.fields(tool) if field.required}
    try:
        # Some models fill in every field. An empty one stands for its default, and never wipes what is required.
        for name, value in msgspec.json.decode(call.arguments, type=dict[str, Any]).items():
            if value:
                fields[name] = value
            elif name in required:
                fields.setdefault(name, value)
            else:
                fields.pop(name, None)
        return msgspec.convert(fields, tool, strict=False)
    except msgspec.DecodeError as error:
        # The shared schema of submit does not say what this stage requires.
        exact = f"; this stage takes {msgspec.json.encode(parameters(tool)).decode()}" if tool is submission else ""
        raise Rejected(f"the arguments of {call.name} are not valid ({error})", exact) from None
