"""Two things that go wrong, with no error, when people serve a model themselves."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from patchtrail_agent.messages import ModelRequest, Reasoning, Reply, ToolCall, ToolResult, size_of

# No tokenizer packs text this tightly, so a lower count means that the server dropped part of the prompt.
MOST_CHARACTERS_PER_TOKEN = 7
# A lower count is taken for a server that does not really count.
SMALLEST_CONTEXT = 1000
#: How the usual chat templates begin a tool call.
_CALL_MARKUP = re.compile(r"<tool_call>|<function=|\[TOOL_CALLS\]|<\|python_tag\|>|to=functions\.|<invoke name=")
_OBJECT_START = re.compile(r'\{\s*"(?:name|type|arguments|parameters)"')


def was_prompt_cut(request: ModelRequest, reply: Reply) -> bool:
    """Ollama cuts a prompt that does not fit, or drops its oldest message, which is the task. Only its count tells."""
    counted = reply.usage.input_tokens
    # A server need not count the reasoning that it asks to have sent back.
    unreplied = tuple(message for message in request.history if not isinstance(message, Reply))
    if SMALLEST_CONTEXT < counted < request._replace(history=unreplied).size / MOST_CHARACTERS_PER_TOKEN:
        return True
    replies = [(place, message) for place, message in enumerate(request.history) if isinstance(message, Reply)]
    if not replies or replies[-1][1].model != reply.model:
        return False
    place, last = replies[-1]
    before, added = last.usage.input_tokens, request.history[place + 1 :]
    # After a user's message, a template may drop earlier reasoning.
    if before <= SMALLEST_CONTEXT or counted == before or not all(isinstance(one, ToolResult) for one in added):
        return False
    return counted < 0.9 * (before + size_of(added) / MOST_CHARACTERS_PER_TOKEN)


def with_written_calls(request: ModelRequest, reply: Reply, turn: int) -> Reply:
    """A server with no parser for its model passes tool calls on as text. Those that are JSON can still be run."""
    if reply.calls or reply.cut:
        return reply
    names, calls = {tool.name for tool in request.tools}, list[ToolCall]()
    for found in _objects(reply.text):
        arguments = found.get("arguments", found.get("parameters"))
        if str(found.get("name")) in names and isinstance(arguments, dict):
            calls.append(ToolCall(f"call{turn:02}{len(calls):03}", found["name"], json.dumps(arguments)))
    reasoning = [part for part in reply.parts if isinstance(part, Reasoning)]
    return reply.replace(parts=(*reasoning, *calls)) if calls else reply


def has_unread_call(reply: Reply) -> bool:
    return not reply.calls and bool(_CALL_MARKUP.search(reply.text))


def _objects(text: str) -> Iterator[dict[str, Any]]:
    decoder, end = json.JSONDecoder(strict=False), 0
    for start in _OBJECT_START.finditer(text):
        if start.start() >= end:
            with suppress(json.JSONDecodeError, RecursionError):
                found, end = decoder.raw_decode(text, start.start())
                yield found
