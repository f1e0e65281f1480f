"""What a model call used and cost: by the user's price, else the provider's own figure, else the public price list."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import genai_prices
from pydantic_ai.messages import ModelResponse
from pydantic_ai.usage import RequestUsage

from patchtrail_agent.messages import CHARACTERS_PER_TOKEN, ModelRequest, size_of
from patchtrail_agent.providers.call import Call
from patchtrail_contracts.events import Usage
from patchtrail_contracts.providers import COMPATIBLE
from patchtrail_contracts.settings import Price

#: A model of unknown price counts against a budget as a very expensive one, so that the budget still binds.
ASSUMED = Price(input=15, output=75)
#: What OpenAI and Anthropic charge for a token that is written to the cache, against one that is not.
CACHE_WRITE_FACTOR = 1.25
#: The price list's name for a provider, where it is not ours.
_LISTED_AS = {"bedrock": "aws", COMPATIBLE: None}


def usage_of(call: Call, request: ModelRequest, response: ModelResponse, parts: object) -> Usage:
    """What a server does not count is estimated."""
    counted = response.usage
    input_tokens = counted.input_tokens or request.size // CHARACTERS_PER_TOKEN
    cached = counted.cache_read_tokens
    usage = Usage(
        model_calls=1,
        # A few servers count only what they did not find in their cache.
        input_tokens=input_tokens + cached if cached > input_tokens else input_tokens,
        output_tokens=counted.output_tokens or size_of(parts) // CHARACTERS_PER_TOKEN,
        cached_tokens=cached,
        cache_write_tokens=counted.cache_write_tokens,
        reasoning_tokens=counted.output_reasoning_tokens,
    )
    if call.price:
        return usage.replace(cost_usd=_cost(usage, call.price))
    if counted.cost is not None:
        return usage.replace(cost_usd=float(counted.cost))
    tokens = RequestUsage(
        input_tokens=usage.input_tokens,
        output_tokens=usage.output_tokens,
        cache_read_tokens=usage.cached_tokens,
        cache_write_tokens=usage.cache_write_tokens,
    )
    for name, where in _listings(call, response):
        with suppress(LookupError, ValueError):
            listed = genai_prices.calc_price(tokens, name, price_context=response.provider_details, **where)
            return usage.replace(cost_usd=float(listed.total_price))
    return usage.replace(cost_usd=_cost(usage, ASSUMED), unpriced_calls=1)


def _listings(call: Call, response: ModelResponse) -> Iterator[tuple[str, dict[str, Any]]]:
    """Where to look a model up, best first. The same model has another price at each provider."""
    endpoint = call.endpoint
    # A deployment or an alias answers with the name of the model behind it.
    names = list(dict.fromkeys([response.model_name or endpoint.name, endpoint.name]))
    for where in (
        {"provider_api_url": endpoint.server.url},
        {"provider_id": _LISTED_AS.get(endpoint.api, endpoint.api)},
    ):
        yield from ((name, where) for name in names)
    if endpoint.api == COMPATIBLE:
        yield endpoint.name.rpartition("/")[2], {}


def _cost(usage: Usage, price: Price) -> float:
    read_price = price.input if price.cached_input is None else price.cached_input
    write_price = CACHE_WRITE_FACTOR * price.input if price.cache_write is None else price.cache_write
    fresh = max(usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens, 0)
    cache = usage.cached_tokens * read_price + usage.cache_write_tokens * write_price
    return (fresh * price.input + cache + usage.output_tokens * price.output) / 1e6
