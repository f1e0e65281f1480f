"""Python's syntax: the queries, its imports and its docstrings."""

import posixpath
from collections.abc import Iterator

from tree_sitter import Node

from patchtrail_code.languages.facts import Import
from patchtrail_code.languages.language import field_text, text
from patchtrail_code.languages.path_lookup import PathLookup
from patchtrail_code.languages.python.ast_parser import parse_python

QUERY = """
(function_definition name: (_) @name) @function
(class_definition name: (_) @name) @class
(module (expression_statement (assignment left: (identifier) @name) @constant))
(call) @call
(assignment left: [(identifier) (attribute)] @variable type: (_) @type)
(assignment left: [(identifier) (attribute)] @variable !type right: (_) @value)
(as_pattern (call) @value alias: (as_pattern_target (identifier) @variable))
(typed_parameter (identifier) @variable type: (_) @type)
(typed_default_parameter name: (_) @variable type: (_) @type)
(parameters (identifier) @variable)
(default_parameter name: (_) @variable)
[(import_statement) (import_from_statement)] @import
"""

UNAWAITED = """
(expression_statement (call) @dropped)
(if_statement condition: (call) @dropped)
(not_operator (call) @dropped)
(boolean_operator (call) @dropped)
(comparison_operator (call) @dropped)
(assignment left: (identifier) @variable right: (call) @kept)
(return_statement (call) @returned)
"""


def imports(node: Node) -> Iterator[Import]:
    module = field_text(node, "module_name")
    if node.named_children[-1].type == "wildcard_import":
        yield Import("*", module)
    for item in node.children_by_field_name("name"):
        name, alias = field_text(item, "name") or text(item), field_text(item, "alias")
        if module:
            yield Import(alias or name, module, name)
        elif alias:
            yield Import(alias, name)
        else:
            yield from (Import(dotted, dotted) for dotted in dict.fromkeys((name.partition(".")[0], name)))


def resolve(module: str, importer: str, lookup: PathLookup) -> list[str]:
    name = module.lstrip(".").replace(".", "/")
    if level := len(module) - len(module.lstrip(".")):
        base = posixpath.join(posixpath.dirname(importer) or ".", *[".."] * (level - 1), name)
        return lookup.first(f"{base}/__init__.py", f"{base}.py")
    for suffix in (f"{name}/__init__.py", f"{name}.py"):
        for path in lookup.ending(suffix, importer):
            # `import json` does not mean some package's own json.py.
            if f"{path.removesuffix(suffix)}__init__.py" not in lookup.paths or path == suffix:
                return [path]
    return []


def bases(node: Node) -> list[Node]:
    listed = node.child_by_field_name("superclasses")
    return [base for base in listed.named_children if base.type != "keyword_argument"] if listed else []


def confirm_syntax_error(content: bytes, grammar_error: str | None) -> str | None:
    """The grammar overlooks bad indentation, and this interpreter may be older than the project's."""
    try:
        parse_python(content)
    except SyntaxError as error:
        is_sure = grammar_error or isinstance(error, IndentationError)
        return f"line {error.lineno}: {error.msg}" if is_sure and error.lineno else grammar_error
    except (ValueError, RecursionError, MemoryError):
        return grammar_error
    return None


def is_docstring(node: Node) -> bool:
    if node.type != "expression_statement" or node.child_count != 1:
        return False
    parts = {part.type for part in node.children[0].children}
    return "string_start" in parts and "interpolation" not in parts
