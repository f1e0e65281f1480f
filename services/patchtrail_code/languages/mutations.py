"""Small deliberate faults in chosen lines, to find out whether any test notices them."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from tree_sitter import Node

from patchtrail_code.languages import NODES, language_of
from patchtrail_code.languages.language import Language, text
from patchtrail_code.languages.syntax import line_of, parse
from patchtrail_code.languages.tripwires import body_of, with_failure_before

_OPERATION = re.compile("binary|comparison|boolean_operator")
_OPERATOR_PAIRS = (
    *(("<", "<="), (">", ">="), ("==", "!="), ("===", "!=="), ("is", "is not"), ("in", "not in")),
    *(("and", "or"), ("&&", "||"), ("+", "-"), ("*", "/")),
)
_OPERATORS = {old: new for pair in _OPERATOR_PAIRS for old, new in (pair, pair[::-1])}
_BOOLEANS = {"true": "false", "false": "true", "True": "False", "False": "True"}
_NUMBER = re.compile("int|number")
_DIGITS = re.compile("[0-9]{1,9}")


class Mutant(NamedTuple):
    """A file with `old` replaced by `new` on one line. A tripwire replaces nothing, so its `old` is empty."""

    path: str
    line: int
    old: str
    new: str
    content: bytes


def mutants(path: str, content: bytes, lines: Collection[int]) -> Iterator[Mutant]:
    """Each has one operator, boolean or whole number changed. They come in the file's order; lines count from 1."""
    language = language_of(path, content)
    for node in _nodes_on(language, content, lines) if language else ():
        if line_of(node) in lines and (new := _replacement(node)):
            changed = content[: node.start_byte] + new.encode() + content[node.end_byte :]
            yield Mutant(path, line_of(node), text(node), new, changed)


def tripwires(path: str, content: bytes, lines: Collection[int]) -> Iterator[Mutant]:
    """For each block of a function that has these lines, a failure just before the last statement among them."""
    language = language_of(path, content)
    if not language:
        return
    last: dict[Node, Node] = {}
    for node in _nodes_on(language, content, lines):
        if node.parent and _is_statement(language, node) and line_of(node) in lines:
            last[node.parent] = node
    for statement in sorted(last.values(), key=line_of):
        changed = with_failure_before(language, content, statement)
        yield Mutant(path, line_of(statement), "", language.failing_statement.decode(), changed)


def _nodes_on(language: Language, content: bytes, lines: Collection[int]) -> Iterator[Node]:
    pending = [parse(language, content)]
    while pending:
        node = pending.pop()
        if any(line in lines for line in range(line_of(node), node.end_point[0] + 2)):
            yield node
            pending += reversed(node.children)


def _replacement(node: Node) -> str | None:
    if not node.is_named and node.parent and _OPERATION.search(node.parent.type):
        # Only Python has an opposite of `in`, and there it is a comparison.
        return _OPERATORS.get(node.type) if node.type != "in" or "comparison" in node.parent.type else None
    if node.type in ("true", "false"):
        return _BOOLEANS.get(text(node))
    is_number = node.is_named and _NUMBER.search(node.type) and _DIGITS.fullmatch(text(node))
    return str(int(text(node)) + 1) if is_number else None


def _is_statement(language: Language, node: Node) -> bool:
    """Only inside a function, since other statements run whenever their file is loaded."""
    holders = (*NODES.blocks, "statement_list")
    if not (node.is_named and node.parent and node.parent.type in holders) or node.type in holders:
        return False
    if "comment" in node.type or node.type in NODES.first_statements or language.is_docstring(node):
        return False
    around: Node | None = node.parent
    while around and not body_of(around):
        around = around.parent
    return around is not None
