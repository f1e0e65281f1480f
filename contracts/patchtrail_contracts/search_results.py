"""What search and understanding say about a repository's code."""

from typing import Literal

from patchtrail_contracts.base import Artifact, Value

Certainty = Literal["certain", "likely", "possible"]


class Symbol(Value):
    """A definition. `name` is qualified, as in `Class.method`; lines count from 1 and include `end`."""

    path: str
    name: str
    start: int
    end: int
    kind: str = "function"


class RankedFile(Value):
    path: str
    score: float
    evidence: tuple[str, ...]


class Findings(Artifact):
    """Where an issue probably lies, best first."""

    files: tuple[RankedFile, ...]
    symbols: tuple[Symbol, ...]
    tests: tuple[str, ...]
    uncertain: tuple[str, ...] = ()


class Call(Value):
    """An edge of the call graph; `line` is in the caller's file."""

    caller: Symbol
    callee: Symbol
    line: int
    certainty: Certainty


class Understanding(Artifact):
    """How the code that search found hangs together."""

    key_functions: tuple[Symbol, ...]
    call_chains: tuple[tuple[Call, ...], ...]
    edit_points: tuple[Symbol, ...]
    affected_callers: tuple[Call, ...]
    affected_tests: tuple[str, ...]
    not_awaited: tuple[Call, ...]
    signatures: tuple[str, ...] = ()
    #: The definitions that the analysis names.
    named: tuple[Symbol, ...] = ()
