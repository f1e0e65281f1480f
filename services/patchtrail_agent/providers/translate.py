"""Turns our messages into the library's, and its response into our reply."""

from collections.abc import Iterator
from typing import Any

import msgspec
from pydantic_ai import messages as library
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.tools import ToolDefinition
from pydantic_core import to_jsonable_python

from patchtrail_agent.messages import ModelRequest, Reasoning, Reply, Text, ToolCall, ToolResult

#: Under this key, a response's details hold fields of the whole message that must go back with it.
REPLAYED = "replayed"


def parameters(request: ModelRequest) -> ModelRequestParameters:
    # Strict mode would make the model fill in every optional field.
    tools = [
        ToolDefinition(
            name=tool.name, description=tool.description, parameters_json_schema=tool.parameters, strict=False
        )
        for tool in request.tools
    ]
    return ModelRequestParameters(function_tools=tools)


def messages(request: ModelRequest, *, in_blocks: bool) -> list[library.ModelMessage]:
    """Without `in_blocks` the prompt is one string, which is all that some servers' templates take."""
    prompt = request.prompt
    content = list(_blocks(request)) if in_blocks or request.images else "\n\n".join([*prompt.known, prompt.own])
    sent: list[library.ModelMessage] = [
        library.ModelRequest([library.UserPromptPart(content)], instructions=prompt.prefix)
    ]
    for message in request.history:
        if isinstance(message, Reply):
            details = {REPLAYED: message.replayed} if message.replayed else None
            parts = [_part(part, message.provider) for part in message.parts]
            sent.append(library.ModelResponse(parts, provider_name=message.provider, provider_details=details))
            continue
        part = (
            library.ToolReturnPart(message.name, message.text, message.call_id)
            if isinstance(message, ToolResult)
            else library.UserPromptPart(message.text)
        )
        before = sent.pop().parts if isinstance(sent[-1], library.ModelRequest) else []
        sent.append(library.ModelRequest([*before, part], instructions=prompt.prefix))
    return sent


def _blocks(request: ModelRequest) -> Iterator[library.UserContent]:
    """A cache can end after each block of what the run knows. Where few may, the library keeps the last."""
    for number, block in enumerate(request.prompt.known):
        # Providers join blocks with nothing between them.
        yield f"{block}\n\n"
        if number == 0:
            yield from (library.BinaryContent(image.content, media_type=image.media_type) for image in request.images)
        yield library.CachePoint()
    yield request.prompt.own


def _part(part: Text | Reasoning | ToolCall, provider: str | None) -> library.ModelResponsePart:
    own: dict[str, Any] = {"id": part.id, "provider_name": provider, "provider_details": part.details}
    if isinstance(part, Text):
        return library.TextPart(part.text, **own)
    if isinstance(part, Reasoning):
        return library.ThinkingPart(part.text, signature=part.signature, **own)
    # Servers parse the arguments in a history, so broken ones would fail every later request.
    return library.ToolCallPart(part.name, part.arguments if _is_object(part.arguments) else "{}", part.call_id, **own)


def _is_object(text: str) -> bool:
    try:
        return isinstance(msgspec.json.decode(text), dict)
    except msgspec.DecodeError:
        return False


def reply_parts(response: library.ModelResponse) -> Iterator[Text | Reasoning | ToolCall]:
    if refusal := (response.provider_details or {}).get("refusal"):
        yield Text(str(refusal))
    elif response.finish_reason == "content_filter":
        yield Text("(The provider's content filter stopped the reply.)")
    for part in response.parts:
        details = to_jsonable_python(part.provider_details, bytes_mode="base64") or None
        if isinstance(part, library.TextPart):
            yield Text(part.content, part.id, details)
        elif isinstance(part, library.ThinkingPart):
            yield Reasoning(part.content, part.id, details, part.signature)
        elif isinstance(part, library.ToolCallPart):
            arguments = part.args if isinstance(part.args, str) and part.args else part.args_as_json_str()
            yield ToolCall(part.tool_call_id, part.tool_name or "unnamed", arguments, part.id, details)
