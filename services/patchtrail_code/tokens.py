"""A file's syntax tree without its comments, docstrings and layout, to tell whether an edit changes code."""

import re
from collections.abc import Container, Iterator

from tree_sitter import Node

from patchtrail_code.file_roles import MAX_FILE_BYTES
from patchtrail_code.languages import language_of
from patchtrail_code.syntax import parse

#: A node's depth, its type and, for a leaf, its text.
Token = tuple[int, str, bytes]

_STRING_PARTS = ("string_content", "string_fragment", "multiline_string_fragment", "escape_sequence", "regex_pattern")
#: Comments that a compiler or a loader obeys.
_DIRECTIVE = re.compile(rb"#!|#.*\bcoding[:=]|//go:|// ?\+build |//export |/[/*]\W*(@jsx|<reference |webpack[A-Z])")


def is_same_code(path: str, old: bytes, new: bytes) -> bool:
    """False for any change to a file that cannot be parsed."""
    language = language_of(path, new)
    if old == new or language is None or max(len(old), len(new)) > MAX_FILE_BYTES:
        return old == new
    if path.endswith(".go") and b'import "C"' in new:
        return False  # Its C code stands in a comment.
    return list(tokens(parse(language, old))) == list(tokens(parse(language, new)))


def tokens(top: Node, without: Container[Node] = ()) -> Iterator[Token]:
    """The nodes in `without` are not looked into."""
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
        elif not _is_docstring(node):
            yield depth, node.type, b""
            if node not in without:
                stack += [(depth + 1, child) for child in reversed(node.children)]


def is_in_string(node: Node) -> bool:
    return node.type in _STRING_PARTS or node.type.endswith("string_literal_content")


def _is_docstring(node: Node) -> bool:
    """Only Python's strings have a `string_start`; JavaScript's lone strings are directives."""
    if node.type != "expression_statement" or node.child_count != 1:
        return False
    parts = {part.type for part in node.children[0].children}
    return "string_start" in parts and "interpolation" not in parts
