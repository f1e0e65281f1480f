"""Chat completions: a server of one's own, and OpenRouter in front of Claude."""

import re

from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

from tests.support.vendors.caches import Block, ClaudeCache, PrefixCache
from tests.support.vendors.sdk_types import mismatch
from tests.support.vendors.server import HIDDEN_TOKENS, THOUGHT, Vendor, halves, require, server_sent, tool_text


class Compatible(Vendor):
    model, url_path, path = "qwen3:32b", "/v1", "/chat/completions"
    key_variable, url_variable = "OPENAI_API_KEY", "OPENAI_BASE_URL"
    extras = ("reasoning_content",)

    def new_cache(self):
        return PrefixCache(1, 3600)

    def check(self, body):
        require(not (problem := mismatch(body, CompletionCreateParamsStreaming, self.extras)), problem)
        require(not body["model"].startswith(("gpt-5.6", "gpt-6")), "this model takes tools only on /responses")
        for schema in (tool["function"]["parameters"] for tool in body["tools"]):
            required = schema.get("required", [])
            # llama.cpp's grammar has them first, and a model writes them in the schema's order.
            require(set(list(schema["properties"])[: len(required)]) == set(required), "required arguments come first")

    def blocks(self, body):
        for tool in body["tools"]:
            function = tool["function"]
            text = tool_text(function["name"], function.get("description"), function["parameters"])
            yield Block("system", "tool", text, marked="cache_control" in tool)
        for message in body["messages"]:
            role, content = message["role"], message.get("content") or []
            if signature := self.signature_in(message):
                yield Block(role, "reasoning", THOUGHT, signature)
            # A prefix cache needs no blocks, so a string is cut at its headings.
            pieces = re.split(r"(?m)^(?=# )", content) if isinstance(content, str) and role == "user" else [content]
            for part in [{"text": piece} for piece in pieces] if isinstance(content, str) else content:
                kind, text = ("text", part["text"]) if "text" in part else ("image", part["image_url"]["url"])
                block = Block(role, kind, text, marked="cache_control" in part)
                yield (
                    block._replace(role="user", kind="result", id=message["tool_call_id"]) if role == "tool" else block
                )
            for call in message.get("tool_calls", ()):
                yield Block(role, "call", call["function"]["arguments"], call["id"], call["function"]["name"])

    def signature_in(self, message):
        return message.get("reasoning_content")

    def reasoning(self, answer):
        return {"reasoning_content": answer.signature}

    def usage(self, bill):
        """As Gemini's compatible endpoint does, this counts reasoning only in the total."""
        counts = {"prompt_tokens": bill.input, "completion_tokens": bill.output - HIDDEN_TOKENS}
        return counts | {
            "total_tokens": bill.input + bill.output,
            "prompt_tokens_details": {"cached_tokens": bill.read},
        }

    def stream(self, answer):
        head = {"id": "gen-1", "object": "chat.completion.chunk", "created": 1_800_000_000, "model": answer.model}
        head["provider"] = "Anthropic"

        def chunk(delta, finish=None, **more):
            return server_sent(head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}], **more})

        yield chunk({"role": "assistant", **self.reasoning(answer)})
        if answer.overloaded:
            yield chunk({}, "error", error={"code": 503, "message": "Overloaded"})
            return
        if answer.text:
            yield chunk({"content": answer.text})
        for index, (id, name, arguments) in enumerate(answer.calls):
            yield chunk({"tool_calls": [{"index": index, "id": id, "type": "function", "function": {"name": name}}]})
            for piece in halves(arguments):
                yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
        yield chunk({}, "length" if answer.cut else "tool_calls" if answer.calls else "stop")
        yield server_sent(head | {"choices": [], "usage": self.usage(answer.bill)})
        yield "data: [DONE]\n\n"


class OpenRouter(Compatible):
    model, url_path = "openrouter:anthropic/claude-sonnet-5.6", "/api/v1"
    key_variable, url_variable = "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL"
    extras = ("cache_control", "reasoning", "reasoning_details", "usage")
    new_cache, is_claude = ClaudeCache, True
    COST_OF_A_CALL = 0.0123

    def signature_in(self, message):
        return next((detail["signature"] for detail in message.get("reasoning_details", ())), None)

    def reasoning(self, answer):
        detail = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0, "signature": answer.signature}
        return {"reasoning": THOUGHT, "reasoning_details": [detail | {"text": THOUGHT}]}

    def usage(self, bill):
        return super().usage(bill) | {
            "completion_tokens": bill.output,
            "completion_tokens_details": {"reasoning_tokens": HIDDEN_TOKENS},
            "prompt_tokens_details": {"cached_tokens": bill.read, "cache_write_tokens": bill.written},
            "cost": self.COST_OF_A_CALL,
        }
