"""Anthropic's Messages API."""

import json

from anthropic.types.beta.message_create_params import MessageCreateParamsStreaming

from tests.support.vendors.caches import Block, ClaudeCache
from tests.support.vendors.sdk_types import mismatch
from tests.support.vendors.server import THOUGHT, Vendor, halves, require, server_sent, tool_text


class Anthropic(Vendor):
    model, path = "anthropic:claude-sonnet-5-6", "/v1/messages"
    key_variable, url_variable = "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"
    new_cache, is_claude = ClaudeCache, True

    def has_key(self, request):
        return super().has_key(request) or request.headers["x-api-key"] == self.key

    def check(self, body):
        require(not (problem := mismatch(body, MessageCreateParamsStreaming)), problem)
        require(body["messages"][-1]["role"] == "user", "the conversation must end with the user")

    def blocks(self, body):
        found = [
            Block("system", "tool", tool_text(tool["name"], tool.get("description"), tool["input_schema"]))._replace(
                marked="cache_control" in tool
            )
            for tool in body["tools"]
        ]
        for message in [{"role": "system", "content": body["system"]}, *body["messages"]]:
            content = message["content"]
            for part in [{"type": "text", "text": content}] if isinstance(content, str) else content:
                found.append(Block(message["role"], *_fields(part))._replace(marked="cache_control" in part))
        return [*found[:-1], found[-1]._replace(marked=found[-1].marked or "cache_control" in body)]

    def stream(self, answer):
        return map(server_sent, self._events(answer))

    def _events(self, answer):
        bill = answer.bill
        usage = {"input_tokens": bill.fresh, "output_tokens": 1}
        usage |= {"cache_read_input_tokens": bill.read, "cache_creation_input_tokens": bill.written}
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": answer.model, "content": []}
        yield {"type": "message_start", "message": message | {"usage": usage}}
        thinking = [_delta("thinking", THOUGHT), _delta("signature", answer.signature)]
        parts = [({"type": "thinking", "thinking": "", "signature": ""}, thinking)]
        if answer.text:
            parts.append(({"type": "text", "text": ""}, [_delta("text", answer.text)]))
        for id, name, arguments in answer.calls:
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in halves(arguments)]
            parts.append(({"type": "tool_use", "id": id, "name": name, "input": {}}, deltas))
        for index, (start, deltas) in enumerate(parts):
            yield {"type": "content_block_start", "index": index, "content_block": start}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
            if answer.overloaded:
                yield {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
                return
        stop = "max_tokens" if answer.cut else "tool_use" if answer.calls else "end_turn"
        yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": bill.output}}
        yield {"type": "message_stop"}


def _delta(kind, text):
    return {"type": f"{kind}_delta", kind: text}


def _fields(part):
    match part["type"]:
        case "thinking":
            return "reasoning", part["thinking"], part["signature"]
        case "tool_use":
            return "call", json.dumps(part["input"]), part["id"], part["name"]
        case "tool_result":
            content = part["content"]
            text = content if isinstance(content, str) else "".join(piece["text"] for piece in content)
            return "result", text, part["tool_use_id"]
        case "image":
            return "image", part["source"]["data"]
    return "text", part["text"]
