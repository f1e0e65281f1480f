"""Amazon Bedrock's Converse API, in front of Claude."""

import functools
import json
import struct
import zlib

import botocore.session
from botocore.validate import ParamValidator

from tests.support.vendors.caches import Block, ClaudeCache
from tests.support.vendors.server import THOUGHT, Vendor, halves, require, tool_text


@functools.cache
def _request_shape():
    return botocore.session.Session().get_service_model("bedrock-runtime").operation_model("ConverseStream").input_shape


class Bedrock(Vendor):
    model = "bedrock:global.anthropic.claude-sonnet-5-6"
    path = "/model/global.anthropic.claude-sonnet-5-6/converse-stream"
    key_variable, url_variable = "AWS_BEARER_TOKEN_BEDROCK", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"
    content_type = "application/vnd.amazon.eventstream"
    new_cache, is_claude = ClaudeCache, True

    @property
    def variables(self):
        return super().variables | {"AWS_REGION": "us-east-1"}

    def error(self, status, message):
        kind = {400: "Validation", 401: "AccessDenied", 429: "Throttling"}[status]
        headers = {"x-amzn-ErrorType": f"{kind}Exception"}
        return {
            "status": 403 if status == 401 else status,
            "body": json.dumps({"message": message}),
            "headers": headers,
        }

    def check(self, body):
        report = ParamValidator().validate(body | {"modelId": "in the path"}, _request_shape())
        require(not report.has_errors(), report.generate_report())
        require("maxTokens" in body.get("inferenceConfig", ()), "reasoning would use up the default of 4,096 tokens")

    def blocks(self, body):
        found = []
        for message in [{"role": "system", "content": body["toolConfig"]["tools"] + body["system"]}, *body["messages"]]:
            for part in message["content"]:
                if "cachePoint" in part:
                    found[-1] = found[-1]._replace(marked=True)
                else:
                    found.append(Block(message["role"], *_fields(*next(iter(part.items())))))
        return found

    def stream(self, answer):
        yield _frame("messageStart", {"role": "assistant"})
        parts = [(None, [{"reasoningContent": one} for one in ({"text": THOUGHT}, {"signature": answer.signature})])]
        if answer.text:
            parts.append((None, [{"text": answer.text}]))
        for id, name, arguments in answer.calls:
            deltas = [{"toolUse": {"input": piece}} for piece in halves(arguments)]
            parts.append(({"toolUse": {"toolUseId": id, "name": name}}, deltas))
        for index, (start, deltas) in enumerate(parts):
            place = {"contentBlockIndex": index}
            if start:
                yield _frame("contentBlockStart", place | {"start": start})
            yield from (_frame("contentBlockDelta", place | {"delta": delta}) for delta in deltas)
            yield _frame("contentBlockStop", place)
            if answer.overloaded:
                yield _frame("serviceUnavailableException", {"message": "Overloaded"}, "exception")
                return
        stop = "max_tokens" if answer.cut else "tool_use" if answer.calls else "end_turn"
        yield _frame("messageStop", {"stopReason": stop})
        bill = answer.bill
        usage = {"inputTokens": bill.fresh, "outputTokens": bill.output, "totalTokens": bill.input + bill.output}
        usage |= {"cacheReadInputTokens": bill.read, "cacheWriteInputTokens": bill.written}
        yield _frame("metadata", {"usage": usage, "metrics": {"latencyMs": 1}})


def _fields(kind, part):
    match kind:
        case "toolSpec":
            return "tool", tool_text(part["name"], part.get("description"), part["inputSchema"]["json"])
        case "reasoningContent":
            return "reasoning", part["reasoningText"]["text"], part["reasoningText"]["signature"]
        case "toolUse":
            return "call", json.dumps(part["input"]), part["toolUseId"], part["name"]
        case "toolResult":
            return "result", "".join(piece["text"] for piece in part["content"]), part["toolUseId"]
        case "image":
            return "image", part["source"]["bytes"]
    return "text", part


def _frame(name, payload, kind="event"):
    """One message in AWS's binary event stream: two lengths, string headers and a payload, with two checksums."""
    fields = {":message-type": kind, f":{kind}-type": name, ":content-type": "application/json"}
    headers = b"".join(
        struct.pack(f">B{len(key)}sBH{len(value)}s", len(key), key.encode(), 7, len(value), value.encode())
        for key, value in fields.items()
    )
    body = headers + json.dumps(payload).encode()
    prelude = struct.pack(">II", len(body) + 16, len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + body
    return message + struct.pack(">I", zlib.crc32(message))
