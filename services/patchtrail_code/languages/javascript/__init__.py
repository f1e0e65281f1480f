"""JavaScript."""

import re

import tree_sitter_javascript

from patchtrail_code.languages.facts import bare
from patchtrail_code.languages.javascript.built_files import originals
from patchtrail_code.languages.javascript.conventions import FILES, MANIFESTS, MESSAGES, NODES, PATTERNS
from patchtrail_code.languages.javascript.grammar import JSX_QUERY, OWN_QUERY, SHARED_QUERY, UNAWAITED, bases, imports
from patchtrail_code.languages.javascript.modules import resolve
from patchtrail_code.languages.language import Declaration, Language


def is_public(declaration: Declaration) -> bool:
    top = re.escape(declaration.name.partition(".")[0])
    is_exported = re.search(rf"\bexport\b[^(=;]*\b{top}\b|\bexports\b[^;(]*\b{top}\b", declaration.file)
    is_private = "private " in declaration.modifiers or bare(declaration.name).startswith(("_", "#"))
    return bool(is_exported) and not is_private


JAVASCRIPT = Language(
    name="javascript",
    extensions=(".js", ".jsx", ".mjs", ".cjs"),
    grammar=tree_sitter_javascript.language,
    query=SHARED_QUERY + JSX_QUERY + OWN_QUERY,
    unawaited=UNAWAITED,
    imports=imports,
    resolve=resolve,
    bases=bases,
    runnable_test=re.compile(
        r"([._-](test|spec)|(^|/)test(-[^/]*)?|(^|/)(test|spec)/.*Spec|(^|/)(__tests__|test)/(?!helper|setup|util)[^/]*)"
        r"(?<!\.d)\.\w+$"
    ),
    members={"member_expression": ("object", "property")},
    calls={
        "call_expression": "function",
        "new_expression": "constructor",
        "jsx_opening_element": "name",
        "jsx_self_closing_element": "name",
    },
    failing_statement=b'if (Math.abs(1) > 0) throw new Error("tripwire");',
    wrappers=frozenset({"await_expression", "parenthesized_expression", "non_null_expression"}),
    constructor="constructor",
    is_public=is_public,
    originals=originals,
    checks_arity=False,
    manifests=MANIFESTS,
    files=FILES,
    nodes=NODES,
    patterns=PATTERNS,
    messages=MESSAGES,
)
