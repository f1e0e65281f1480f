"""One streamed request through `pydantic_ai.direct`, whose profiles know what each model takes."""

import asyncio
from typing import Any, cast

from pydantic_ai import messages as library
from pydantic_ai.direct import model_request_stream
from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from patchtrail_agent.messages import CHARACTERS_PER_TOKEN, ModelRequest, Reply
from patchtrail_agent.providers import translate
from patchtrail_agent.providers.call import Call, Fault, ModelError
from patchtrail_agent.providers.connect import model_for
from patchtrail_agent.providers.faults import explained
from patchtrail_agent.providers.prices import usage_of
from patchtrail_contracts.events import CallProgressed
from patchtrail_contracts.providers import COMPATIBLE

#: A conversation is compacted when it has filled this much of the model's context.
FULL = 0.75
#: The addresses of compatible servers that refused to stream, and then answered a plain request.
_unstreamed: set[str] = set()


async def stream_reply(call: Call, request: ModelRequest) -> Reply:
    url = call.endpoint.server.url
    try:
        return await _reply(call, request, plain=url in _unstreamed)
    except ModelError as error:
        may_be_streaming = error.fault is Fault.REJECTED or "stream" in error.said.lower()
        if call.endpoint.api != COMPATIBLE or url in _unstreamed or error.status not in (400, 422, 501):
            raise
        if not may_be_streaming:
            raise
    reply = await _reply(call, request, plain=True)
    _unstreamed.add(url)
    return reply


async def _reply(call: Call, request: ModelRequest, *, plain: bool) -> Reply:
    call.on_progress(CallProgressed("waiting"))
    with explained(call, request):
        model = await asyncio.to_thread(model_for, call.endpoint, call.credential)
        refused_pictures = bool(request.images) and not model.profile.get("supports_image_input", True)
        request = request.without_pictures() if refused_pictures else request
        response = await _response(model, call, request, plain)
    parts = tuple(translate.reply_parts(response))
    usage = usage_of(call, request, response, parts)
    window = model.profile.get("context_window")
    return Reply(
        parts,
        usage,
        response.provider_name,
        call.endpoint.name,
        replayed=(response.provider_details or {}).get(translate.REPLAYED, {}),
        cut=response.finish_reason == "length",
        nearly_full=bool(window and usage.input_tokens + usage.output_tokens > FULL * window),
        refused_pictures=refused_pictures,
    )


async def _response(model: Model, call: Call, request: ModelRequest, plain: bool) -> library.ModelResponse:
    async with model_request_stream(
        model,
        translate.messages(request, in_blocks=call.endpoint.api != COMPATIBLE),
        model_settings=_settings(call, plain),
        model_request_parameters=translate.parameters(request),
        instrument=False,
    ) as stream:
        size = 0
        try:
            async for event in stream:
                if isinstance(event, library.PartStartEvent | library.PartDeltaEvent):
                    piece = event.part if isinstance(event, library.PartStartEvent) else event.delta
                    size += sum(len(str(getattr(piece, name, None) or "")) for name in _TEXT_FIELDS)
                    is_reasoning = isinstance(piece, library.ThinkingPart | library.ThinkingPartDelta)
                    tokens = size // CHARACTERS_PER_TOKEN
                    call.on_progress(CallProgressed("reasoning" if is_reasoning else "writing", tokens))
        except Exception:
            if size:
                partial = stream.get()
                call.on_loss(usage_of(call, request, partial, tuple(translate.reply_parts(partial))))
            raise
        return stream.get()


_TEXT_FIELDS = ("content", "content_delta", "args", "args_delta")


def _settings(call: Call, plain: bool) -> ModelSettings:
    # The library's announcement would change the system prompt in mid-conversation.
    settings: dict[str, Any] = {"framing_announcement": "never", "extra_headers": _headers(call)}
    if call.output_limit:
        settings["max_tokens"] = call.output_limit
    if call.endpoint.api == COMPATIBLE:
        from openai import omit

        # We know nothing of this server, so it is sent nothing that it can do without.
        unsent = ("tool_choice", "stream", "stream_options") if plain else ("tool_choice",)
        settings["extra_body"] = dict.fromkeys(unsent, omit) | (
            {"reasoning_effort": call.effort} if call.effort else {}
        )
    else:
        settings |= {"cache": True, "thinking": False if call.effort == "none" else call.effort or True}
    if call.endpoint.api in ("openai", "azure", "openrouter"):
        settings["openai_prompt_cache_key"] = call.cache_key
    if call.endpoint.api in ("openai", "azure"):
        # Reasoning then comes back encrypted, and the provider keeps no copy of the user's code.
        settings["openai_store"] = False
    return cast(ModelSettings, settings)


def _headers(call: Call) -> dict[str, str]:
    credential = call.credential
    is_bedrock_key = call.endpoint.api == "bedrock" and credential.key and not credential.access_key_id
    bearer = {"Authorization": f"Bearer {credential.key}"} if is_bedrock_key else {}
    return call.headers | bearer | credential.headers
