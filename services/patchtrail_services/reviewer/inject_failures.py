"""Makes changed code fail when it is run, to find out which tests run it."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from patchtrail_code.languages.language import Language
from patchtrail_code.languages.tokens import Token, tokens
from patchtrail_code.languages.tripwires import body_of, with_tripwires
from patchtrail_services.reviewer.source import Source

#: No language can load this.
UNLOADABLE = b"\n)]} tripwire {[(\n"


def with_injected_failures(old: Source, new: Source) -> bytes | None:
    """`new`, with a failure at the start of each function that is new or changed; None if there is no such function."""
    known = {code for _, code in _functions(old)}
    bodies = [body for body, code in _functions(new) if code not in known]
    if not (bodies and new.language):
        return None
    return with_tripwires(new.language, new.content, bodies)


def _functions(source: Source) -> Iterator[tuple[Node, tuple[Token, ...]]]:
    """Each function's body, and its code without that of the functions inside it."""
    functions = {body: node for node in source.nodes if (body := body_of(node))}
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
