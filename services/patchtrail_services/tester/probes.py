"""Probes in the Python functions that a patch changes, which show whether a test enters them on the base."""

import ast
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from patchtrail_code.languages.python.ast_parser import parse_python
from patchtrail_contracts.base import digest
from patchtrail_testing.execute import MARKS

# It leaves its file once, so that a function in a tight loop stays fast.
# It names no `globals`, which the function may use for something else.
_STATEMENT = (
    "{flag!r} in (lambda: 0).__globals__"
    " or (lambda: 0).__globals__.setdefault({flag!r}, __import__('io').FileIO({file!r}, 'w').close())"
)


class Probe(NamedTuple):
    path: str
    #: Where the function's first statement begins.
    line: int
    indentation: int

    @property
    def mark(self) -> str:
        return digest(f"{self.path}:{self.line}".encode())[:12]


def probes_in(path: str, source: bytes, ranges: Sequence[tuple[int, int]]) -> list[Probe]:
    """One for each function that holds a changed line of its own, and has room for a statement."""
    try:
        nodes = ast.walk(parse_python(source)) if path.endswith(".py") else ()
    except (SyntaxError, ValueError):
        return []
    functions = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    # The walk meets a function before those inside it.
    holders = {line: each for each in functions for line in range(each.lineno, (each.end_lineno or 0) + 1)}
    changed = {holders[line] for first, last in ranges for line in range(first, last + 1) if line in holders}
    lines, probes = source.splitlines(), []
    for function in changed:
        for first in function.body[ast.get_docstring(function) is not None :][:1]:
            line = min(each.lineno for each in (first, *getattr(first, "decorator_list", ())))
            if lines[line - 1][: first.col_offset].isspace():
                probes.append(Probe(path, line, first.col_offset))
    return sorted(probes)


def with_probes(source: bytes, probes: Iterable[Probe]) -> bytes:
    lines = source.splitlines(keepends=True)
    for probe in sorted(probes, reverse=True):
        statement = _STATEMENT.format(flag=f"__probe_{probe.mark}__", file=MARKS + probe.mark)
        lines.insert(probe.line - 1, lines[probe.line - 1][: probe.indentation] + statement.encode() + b"\n")
    return b"".join(lines)
