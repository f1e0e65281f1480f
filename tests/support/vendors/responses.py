"""OpenAI's Responses API, at OpenAI and at Azure."""

from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

from tests.support.vendors.caches import Block, GptCache
from tests.support.vendors.sdk_types import mismatch
from tests.support.vendors.server import HIDDEN_TOKENS, Vendor, halves, require, server_sent, tool_text


class OpenAI(Vendor):
    model, url_path, path = "openai:gpt-6.1-sol", "/v1", "/responses"
    key_variable, url_variable = "OPENAI_API_KEY", "OPENAI_BASE_URL"
    new_cache = GptCache

    def check(self, body):
        require(not (problem := mismatch(body, ResponseCreateParamsStreaming)), problem)
        is_carried = body.get("store", True) or "reasoning.encrypted_content" in body.get("include", ())
        require(is_carried, "reasoning that is neither stored nor included cannot be sent back")

    def blocks(self, body):
        for tool in body["tools"]:
            yield Block("system", "tool", tool_text(tool["name"], tool.get("description"), tool["parameters"]))
        if body.get("instructions"):
            yield Block("system", "text", body["instructions"])
        for item in body["input"]:
            match item.get("type"):
                case "reasoning":
                    yield Block("assistant", "reasoning", "", item.get("encrypted_content"))
                case "function_call":
                    yield Block("assistant", "call", item["arguments"], item["call_id"], item["name"])
                case "function_call_output":
                    yield Block("user", "result", item["output"], item["call_id"])
                case _:
                    role, content = item["role"].replace("developer", "system"), item["content"]
                    for part in [{"text": content}] if isinstance(content, str) else content:
                        kind, text = ("text", part["text"]) if "text" in part else ("image", part["image_url"])
                        yield Block(role, kind, text, marked="prompt_cache_breakpoint" in part)

    def stream(self, answer):
        for number, event in enumerate(self._events(answer)):
            yield server_sent(event | {"type": event["type"], "sequence_number": number})

    def _events(self, answer):
        name = answer.signature[:12]
        response = {"id": f"resp_{name}", "object": "response", "created_at": 1_800_000_000, "model": answer.model}
        yield {"type": "response.created", "response": response | {"status": "in_progress", "output": []}}
        items = [{"type": "reasoning", "id": f"rs_{name}", "summary": [], "encrypted_content": answer.signature}]
        if answer.text:
            content = [{"type": "output_text", "text": answer.text, "annotations": []}]
            items.append({"type": "message", "id": f"msg_{name}", "role": "assistant", "content": content})
        for id, tool, arguments in answer.calls:
            items.append(
                {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": tool, "arguments": arguments}
            )
        for index, item in enumerate(items):
            place = {"output_index": index, "item_id": item["id"]}
            empty = {"function_call": {"arguments": ""}, "message": {"content": []}}.get(item["type"], {})
            yield {"type": "response.output_item.added", "output_index": index, "item": item | empty}
            for piece in halves(item["arguments"]) if "arguments" in item else ():
                yield {"type": "response.function_call_arguments.delta", "delta": piece, **place}
            if "content" in item:
                yield {"type": "response.output_text.delta", "delta": answer.text, "content_index": 0, **place}
            yield {"type": "response.output_item.done", "output_index": index, "item": item}
            if answer.overloaded:
                error = {"code": "server_is_overloaded", "message": "Overloaded"}
                yield {
                    "type": "response.failed",
                    "response": response | {"status": "failed", "output": [], "error": error},
                }
                return
        bill, status = answer.bill, "incomplete" if answer.cut else "completed"
        usage = {
            "input_tokens": bill.input,
            "input_tokens_details": {"cached_tokens": bill.read, "cache_write_tokens": bill.written},
            "output_tokens": bill.output,
            "output_tokens_details": {"reasoning_tokens": HIDDEN_TOKENS},
            "total_tokens": bill.input + bill.output,
        }
        why = {"incomplete_details": {"reason": "max_output_tokens"} if answer.cut else None}
        yield {
            "type": f"response.{status}",
            "response": response | why | {"status": status, "output": items, "usage": usage},
        }


class Azure(OpenAI):
    model, url_path, path = "azure:gpt-6.1-sol", "", "/openai/v1/responses"
    key_variable, url_variable = "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT"
