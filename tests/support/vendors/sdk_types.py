"""Checks JSON against the TypedDicts that OpenAI's and Anthropic's SDKs generate from their API descriptions."""

import functools
import types
from collections import abc
from typing import Annotated, Literal, Union, get_args, get_origin

from typing_extensions import NotRequired, Required, get_type_hints, is_typeddict  # noqa: UP035

_hints = functools.cache(functools.partial(get_type_hints, include_extras=True))


def mismatch(value, kind, extras=(), path="body"):
    """Where and how the value breaks its type, or None. Unknown fields break it, unless they are among `extras`."""
    origin, arguments = get_origin(kind), get_args(kind)
    if hasattr(kind, "__value__"):
        return mismatch(value, kind.__value__, extras, path)
    if origin in (Required, NotRequired, Annotated):
        return mismatch(value, arguments[0], extras, path)
    if origin in (Union, types.UnionType):
        found = []
        for option in arguments:
            if not (problem := mismatch(value, option, extras, path)):
                return None
            found.append(problem)
        return max(found, key=lambda problem: len(problem.split()[0]))
    if origin is Literal:
        return None if value in arguments else f"{path} cannot be {value!r}"
    if is_typeddict(kind):
        return _fields(value, kind, extras, path) if isinstance(value, dict) else f"{path} is not an object"
    if origin in (dict, abc.Mapping):
        return None if isinstance(value, dict) else f"{path} is not an object"
    if origin is not None:
        if not isinstance(value, list):
            return f"{path} is not a list"
        return _first(mismatch(item, arguments[0], extras, f"{path}[{index}]") for index, item in enumerate(value))
    return None if isinstance(value, int | float if kind is float else kind) else f"{path} is not {kind.__name__}"


def _fields(value, kind, extras, path):
    hints = _hints(kind)
    if missing := [name for name, hint in hints.items() if get_origin(hint) is Required and name not in value]:
        return f"{path} lacks {missing}"
    if unknown := value.keys() - hints.keys() - set(extras):
        return f"{path} has the unknown {sorted(unknown)}"
    return _first(mismatch(value[name], hints[name], extras, f"{path}.{name}") for name in value if name in hints)


def _first(problems):
    return next(filter(None, problems), None)
