"""Google's Gemini API."""

import json

import pydantic
from google.genai import types

from tests.support.vendors.caches import Block, PrefixCache
from tests.support.vendors.server import HIDDEN_TOKENS, THOUGHT, Refusal, Vendor, server_sent, tool_text


class _Request(pydantic.BaseModel, extra="forbid"):
    contents: list[types.Content]
    systemInstruction: types.Content
    tools: list[types.Tool]
    toolConfig: types.ToolConfig | None = None
    generationConfig: types.GenerationConfig


class Google(Vendor):
    model, path = "google:gemini-3.1-pro-preview", "/v1beta/models/gemini-3.1-pro-preview:streamGenerateContent"
    key_variable, url_variable = "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"
    key_header, key_prefix = "x-goog-api-key", ""

    def new_cache(self):
        return PrefixCache(4096, 5 * 60)

    def check(self, body):
        try:
            _Request.model_validate(body)
        except pydantic.ValidationError as error:
            raise Refusal(str(error)) from None

    def blocks(self, body):
        request = _Request.model_validate(body)
        for function in (one for tool in request.tools for one in tool.function_declarations):
            yield Block(
                "system", "tool", tool_text(function.name, function.description, function.parameters_json_schema)
            )
        yield from (Block("system", "text", part.text) for part in request.systemInstruction.parts)
        for message, sent in zip(request.contents, body["contents"], strict=True):
            role = message.role.replace("model", "assistant")
            for part, raw in zip(message.parts, sent["parts"], strict=True):
                if "thoughtSignature" in raw:
                    yield Block(role, "reasoning", "", raw["thoughtSignature"])
                if call := part.function_call:
                    yield Block(role, "call", json.dumps(call.args), call.id, call.name)
                elif result := part.function_response:
                    yield Block(role, "result", "".join(result.response.values()), result.id)
                elif part.inline_data:
                    yield Block(role, "image", raw["inlineData"]["data"])
                elif not part.thought:
                    yield Block(role, "text", part.text)

    def stream(self, answer):
        def chunk(parts, **more):
            candidate = {"content": {"role": "model", "parts": parts}, **more}
            return {"candidates": [candidate], "modelVersion": answer.model, "responseId": "1"}

        yield server_sent(chunk([{"text": THOUGHT, "thought": True}]))
        if answer.overloaded:
            yield server_sent({"error": {"code": 503, "status": "UNAVAILABLE", "message": "Overloaded"}})
            return
        calls = [
            {"functionCall": {"id": id, "name": name, "args": json.loads(sent)}} for id, name, sent in answer.calls
        ]
        parts = ([{"text": answer.text}] if answer.text or not calls else []) + calls
        (calls or parts)[0]["thoughtSignature"] = answer.signature
        bill = answer.bill
        usage = {
            "promptTokenCount": bill.input,
            "cachedContentTokenCount": bill.read,
            "candidatesTokenCount": bill.output - HIDDEN_TOKENS,
            "thoughtsTokenCount": HIDDEN_TOKENS,
            "totalTokenCount": bill.input + bill.output,
        }
        yield server_sent(chunk(parts, finishReason="MAX_TOKENS" if answer.cut else "STOP") | {"usageMetadata": usage})
