"""Reads settings: flags, then the environment, then the repository's `patchtrail.toml`."""

import difflib
import tomllib
from collections.abc import Mapping
from typing import Any

import msgspec

from patchtrail_contracts.branch_names import require_valid
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.rule_names import allowable
from patchtrail_contracts.settings import Settings
from patchtrail_contracts.variables import read_set_variables

FILE = "patchtrail.toml"
_NAMES = Settings.__struct_fields__
#: These belong to the code that they run on.
COMMANDS = ("test", "setup", "build", "format", "lint")
#: Settings of an earlier release that no longer have an effect.
_RETIRED = ("selection_budget_s",)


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
        if name not in (nearest.upper(), "ALLOW_RULES", "DAILY_BUDGET_USD")
    }


def _cure(name: str, value: object) -> str:
    if name.lower() in ("model", "api_key", "base_url"):
        return "PATCHTRAIL_MODEL and its provider's variables choose the model"
    if isinstance(value, dict):
        return "put the settings at the top, under no table"
    return f"the nearest is `{difflib.get_close_matches(name.lower(), _NAMES, n=1, cutoff=0)[0]}`"


def _checked(values: Mapping[str, Any], source: str) -> dict[str, Any]:
    values = {name: value for name, value in values.items() if name not in _RETIRED}
    for name, value in values.items():
        if name not in _NAMES:
            raise BadInput(f"There is no setting `{name}` (in {source}); {_cure(name, value)}.")
        if isinstance(value, str) and "\xa0" in value:
            raise BadInput(f"`{name}` (in {source}) has a no-break space, as from a web page; type its spaces again.")
    try:
        settings = msgspec.convert(dict(values), Settings, strict=False)
    except msgspec.ValidationError as error:
        raise BadInput(f"A setting in {source} has a wrong value ({error}); correct it.") from None
    require_valid(settings.branch_name)
    settings = settings.replace(allow=allowable(settings.allow))
    return {name: getattr(settings, name) for name in values}
