"""Makes changed code fail when it is run, to find out which tests run it."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from patchtrail_code.languages import NODES
from patchtrail_code.languages.language import Language
from patchtrail_code.languages.tokens import Token, tokens
from patchtrail_services.reviewer.source import Source

#: No language can load this.
UNLOADABLE = b"\n)]} tripwire {[(\n"
_FUNCTION = re.compile("function|method|constructor|func_literal")


def with_injected_failures(old: Source, new: Source) -> bytes | None:
    """`new`, with a failure at the start of each function that is new or changed; None if there is no such function."""
    known = {code for _, code in _functions(old)}
    bodies = [body for body, code in _functions(new) if code not in known]
    if not (bodies and new.language):
        return None
    content, failure = new.content, new.language.failing_statement
    for body in sorted(bodies, key=lambda body: -body.start_byte):
        if not body.child_count or body.children[0].type != "{":
            place = body.start_byte
            indent = content[content.rfind(b"\n", 0, place) + 1 : place]
            statement = failure + (b"\n" + indent if indent.isspace() else b"; ")
        else:
            first = next((each for each in body.children if each.type in NODES.first_statements), None)
            place, statement = first.end_byte if first else body.start_byte + 1, failure
        content = content[:place] + statement + content[place:]
    return content


def _functions(source: Source) -> Iterator[tuple[Node, tuple[Token, ...]]]:
    """Each function's body, and its code without that of the functions inside it."""
    functions = {
        body: node
        for node in source.nodes
        if _FUNCTION.search(node.type) and (body := node.child_by_field_name("body")) and body.type in NODES.blocks
    }
    others = set(functions)
    for body, function in functions.items():
        if source.language and not _is_inline_test(source.language, function):
            others.remove(body)
            yield body, tuple(tokens(source.language, function, without=others))
            others.add(body)


def _is_inline_test(language: Language, function: Node) -> bool:
    before = function.prev_named_sibling
    while language.inline_test and before and before.type in language.nodes.attributes:
        if re.search(rb"\btest\b", before.text or b""):
            return True
        before = before.prev_named_sibling
    return False
