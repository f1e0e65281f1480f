"""TypeScript, TSX and Flow, which differ from JavaScript in little but their grammar."""

import re
from dataclasses import replace

import tree_sitter_typescript

from patchtrail_code.languages.javascript import JAVASCRIPT
from patchtrail_code.languages.javascript.grammar import FUNCTION, JSX_QUERY, SHARED_QUERY

QUERY = f"""
(abstract_class_declaration name: (_) @name) @class
(interface_declaration name: (_) @name) @class
(enum_declaration name: (_) @name) @class
(type_alias_declaration name: (_) @name) @class
(interface_body (method_signature name: (_) @name) @function)
(abstract_method_signature name: (_) @name) @function
(public_field_definition name: (_) @name value: {FUNCTION}) @function
(public_field_definition name: (_) @field type: (_) @type)
(public_field_definition name: (_) @field value: (_) @value)
(property_signature name: (_) @field type: (_) @type)
(variable_declarator name: (identifier) @variable type: (_) @type)
(required_parameter pattern: (identifier) @variable type: (_)? @type)
(optional_parameter pattern: (identifier) @variable type: (_)? @type)
(required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @field type: (_) @type)
"""

_FLOW_MARK = re.compile(rb"(?m)^(\xef\xbb\xbf)?[ \t]*(//|/?\*).{0,80}@(no)?flow(?![\w/-])")

TYPESCRIPT = replace(
    JAVASCRIPT,
    name="typescript",
    extensions=(".ts", ".mts", ".cts"),
    grammar=tree_sitter_typescript.language_typescript,
    query=SHARED_QUERY + QUERY,
    checks_arity=True,
)

TSX = replace(
    TYPESCRIPT,
    name="tsx",
    extensions=(".tsx",),
    grammar=tree_sitter_typescript.language_tsx,
    query=TYPESCRIPT.query + JSX_QUERY,
)


def is_flow(content: bytes) -> bool:
    return bool(_FLOW_MARK.search(content[:4000]))


def _if_unbalanced(content: bytes, grammar_error: str | None) -> str | None:
    """The grammar lacks some of Flow, such as its casts, so an error counts only if a bracket is unmatched too."""
    is_balanced = all(content.count(opening) == content.count(closing) for opening, closing in (b"()", b"[]", b"{}"))
    return None if is_balanced else grammar_error


#: JavaScript with Flow's types.
FLOW = replace(TSX, name="flow", extensions=(), checks_arity=False, confirm_syntax_error=_if_unbalanced)
