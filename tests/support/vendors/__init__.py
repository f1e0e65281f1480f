"""Stand-ins on loopback for each model provider. Each is imported when asked for, because its SDK is slow to load."""

import importlib

_PLACES = {
    "openai": ("responses", "OpenAI"),
    "azure": ("responses", "Azure"),
    "anthropic": ("messages", "Anthropic"),
    "google": ("gemini", "Google"),
    "bedrock": ("bedrock", "Bedrock"),
    "openrouter": ("chat", "OpenRouter"),
    "compatible": ("chat", "Compatible"),
}
NAMES = list(_PLACES)


def stand_in(name):
    module, kind = _PLACES[name]
    return getattr(importlib.import_module(f"{__name__}.{module}"), kind)
