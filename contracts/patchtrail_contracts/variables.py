"""Reads environment variables into a typed struct. msgspec converts and checks the values.

Each field is read from the variable of its name: `drain_seconds` from PATCHTRAIL_DRAIN_SECONDS. Spaces around a value
are dropped, and an empty variable counts as unset.
"""

from collections.abc import Mapping
from typing import Annotated, Any, NamedTuple, TypeVar, get_args, get_origin

import msgspec

from patchtrail_contracts.errors import BadInput

S = TypeVar("S", bound=msgspec.Struct)

PREFIX = "PATCHTRAIL_"
#: A key or a token goes into an HTTP header, so it must be printable ASCII.
HEADER_SAFE = msgspec.Meta(pattern=r"^[ -~]*$")


class Variable(NamedTuple):
    """Put this in a field's `Annotated` type to say more about its variable."""

    #: What an error tells the user to set it to. Without this, the error gives msgspec's reason.
    expected: str = ""
    #: The whole name, if it is not the prefix plus the field's name.
    name: str = ""
    #: An error never quotes the value of a secret.
    secret: bool = False
    #: What separates the items of a tuple.
    separator: str = ","


def read_variables(kind: type[S], variables: Mapping[str, str], prefix: str = PREFIX) -> S:
    """Raises BadInput, which names the variable, if a value is wrong or a field with no default is unset."""
    return kind(**read_set_variables(kind, variables, prefix))


def read_set_variables(kind: type[S], variables: Mapping[str, str], prefix: str = PREFIX) -> dict[str, Any]:
    """Only the fields whose variables are set, for a caller that lays them over other values."""
    values = {}
    for field in msgspec.structs.fields(kind):
        bare, *notes = get_args(field.type) if get_origin(field.type) is Annotated else (field.type,)
        variable = next((note for note in notes if isinstance(note, Variable)), Variable())
        name = variable.name or prefix + field.name.upper()
        if text := variables.get(name, "").strip():
            items = [item for part in text.split(variable.separator) if (item := part.strip())]
            try:
                values[field.name] = msgspec.convert(
                    items if get_origin(bare) is tuple else text, field.type, strict=False
                )
            except msgspec.ValidationError as error:
                raise _wrong_value(name, text, variable, error) from None
        elif field.required:
            raise not_set(name, variable.expected or "a value")
    return values


def not_set(name: str, expected: str) -> BadInput:
    return BadInput(f"{name} is not set; set it to {expected}.")


def _wrong_value(name: str, text: str, variable: Variable, error: msgspec.ValidationError) -> BadInput:
    problem = f"{name} has a wrong value" if variable.secret else f"{name} cannot be {text!r}"
    if variable.expected or variable.secret:
        return BadInput(f"{problem}; set it to {variable.expected or 'another'}.")
    return BadInput(f"{problem} ({error}); correct it or unset it.")
