"""Parsing, and what can be said of one file with no index."""

from functools import cache

import tree_sitter
from tree_sitter import Node

from patchtrail_code.languages import language_of
from patchtrail_code.languages.language import Language, text


@cache
def _grammar(language: Language) -> tree_sitter.Language:
    return tree_sitter.Language(language.grammar())


@cache
def _query(language: Language, source: str) -> tree_sitter.Query:
    return tree_sitter.Query(_grammar(language), source)


def parse(language: Language, content: bytes) -> Node:
    return tree_sitter.Parser(_grammar(language)).parse(content).root_node


def matches(language: Language, query: str, content: bytes) -> list[dict[str, list[Node]]]:
    cursor = tree_sitter.QueryCursor(_query(language, query))
    # A query's predicates raise on bytes that are not UTF-8.
    root = parse(language, content.decode(errors="replace").encode())
    return [captures for _, captures in cursor.matches(root)]


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def expression(language: Language, node: Node | None, depth: int = 12) -> str:
    """A node as a dotted chain; see `facts`."""
    if node is None or not depth:
        return "?"
    kind = node.type
    if kind.endswith("identifier") and not node.child_count:
        return text(node)
    called = "()" if kind in language.calls else ""
    if fields := language.members.get(kind):
        owner, member = node.child_by_field_name(fields[0]), text(node.child_by_field_name(fields[1]))
        return f"{expression(language, owner, depth - 1)}.{member}{called}" if owner else member + called
    if callee := language.calls.get(kind):
        return expression(language, node.child_by_field_name(callee), depth - 1) + called
    if kind in language.wrappers and node.named_child_count:
        return expression(language, node.named_child(0), depth - 1)
    return kind if kind in ("this", "self", "super", "crate") else "?"


def syntax_error(path: str, content: bytes) -> str | None:
    """The first place where a file does not parse; None if it does, or if its language is unknown."""
    language = language_of(path, content)
    return language.confirm_syntax_error(content, _grammar_error(parse(language, content))) if language else None


def _grammar_error(node: Node) -> str | None:
    if not node.has_error:
        return None
    while faulty := next((child for child in node.children if child.has_error or child.is_missing), None):
        node = faulty
    problem = f"missing {node.type}" if node.is_missing else f"cannot parse {text(node).strip()[:60]!r}"
    return f"line {line_of(node)}: {problem}"
