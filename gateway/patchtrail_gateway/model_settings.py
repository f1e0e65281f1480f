"""Reads the variables that choose the models, and those that give access to their servers."""

import difflib
import re
from collections.abc import Mapping
from typing import Annotated

import msgspec

from patchtrail_contracts.base import Value
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.providers import COMPATIBLE, PROVIDERS, VENDORS, Credential, split_name
from patchtrail_contracts.settings import Count, Effort, ModelChoice, ModelServer, Price
from patchtrail_contracts.stages import MODEL_SERVICES
from patchtrail_contracts.variables import Variable, not_set, read_variables

Variables = Mapping[str, str]
_PLAIN_URL = re.compile(r"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/[^\s?#]*)?")
_HEADER = re.compile(r"([\w-]+) *: *([ -~]+)", re.ASCII)
_OPENAI_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


class ModelVariables(Value):
    effort: Annotated[Effort | None, Variable("one of none, low, medium, high and xhigh")] = None
    output_limit: Annotated[Count | None, Variable("a number of tokens, such as 32000")] = None


def model_in(variables: Variables, *, with_keys: bool = True) -> ModelChoice | None:
    """Without `with_keys`, for a process that records the model and never calls it, no key is asked for."""
    name = _value(variables, "PATCHTRAIL_MODEL")
    if not name:
        return None
    named = {service: _value(variables, f"PATCHTRAIL_MODEL_{service.upper()}") for service in MODEL_SERVICES}
    by_service = {service: model for service, model in named.items() if model}
    suffixes = {model: f"_{service.upper()}" for service, model in by_service.items()} | {name: ""}
    servers: dict[str, ModelServer] = {}
    for model, suffix in suffixes.items():
        provider = split_name(model)[0]
        servers[provider] = server = _server(provider, variables)
        if with_keys:
            servers[provider] = server.replace(needs_key=bool(_credential(provider, variables)))
            _require_key(f"PATCHTRAIL_MODEL{suffix}", model, server, variables)
    priced = {model: f"PATCHTRAIL_PRICE{suffix}" for model, suffix in suffixes.items()}
    prices = {model: _price(variables, variable) for model, variable in priced.items() if _value(variables, variable)}
    main, options = servers[split_name(name)[0]], read_variables(ModelVariables, variables)
    return ModelChoice(
        main.url, name, by_service, prices, main.needs_key, servers, options.effort, options.output_limit
    )


def keys_in(variables: Variables, model: ModelChoice) -> dict[str, Credential]:
    """The credentials for the model's servers, by address. One that is meant for another address is left out."""
    providers = {split_name(name)[0]: model.endpoint(name).server for name in model.names}
    keys: dict[str, Credential] = {}
    for provider, server in providers.items():
        credential = _credential(provider, variables) if server.url == _url(provider, variables) else None
        if credential and keys.setdefault(server.url, credential) != credential:
            sharing = sorted({PROVIDERS[each].url_variable for each, its in providers.items() if its.url == server.url})
            raise BadInput(f"{' and '.join(sharing)} name one address; set the same key and headers for both.")
    return keys


def no_model(variables: Variables) -> str:
    """Says what is left to set, given the keys that are."""
    if _value(variables, "OPENAI_BASE_URL"):
        return "No model is set; set PATCHTRAIL_MODEL to the name of a model at OPENAI_BASE_URL."
    cures = []
    for vendor, key in _keys_that_are_set(variables).items():
        needed = {"azure": "AZURE_OPENAI_ENDPOINT", "bedrock": "AWS_REGION"}.get(vendor)
        also = f", and set {needed}" if needed and not _url(vendor, variables) else ""
        cures.append(
            f"{key} is set, so set PATCHTRAIL_MODEL to a model such as {vendor}:{VENDORS[vendor].example}{also}"
        )
    if cures:
        return f"No model is set. {'. Or: '.join(cures)}."
    return (
        f"No model is set; set PATCHTRAIL_MODEL to PROVIDER:NAME, where PROVIDER is one of {', '.join(VENDORS)}, and "
        "set that provider's key, such as ANTHROPIC_API_KEY. For a server of your own, give the name alone, and set "
        "OPENAI_BASE_URL."
    )


def _value(variables: Variables, *names: str) -> str:
    return next(filter(None, (variables.get(name, "").strip() for name in names)), "")


