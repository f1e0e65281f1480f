"""One version of a file, in the forms that rules search."""

import re
from collections.abc import Iterator
from functools import cached_property

from tree_sitter import Node

from patchtrail_code import outline, signatures
from patchtrail_code.languages import language_of
from patchtrail_code.languages.file_roles import MAX_FILE_BYTES
from patchtrail_code.languages.syntax import parse
from patchtrail_code.languages.tokens import is_in_string
from patchtrail_contracts.search_results import Symbol

#: Patterns see no more of a line than this, which bounds their time on any input.
LONGEST_LINE = 1000
_OVERLONG = re.compile(rf"(?m)^(.{{{LONGEST_LINE}}}).+")


def walk(node: Node) -> Iterator[Node]:
    """A node and all named nodes under it, in the order of the text."""
    stack = [node]
    while stack:
        yield (node := stack.pop())
        stack.extend(reversed(node.named_children))


class Source:
    """A file that does not exist is empty. Every form keeps the line numbers."""

    def __init__(self, path: str, content: bytes = b"") -> None:
        self.path = path
        self.content = content
        self.language = language_of(path, content) if len(content) <= MAX_FILE_BYTES else None

    @cached_property
    def text(self) -> str:
        return self.content.decode(errors="replace")

    @cached_property
    def nodes(self) -> list[Node]:
        return list(walk(parse(self.language, self.content))) if self.language else []

    @cached_property
    def symbols(self) -> list[Symbol]:
        return outline(self.path, self.content) if self.language else []

    @cached_property
    def signatures(self) -> dict[str, str]:
        return signatures(self.path, self.content)

    @cached_property
    def code(self) -> str:
        """The text without its comments and docstrings."""
        return self._without([node for node in self.nodes if _is_comment(node)])

    @cached_property
    def skeleton(self) -> str:
        """The text without its comments, its docstrings and the contents of its strings."""
        return self._without([node for node in self.nodes if _is_comment(node) or is_in_string(node)])

    def definition_at(self, line: int) -> str:
        """The innermost definition that holds a line."""
        return next((symbol.name for symbol in reversed(self.symbols) if symbol.start <= line <= symbol.end), "")

    def _without(self, nodes: list[Node]) -> str:
        kept, end = [], 0
        for node in nodes:
            if node.start_byte >= end:
                lines = self.content.count(b"\n", node.start_byte, node.end_byte)
                kept += [self.content[end : node.start_byte], b"\n" * lines]
                end = node.end_byte
        return _OVERLONG.sub(r"\1", b"".join([*kept, self.content[end:]]).decode(errors="replace"))


def normalized(text: str) -> str:
    """Removes what a formatter may change: white space, trailing commas and the kind of quotes."""
    return re.sub(r",(?=[)\]}])|;$", "", "".join(text.split())).replace("'", '"')


def _is_comment(node: Node) -> bool:
    if node.type == "expression_statement" and node.named_child_count == 1:
        return node.named_children[0].type == "string"
    return node.type.endswith("comment")
