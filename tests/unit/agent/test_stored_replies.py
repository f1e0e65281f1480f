import msgspec

from patchtrail_agent.messages import Reasoning, Reply, Text, ToolCall
from patchtrail_agent.model_call import _read
from patchtrail_contracts.base import pack
from patchtrail_contracts.events import Usage


def test_a_reply_of_the_first_release_keeps_all_that_must_be_sent_back():
    sent = {"id": "a", "function": {"name": "read", "arguments": "{}"}, "extra_content": {"google": "signed"}}
    message = {"content": "Hi.", "reasoning_content": "Hm.", "reasoning_details": [{"data": "x"}], "tool_calls": [sent]}
    calls = [{"id": "a", "name": "read", "arguments": '{"at": "cut'}]
    reply = _read({"message": message, "calls": calls, "usage": {"model_calls": 1}, "too_long": False})
    call = ToolCall("a", "read", '{"at": "cut', details={"extra_content": {"google": "signed"}})
    parts = (Reasoning("Hm.", "reasoning_content"), Text("Hi."), call)
    assert reply == Reply(parts, Usage(1), "compatible", replayed={"reasoning_details": [{"data": "x"}]})
    assert _read(msgspec.json.decode(msgspec.json.encode(pack(reply)))) == reply
    assert _read({"message": {}, "calls": [], "usage": {}, "too_long": True}).too_long
