"""Reads settings: flags, then the environment, then the repository's `patchtrail.toml`."""

import difflib
import re
import tomllib
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec

from patchtrail_contracts.base import Value
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.rule_names import allowable
from patchtrail_contracts.settings import ModelChoice, Price, Settings
from patchtrail_contracts.stages import MODEL_SERVICES
from patchtrail_contracts.variables import HEADER_SAFE, Variable, read_set_variables, read_variables

FILE = "patchtrail.toml"
OPENAI = "https://api.openai.com/v1"
_PLAIN_URL = re.compile(r"https?://([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(/[^\s?#]*)?")
_NAMES = Settings.__struct_fields__


class _ModelKey(Value):
    key: Annotated[
        str, HEADER_SAFE, Variable("the key alone, with no stray character", "OPENAI_API_KEY", secret=True)
    ] = ""


def settings_from(file: bytes | None, overrides: Mapping[str, Any]) -> Settings:
    try:
        in_file = tomllib.loads((file or b"").decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise BadInput(f"{FILE} is not valid UTF-8 TOML ({error}); correct it and commit it.") from None
    return msgspec.convert(_checked(in_file, FILE) | _checked(overrides, "the request"), Settings)


def overrides_in(variables: Mapping[str, str]) -> dict[str, Any]:
    """Each setting has a variable: `test` has PATCHTRAIL_TEST."""
    return _checked(read_set_variables(Settings, variables), "the PATCHTRAIL_ variables")


def misspelt_in(variables: Mapping[str, str]) -> dict[str, str]:
    """Variables that are nearly a setting's, each with the right one. Other PATCHTRAIL_ variables are further off."""
    names = [name.removeprefix("PATCHTRAIL_") for name in variables if name.startswith("PATCHTRAIL_")]
    return {
        f"PATCHTRAIL_{name}": f"PATCHTRAIL_{nearest.upper()}"
        for name in names
        for nearest in difflib.get_close_matches(name.lower(), _NAMES, n=1, cutoff=0.74)
        if name not in (nearest.upper(), "ALLOW_RULES")
    }


def model_in(variables: Mapping[str, str]) -> ModelChoice | None:
    name = variables.get("PATCHTRAIL_MODEL", "").strip()
    if not name:
        return None
    base_url = base_url_in(variables)
    if not _PLAIN_URL.fullmatch(base_url):
        raise BadInput(
            "OPENAI_BASE_URL must be a plain http(s) URL such as http://localhost:8000/v1, with no key in it."
        )
    if base_url == OPENAI and not key_in(variables):
        raise BadInput("No model key is set; set OPENAI_API_KEY, or point OPENAI_BASE_URL at a server that needs none.")
    named = {service: variables.get(f"PATCHTRAIL_MODEL_{service.upper()}") for service in MODEL_SERVICES}
    by_service = {service: model for service, model in named.items() if model}
    priced = {name: "PATCHTRAIL_PRICE"} | {
        model: f"PATCHTRAIL_PRICE_{service.upper()}" for service, model in by_service.items() if model != name
    }
    prices = {model: _price(variables[variable]) for model, variable in priced.items() if variables.get(variable)}
    return ModelChoice(base_url, name, by_service, prices, bool(key_in(variables)))


def base_url_in(variables: Mapping[str, str]) -> str:
    return (variables.get("OPENAI_BASE_URL", "").strip() or OPENAI).rstrip("/")


def key_in(variables: Mapping[str, str]) -> str | None:
    return read_variables(_ModelKey, variables).key or None


def _price(text: str) -> Price:
    try:
        return msgspec.convert(dict(zip(Price.__struct_fields__, map(float, text.split(",")), strict=False)), Price)
    except ValueError:
        raise BadInput("PATCHTRAIL_PRICE must be dollars per million input and output tokens, such as 3,15.") from None


def _cure(name: str, value: object) -> str:
    if name.lower() in ("model", "api_key", "base_url"):
        return "PATCHTRAIL_MODEL, OPENAI_BASE_URL and OPENAI_API_KEY choose the model"
    if isinstance(value, dict):
        return "put the settings at the top, under no table"
    return f"the nearest is `{difflib.get_close_matches(name.lower(), _NAMES, n=1, cutoff=0)[0]}`"


def _checked(values: Mapping[str, Any], source: str) -> dict[str, Any]:
    for name, value in values.items():
        if name not in _NAMES:
            raise BadInput(f"There is no setting `{name}` (in {source}); {_cure(name, value)}.")
        if isinstance(value, str) and "\xa0" in value:
            raise BadInput(f"`{name}` (in {source}) has a no-break space, as from a web page; type its spaces again.")
    try:
        settings = msgspec.convert(dict(values), Settings, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(f"A setting in {source} has a wrong value ({error}); correct it.") from None
    settings = settings.replace(allow=allowable(settings.allow))
    return {name: getattr(settings, name) for name in values}
