"""Reads what a model server sent back, however it is shaped."""

from typing import Any

import msgspec

from patchtrail_contracts.base import Value
from patchtrail_contracts.events import Usage

Message = dict[str, Any]
CHARACTERS_PER_TOKEN = 4
# Some servers refuse the next request unless these come back as they were sent.
_REASONING = ("reasoning", "reasoning_content", "reasoning_details")


class ToolCall(Value):
    id: str
    name: str
    arguments: str


class Reply(Value):
    """`message` is always valid as the next message of the conversation."""

    message: Message
    calls: tuple[ToolCall, ...]
    usage: Usage
    #: The server refused the request as too long for the model.
    too_long: bool = False


def read_reply(body: bytes, prompt_size: int, turn: int) -> Reply:
    """Anything that is not a chat completion counts as an empty reply, and is paid for like one."""
    completion = _mapping(_parsed(body))
    choices = completion.get("choices")
    sent = _mapping(_mapping(choices[0]).get("message")) if isinstance(choices, list) and choices else {}
    message: Message = {"role": "assistant", "content": sent.get("content") or sent.get("refusal") or None}
    message |= {key: sent[key] for key in _REASONING if sent.get(key) is not None}
    calls: list[ToolCall] = []
    for raw in map(_mapping, sent["tool_calls"] if isinstance(sent.get("tool_calls"), list) else []):
        function = _mapping(raw.get("function"))
        arguments = function.get("arguments") or "{}"
        fresh = isinstance(raw.get("id"), str) and raw["id"] not in ("", *(call.id for call in calls))
        call = ToolCall(
            raw["id"] if fresh else f"call{turn:02}{len(calls):03}",
            str(function.get("name") or "unnamed"),
            arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode(),
        )
        calls.append(call)
        # Servers parse the arguments in a history, so cut-off ones would fail every later request.
        valid = call.arguments if isinstance(_parsed(call.arguments), dict) else "{}"
        echoed = {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": valid}}
        message.setdefault("tool_calls", []).append(echoed | {key: raw[key] for key in raw.keys() & {"extra_content"}})
    if not calls and not message["content"]:
        message["content"] = "(empty reply)"
    return Reply(message, tuple(calls), _usage(_mapping(completion.get("usage")), prompt_size, len(body)))


def _usage(block: Message, prompt_size: int, reply_size: int) -> Usage:
    input_tokens = _count(block.get("prompt_tokens")) or prompt_size // CHARACTERS_PER_TOKEN
    cached = _count(_mapping(block.get("prompt_tokens_details")).get("cached_tokens"))
    output_tokens = _count(block.get("completion_tokens")) or reply_size // CHARACTERS_PER_TOKEN
    return Usage(1, input_tokens, output_tokens, min(cached, input_tokens))


def _parsed(text: bytes | str) -> object:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None


def _mapping(value: object) -> Message:
    return value if isinstance(value, dict) else {}


def _count(value: object) -> int:
    return value if isinstance(value, int) and value > 0 else 0
