"""One stage's conversation with its model.

It only ever grows at its end, because a changed message loses the provider's cache, and Claude refuses one that
stands before reasoning that is sent back. When it gets too long, a new one starts with a digest of the old.
"""

from collections.abc import Iterable

from patchtrail_agent.context.workspace_reader import shortened
from patchtrail_agent.local_models import has_unread_call
from patchtrail_agent.messages import (
    Image,
    Message,
    ModelRequest,
    Reply,
    StagePrompt,
    ToolCall,
    ToolResult,
    ToolSchema,
    UserText,
)
from patchtrail_agent.model_call import call_model
from patchtrail_agent.providers.call import TOOL_CALLS_CURE
from patchtrail_contracts.failure import FailureClass
from patchtrail_runtime.job import Job, StageFailure

MAX_CUT_REPLIES = 3
MAX_UNREAD_CALLS = 3
CUT = "Your reply was cut off at the output limit, and none of it was run. Think less, and send smaller pieces."
DIGEST = "To fit the context, this stage's calls so far are listed here. Their edits still stand. Go on from them."
DROPPED = "(Output dropped to fit the context. Ask again if you need it.)"
SHORT_ARGUMENTS = 200


class Conversation:
    def __init__(self, job: Job, prompt: StagePrompt, tools: Iterable[ToolSchema]) -> None:
        #: How many calls the model has been asked for. Steps are named by it.
        self.turn = 0
        self._job = job
        known = tuple(map(job.redact, prompt.known))
        self._request = ModelRequest(StagePrompt(job.redact(prompt.prefix), known, job.redact(prompt.own)), (*tools,))
        self._history: list[Message] = []
        self._nearly_full = False
        self._unread_calls = 0
        #: Each call of the stage with its output, and how many of the oldest are left out of a digest.
        self._results: list[tuple[ToolCall, str]] = []
        self._dropped = 0

    async def next_reply(self) -> Reply:
        """The model's next whole reply. Each of its calls must be given a result before the one after."""
        if not self.turn:
            await self._add_pictures()
        if self._nearly_full:
            self._compact()
        cut_replies = 0
        while cut_replies < MAX_CUT_REPLIES:
            self.turn += 1
            reply = await call_model(self._job, self.turn, self._request._replace(history=tuple(self._history)))
            self._nearly_full = reply.nearly_full
            if reply.refused_pictures:
                self._request = self._request.without_pictures()
            if reply.too_long:
                if not self._compact():
                    raise _failure(
                        "The prompt does not fit the model's context even with no tool output; "
                        "use a model with a longer one, or start its server with a longer one."
                    )
            elif reply.cut:
                # It is never sent back: half a call must not run, and APIs refuse reasoning that nothing follows.
                cut_replies += 1
                self.add_note(CUT)
            else:
                self._add_reply(reply)
                return reply
        raise _failure(
            f"{MAX_CUT_REPLIES} replies in a row were cut off at the model's output limit; raise "
            "PATCHTRAIL_OUTPUT_LIMIT, lower PATCHTRAIL_EFFORT, or start a local server with a longer context."
        )

    def add_result(self, call: ToolCall, output: str) -> None:
        output = self._job.redact(output)
        self._results.append((call, output))
        self._history.append(ToolResult(call.call_id, call.name, output))

    def add_note(self, text: str) -> None:
        self._history.append(UserText(self._job.redact(text)))

    async def _add_pictures(self) -> None:
        ledger = self._job.ledger
        issue = await ledger.load(self._job.run.started.issue)
        images = [Image(picture.media_type, await ledger.read(picture.content)) for picture in issue.pictures]
        self._request = self._request._replace(images=tuple(images))

    def _add_reply(self, reply: Reply) -> None:
        self._unread_calls = self._unread_calls + 1 if has_unread_call(reply) else 0
        if self._unread_calls >= MAX_UNREAD_CALLS:
            raise _failure(
                f"The model writes its tool calls as text, which its server does not parse; {TOOL_CALLS_CURE}."
            )
        # APIs refuse an empty message.
        if reply.calls or reply.text.strip():
            self._history.append(reply)

    def _compact(self) -> bool:
        """Start again from a digest without the older half of the outputs. False if there are none left to drop."""
        if self._dropped == len(self._results):
            return False
        self._dropped += (len(self._results) - self._dropped + 1) // 2
        old, recent = self._results[: self._dropped], self._results[self._dropped :]
        rows = [f"## {call.name} {shortened(call.arguments, SHORT_ARGUMENTS)}\n{DROPPED}" for call, _ in old]
        rows += [f"## {call.name} {call.arguments}\n{output}" for call, output in recent]
        self._history = [UserText("\n\n".join([f"# Your work so far\n{DIGEST}", *rows]))]
        return True


def _failure(reason: str) -> StageFailure:
    return StageFailure(reason, FailureClass.ENVIRONMENT, stop_reason="error")
