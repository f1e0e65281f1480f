"""The library's model for any server with `/chat/completions`, of which we know nothing more."""

from collections.abc import AsyncIterator
from decimal import Decimal
from typing import Any

from openai import AsyncOpenAI
from openai.types.chat import ChatCompletionChunk
from pydantic_ai.messages import ModelResponse
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIStreamedResponse
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from patchtrail_agent.providers.translate import REPLAYED
from patchtrail_contracts.providers import COMPATIBLE

#: What is right for most servers, and harmless for the rest.
_PROFILE = OpenAIModelProfile(
    json_schema_transformer=None,
    openai_supports_strict_tool_definition=False,
    openai_supports_prompt_cache_breakpoints=False,
    openai_chat_supports_max_completion_tokens=False,
    openai_chat_streaming_repeats_usage_totals=True,
    openai_chat_completion_tokens_omit_reasoning=True,
)
_DETAILS = "reasoning_details"


class _Stream(OpenAIStreamedResponse):
    async def validate_chunks(self) -> AsyncIterator[ChatCompletionChunk]:
        """Gateways follow OpenRouter in two fields: `usage.cost`, and signed reasoning in `reasoning_details`."""
        cost, details = None, list[object]()
        async for chunk in super().validate_chunks():
            cost = getattr(chunk.usage, "cost", cost)
            for choice in chunk.choices or ():
                details += getattr(choice.delta, _DETAILS, None) or []
            yield chunk
        if details:
            self.provider_details = {**(self.provider_details or {}), REPLAYED: {_DETAILS: details}}
        if isinstance(cost, int | float) and 0 <= cost < float("inf"):
            self.usage.cost = Decimal(cost)


class CompatibleModel(OpenAIChatModel):
    def __init__(self, name: str, client: AsyncOpenAI) -> None:
        super().__init__(name, provider=OpenAICompatibleProvider(COMPATIBLE, openai_client=client, profile=_PROFILE))

    @property
    def streamed_response_cls(self) -> type[OpenAIStreamedResponse]:
        return _Stream

    def _map_model_response(self, message: ModelResponse) -> Any:
        sent = super()._map_model_response(message)
        return sent and {**sent, **(message.provider_details or {}).get(REPLAYED, {})}
