"""The model providers: how a model's name chooses one, and the variables that say how to reach it."""

import re
from typing import NamedTuple

import msgspec

from patchtrail_contracts.base import Value

# Masking the value of one of these, such as application/json, would garble the source that a model reads.
_PUBLIC_HEADER = re.compile(
    r"accept(-.*)?|content-.*|user-agent|(http-)?referer|.*-(title|beta|version)", re.IGNORECASE
)


class Provider(NamedTuple):
    #: Empty where each account has an address of its own.
    url: str
    url_variable: str
    #: The first that is set is used.
    key_variables: tuple[str, ...]
    headers_variable: str
    #: A model to suggest.
    example: str


_OPENAI = Provider(
    "https://api.openai.com/v1", "OPENAI_BASE_URL", ("OPENAI_API_KEY",), "OPENAI_CUSTOM_HEADERS", "gpt-6.1-sol"
)
#: By the prefix of a model's name.
VENDORS = {
    "openai": _OPENAI,
    "anthropic": Provider(
        "https://api.anthropic.com",
        "ANTHROPIC_BASE_URL",
        ("ANTHROPIC_API_KEY",),
        "ANTHROPIC_CUSTOM_HEADERS",
        "claude-sonnet-5-6",
    ),
    "google": Provider(
        "https://generativelanguage.googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "GOOGLE_CUSTOM_HEADERS",
        "gemini-3.8-flash",
    ),
    "azure": Provider(
        "", "AZURE_OPENAI_ENDPOINT", ("AZURE_OPENAI_API_KEY",), "AZURE_OPENAI_CUSTOM_HEADERS", "DEPLOYMENT"
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1",
        "OPENROUTER_BASE_URL",
        ("OPENROUTER_API_KEY",),
        "OPENROUTER_CUSTOM_HEADERS",
        "anthropic/claude-sonnet-5.6",
    ),
    "bedrock": Provider(
        "https://bedrock-runtime.{region}.amazonaws.com",
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        ("AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY"),
        "AWS_BEDROCK_CUSTOM_HEADERS",
        "global.anthropic.claude-sonnet-5-6",
    ),
}
#: Any server with OpenAI's `/chat/completions`.
COMPATIBLE = "compatible"
PROVIDERS = VENDORS | {COMPATIBLE: _OPENAI}


def split_name(name: str) -> tuple[str, str]:
    """The provider, and its own name for the model. `qwen3:32b` names no vendor, and stays whole."""
    prefix, _, rest = name.partition(":")
    return (prefix, rest) if prefix in VENDORS and rest else (COMPATIBLE, name)


class Credential(Value, omit_defaults=True):
    """What authenticates a request to one server. It is kept in memory only."""

    key: str = ""
    #: They often hold a gateway's own key.
    headers: dict[str, str] = {}
    #: For AWS. With an id, `key` is its secret access key.
    access_key_id: str = ""
    session_token: str = ""
    profile: str = ""

    def __repr__(self) -> str:
        return "Credential(...)"

    def __bool__(self) -> bool:
        return any(msgspec.structs.astuple(self))

    def secrets(self) -> set[str]:
        private = [value for name, value in self.headers.items() if not _PUBLIC_HEADER.fullmatch(name)]
        return {self.key, self.session_token, *private} - {""}


#: The key of a run's main model, or a credential for each of its servers, by address.
ModelKeys = str | dict[str, Credential]
