"""A file's syntax tree without its comments, docstrings and layout, to tell whether an edit changes code."""

import re
from collections.abc import Container, Iterator

from tree_sitter import Node

from patchtrail_code.languages import NODES, PATTERNS, language_of
from patchtrail_code.languages.file_roles import MAX_FILE_BYTES
from patchtrail_code.languages.language import Language
from patchtrail_code.languages.syntax import parse

#: A node's depth, its type and, for a leaf, its text.
Token = tuple[int, str, bytes]

_DIRECTIVE = re.compile(PATTERNS.directive.encode())


def is_same_code(path: str, old: bytes, new: bytes) -> bool:
    """False for any change to a file that cannot be parsed."""
    language = language_of(path, new)
    if old == new or language is None or max(len(old), len(new)) > MAX_FILE_BYTES:
        return old == new
    if language.code_in_comments and language.code_in_comments in new:
        return False
    return list(tokens(language, parse(language, old))) == list(tokens(language, parse(language, new)))


def differs_only_in_types(path: str, old: bytes, new: bytes) -> bool:
    language = language_of(path)
    before, after = (language.without_types(each) if language else None for each in (old, new))
    return before is not None and after is not None and is_same_code(path, before, after)


def tokens(language: Language, top: Node, without: Container[Node] = ()) -> Iterator[Token]:
    """The children of the nodes in `without` are left out."""
    stack = [(0, child) for child in reversed(top.children)]
    while stack:
        depth, node = stack.pop()
        if node.type.endswith("comment"):
            if _DIRECTIVE.match(node.text or b""):
                yield 0, node.type, node.text or b""
        elif node.type in ("return", "yield") and not node.child_count:
            # In JavaScript a line's end here ends the statement, which the grammar does not always show.
            is_cut_off = node.next_sibling and node.next_sibling.start_point[0] > node.end_point[0]
            yield depth, node.type, b"\n" if is_cut_off else b""
        elif not node.child_count or is_in_string(node):
            yield depth, node.type, node.text or b""
        elif not language.is_docstring(node):
            yield depth, node.type, b""
            if node not in without:
                stack += [(depth + 1, child) for child in reversed(node.children)]


def is_in_string(node: Node) -> bool:
    return node.type in NODES.string_parts
