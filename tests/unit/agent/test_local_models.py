import json

import pytest

from patchtrail_agent.local_models import was_prompt_cut, with_written_calls
from patchtrail_agent.messages import ModelRequest, Reply, StagePrompt, Text, ToolCall, ToolResult, ToolSchema, UserText
from patchtrail_contracts.events import Usage

REQUEST = ModelRequest(StagePrompt("r" * 4000, ("i" * 9000,), "Go."), (ToolSchema("read", None, {}),))
CALL = '{"name": "read", "arguments": {"at": "{a}.py"}}'


def counted(tokens, model="a"):
    return Reply((ToolCall("1", "read", "{}"),), Usage(1, tokens, cached_tokens=900), model=model)


@pytest.mark.parametrize(
    ("added", "reply", "is_cut"),
    [
        ((), counted(4300), False),
        # The task was dropped, and the output took its place.
        ((), counted(2000), True),
        ((), counted(3300), True),
        # A server that always gives the same count, and another model with another tokenizer.
        ((), counted(3250), False),
        ((), counted(3000, "b"), False),
        ((UserText("Go on."),), counted(3000), False),
    ],
)
def test_a_dropped_message_shows_in_the_count(added, reply, is_cut):
    history = (counted(3250), ToolResult("1", "read", "o" * 4000), *added)
    assert (
        was_prompt_cut(REQUEST._replace(prompt=StagePrompt("r", ("i" * 9000,), ""), history=history), reply) == is_cut
    )


@pytest.mark.parametrize(
    ("text", "calls"),
    [
        (CALL, 1),
        (f"I will read it.\n```json\n{CALL}\n```", 1),
        (f"<tool_call>\n{CALL}\n</tool_call><tool_call>{CALL}</tool_call>", 2),
        (f"[TOOL_CALLS] [{CALL}]", 1),
        (CALL.replace("arguments", "parameters"), 1),
        (CALL.replace("read", "other"), 0),
        (CALL[:-1], 0),
        ('The package is {"name": "read"}.', 0),
    ],
)
def test_calls_that_are_written_as_json_are_read(text, calls):
    found = with_written_calls(REQUEST, Reply((Text(text),), Usage()), 1).calls
    assert [json.loads(call.arguments) for call in found] == [{"at": "{a}.py"}] * calls
    assert len({call.call_id for call in found}) == calls
