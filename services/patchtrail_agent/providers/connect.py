"""Builds the library's model for an endpoint. Each SDK is imported only when one of its models is used.

No SDK may take a key or a header from this process's environment, which may be that of another shell and meant for
another server. None retries either: the port does, and shows it.
"""

import os
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import msgspec
from cachetools import LRUCache
from pydantic_ai.models import Model

from patchtrail_agent.providers.call import CONNECT_S, IMPORTING, LOOPBACK, TIMEOUT_S
from patchtrail_agent.providers.transport import http_client
from patchtrail_contracts.providers import COMPATIBLE, Credential
from patchtrail_contracts.settings import ModelEndpoint

if TYPE_CHECKING:
    from openai import AsyncOpenAI

#: The SDKs insist on a key, though a server of one's own may need none.
_NO_KEY = "none"
_models: LRUCache[bytes, Model] = LRUCache(32)


def model_for(endpoint: ModelEndpoint, credential: Credential) -> Model:
    """Blocks the first time."""
    identity = msgspec.json.encode((endpoint, credential))
    with IMPORTING:
        if identity not in _models:
            _models[identity] = model = _BUILDERS[endpoint.api](endpoint, credential)
            _ = model.profile  # This loads the price list, which the event loop should not wait for.
        return _models[identity]


def _openai_client(endpoint: ModelEndpoint, credential: Credential, path: str = "") -> "AsyncOpenAI":
    from openai import AsyncOpenAI

    url, key = endpoint.server.url.removesuffix(path) + path, credential.key or _NO_KEY
    client = AsyncOpenAI(base_url=url, api_key=key, max_retries=0, http_client=http_client())
    client._custom_headers = {}
    client.organization = client.project = None
    # These are imported on first use, which would be on the event loop.
    _ = client.chat.completions if endpoint.api in (COMPATIBLE, "openrouter") else client.responses
    return client


def _compatible(endpoint: ModelEndpoint, credential: Credential) -> Model:
    from patchtrail_agent.providers.compatible import CompatibleModel

    return CompatibleModel(endpoint.name, _openai_client(endpoint, credential))


def _openai(endpoint: ModelEndpoint, credential: Credential) -> Model:
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    provider = OpenAIProvider(openai_client=_openai_client(endpoint, credential))
    return OpenAIResponsesModel(endpoint.name, provider=provider)


def _azure(endpoint: ModelEndpoint, credential: Credential) -> Model:
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.azure import AzureProvider

    # Azure's v1 API takes OpenAI's plain client, which is also what the library would build for it.
    client: Any = _openai_client(endpoint, credential, "/openai/v1")
    provider = AzureProvider(openai_client=client)
    return OpenAIResponsesModel(endpoint.name, provider=provider)


def _openrouter(endpoint: ModelEndpoint, credential: Credential) -> Model:
    from pydantic_ai.models.openrouter import OpenRouterModel
    from pydantic_ai.providers.openrouter import OpenRouterProvider

    provider = OpenRouterProvider(openai_client=_openai_client(endpoint, credential))
    return OpenRouterModel(endpoint.name, provider=provider)


def _anthropic(endpoint: ModelEndpoint, credential: Credential) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    key = credential.key or _NO_KEY
    client = AsyncAnthropic(base_url=endpoint.server.url, api_key=key, max_retries=0, http_client=http_client())
    client._custom_headers = {}
    _ = client.beta.messages
    return AnthropicModel(endpoint.name, provider=AnthropicProvider(anthropic_client=client))


def _google(endpoint: ModelEndpoint, credential: Credential) -> Model:
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    provider = GoogleProvider(
        api_key=credential.key or _NO_KEY, base_url=endpoint.server.url, http_client=http_client()
    )
    return GoogleModel(endpoint.name, provider=provider)


def _bedrock(endpoint: ModelEndpoint, credential: Credential) -> Model:
    import boto3
    from botocore import UNSIGNED
    from botocore.config import Config
    from botocore.session import Session
    from pydantic_ai.models.bedrock import BedrockConverseModel
    from pydantic_ai.providers.bedrock import BedrockProvider

    # A Bedrock API key goes with each request's headers, in place of a signature.
    is_bearer = bool(credential.key) and not credential.access_key_id
    # With no credential, the SDK may find the default profile or a role, but none that this process's variables name.
    core = Session(session_vars={"profile": (None, None, None, None)})
    session = boto3.Session(
        botocore_session=core,
        aws_access_key_id=credential.access_key_id or None,
        aws_secret_access_key=credential.key if credential.access_key_id else None,
        aws_session_token=credential.session_token or None,
        profile_name=credential.profile or None,
        region_name=endpoint.server.region,
    )
    core.get_component("credential_provider").remove("env")
    config = Config(
        signature_version=UNSIGNED if is_bearer else "v4",
        connect_timeout=CONNECT_S,
        read_timeout=TIMEOUT_S,
        retries={"total_max_attempts": 1},
        proxies={} if urlsplit(endpoint.server.url).netloc.rsplit(":", 1)[0] in LOOPBACK else None,
    )
    authority = os.environ.get("AWS_CA_BUNDLE") or os.environ.get("SSL_CERT_FILE")
    client = session.client("bedrock-runtime", endpoint_url=endpoint.server.url, config=config, verify=authority)
    return BedrockConverseModel(endpoint.name, provider=BedrockProvider(bedrock_client=client))


_BUILDERS = {
    COMPATIBLE: _compatible,
    "openai": _openai,
    "azure": _azure,
    "openrouter": _openrouter,
    "anthropic": _anthropic,
    "google": _google,
    "bedrock": _bedrock,
}
