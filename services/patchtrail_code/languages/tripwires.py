"""Makes functions fail when they are entered, to find out which tests run them."""

import re
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from patchtrail_code.languages import NODES
from patchtrail_code.languages.language import Language

_FUNCTION = re.compile("function|method|constructor|func_literal")


def body_of(node: Node) -> Node | None:
    """None unless the node is a function whose body is a block."""
    body = node.child_by_field_name("body") if _FUNCTION.search(node.type) else None
    return body if body and body.type in NODES.blocks else None


def bodies_on(node: Node, lines: range) -> Iterator[Node]:
    """The bodies of the functions that have any of these lines, which count from 1."""
    pending = [node]
    while pending:
        node = pending.pop()
        if node.start_point[0] + 1 < lines.stop and node.end_point[0] + 1 >= lines.start:
            pending += node.named_children
            if body := body_of(node):
                yield body


def with_tripwires(language: Language, content: bytes, bodies: Iterable[Node]) -> bytes:
    for body in sorted(bodies, key=lambda body: -body.start_byte):
        if not body.child_count or body.children[0].type != "{":
            content = with_failure_before(language, content, body)
        else:
            first = next((each for each in body.children if each.type in NODES.first_statements), None)
            place = first.end_byte if first else body.start_byte + 1
            content = content[:place] + language.failing_statement + content[place:]
    return content


def with_failure_before(language: Language, content: bytes, node: Node) -> bytes:
    """The failing statement gets a line of its own, if the node begins an indented one."""
    place = node.start_byte
    indent = content[content.rfind(b"\n", 0, place) + 1 : place]
    separator = b"\n" + indent if indent.isspace() else b"; "
    return content[:place] + language.failing_statement + separator + content[place:]
