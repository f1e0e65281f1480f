"""What a model call costs."""

from patchtrail_contracts.events import Usage
from patchtrail_contracts.settings import Price

#: A model of unknown price counts against a budget as a very expensive one, so that the budget still binds.
ASSUMED = Price(input=15, output=75)


def priced(usage: Usage, model: str, price: Price | None) -> Usage:
    """Blocks on its first call, which loads the price list."""
    if price is None:
        import genai_prices

        tokens = genai_prices.Usage(
            input_tokens=usage.input_tokens, cache_read_tokens=usage.cached_tokens, output_tokens=usage.output_tokens
        )
        try:
            return usage.replace(cost_usd=float(genai_prices.calc_price(tokens, model.rpartition("/")[2]).total_price))
        except (LookupError, ValueError):
            usage, price = usage.replace(unpriced_calls=1), ASSUMED
    cached_price = price.input if price.cached_input is None else price.cached_input
    fresh = usage.input_tokens - usage.cached_tokens
    dollars = fresh * price.input + usage.cached_tokens * cached_price + usage.output_tokens * price.output
    return usage.replace(cost_usd=dollars / 1e6)