def _region(variables: Variables) -> str:
    return _value(variables, "AWS_REGION", "AWS_DEFAULT_REGION")


def _url(provider: str, variables: Variables) -> str:
    usual = PROVIDERS[provider].url
    if provider == "bedrock":
        usual = _region(variables) and usual.format(region=_region(variables))
    return (_value(variables, PROVIDERS[provider].url_variable) or usual).rstrip("/")


def _server(provider: str, variables: Variables) -> ModelServer:
    url, variable = _url(provider, variables), PROVIDERS[provider].url_variable
    if provider == "bedrock" and not re.fullmatch(r"[a-z0-9-]+", _region(variables)):
        raise BadInput("Bedrock needs a region; set AWS_REGION to one such as us-east-1.")
    if not url:
        raise not_set(variable, "your resource's address, such as https://NAME.openai.azure.com")
    if not _PLAIN_URL.fullmatch(url):
        raise BadInput(f"{variable} must be a plain http(s) URL such as http://localhost:8000/v1, with no key in it.")
    return ModelServer(url, region=_region(variables) if provider == "bedrock" else None)


def _credential(provider: str, variables: Variables) -> Credential:
    names = PROVIDERS[provider].key_variables
    for name in names:
        if not re.fullmatch(r"[ -~]*", _value(variables, name)):
            raise BadInput(f"{name} has a wrong value; set it to the key alone, with no stray character.")
    headers = _headers(variables, PROVIDERS[provider].headers_variable)
    if _url(provider, variables) == VENDORS["openai"].url:
        named = {header: _value(variables, name) for header, name in _OPENAI_ACCOUNT.items()}
        headers = {header: value for header, value in named.items() if value} | headers
    credential = Credential(_value(variables, *names), headers)
    if provider != "bedrock" or _value(variables, "AWS_BEARER_TOKEN_BEDROCK"):
        return credential
    if not credential.key:
        return credential.replace(profile=_value(variables, "AWS_PROFILE", "AWS_DEFAULT_PROFILE"))
    if not (access_key_id := _value(variables, "AWS_ACCESS_KEY_ID")):
        raise not_set("AWS_ACCESS_KEY_ID", "the id that goes with AWS_SECRET_ACCESS_KEY")
    return credential.replace(access_key_id=access_key_id, session_token=_value(variables, "AWS_SESSION_TOKEN"))


def _headers(variables: Variables, name: str) -> dict[str, str]:
    found = [_HEADER.fullmatch(line.strip()) for line in _value(variables, name).splitlines() if line.strip()]
    if not all(found):
        raise BadInput(f"{name} has a wrong value; write each header as `Name: value`, on a line of its own.")
    return {header[1]: header[2] for header in found if header}


def _keys_that_are_set(variables: Variables) -> dict[str, str]:
    """The variable of each vendor's key."""
    return {
        vendor: name
        for vendor, provider in VENDORS.items()
        for name in reversed(provider.key_variables)
        if _value(variables, name)
    }


def _require_key(variable: str, model: str, server: ModelServer, variables: Variables) -> None:
    """A server of the user's own may need none, and AWS can find its own in a profile or a role."""
    provider = split_name(model)[0]
    is_hosted = provider == "azure" or server.url == PROVIDERS[provider].url
    if _credential(provider, variables).key or not is_hosted:
        return
    reason = f"No key is set for {model}; set {PROVIDERS[provider].key_variables[0]}"
    if provider != COMPATIBLE:
        raise BadInput(f"{reason}.")
    prefix, _, rest = model.partition(":")
    name = rest if rest and difflib.get_close_matches(prefix.lower(), VENDORS) else model
    others = "".join(
        f" To use {key}, which is set, set {variable}={vendor}:{name}."
        for vendor, key in _keys_that_are_set(variables).items()
    )
    raise BadInput(f"{reason}, or point OPENAI_BASE_URL at a server that needs none.{others}")


def _price(variables: Variables, name: str) -> Price:
    try:
        numbers = map(float, variables[name].split(","))
        return msgspec.convert(dict(zip(Price.__struct_fields__, numbers, strict=False)), Price)
    except ValueError:
        raise BadInput(f"{name} must be dollars per million input and output tokens, such as 3,15.") from None
