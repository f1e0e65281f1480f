"""JavaScript's syntax: the queries and its imports. TypeScript shares most of both."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from patchtrail_code.languages.facts import Import
from patchtrail_code.languages.language import field_text, text

FUNCTION = "[(function_expression) (arrow_function) (generator_function)] @body"
#: Calls that are given a function and return one that stands for it.
_WRAPPERS = "(^|[.])(memo|forwardRef|observer|useCallback|debounce|throttle)$"
#: Such a variable is an import, and defines nothing.
_ONLY_REQUIRES = "^[^=]*= *require[(][^()]*[)][A-Za-z0-9_.]*$"
_REQUIRING = '(call_expression function: (identifier) @_f (#eq? @_f "require"))'
_LITERAL = "[(string) (template_string) (number) (unary_expression) (binary_expression) (regex) (object) (array)]"
_PROTOTYPE = '(member_expression object: (_) @name property: (_) @_p (#eq? @_p "prototype"))'

#: TypeScript's grammar has these nodes too.
SHARED_QUERY = f"""
(function_declaration name: (_) @name) @function
(generator_function_declaration name: (_) @name) @function
(method_definition name: (_) @name) @function
(class_declaration name: (_) @name) @class
(class name: (_) @name) @class
(variable_declarator name: (identifier) @name value: {FUNCTION}) @function
(pair key: (property_identifier) @name value: {FUNCTION}) @function
(pair key: (string . (string_fragment) @name .) value: {FUNCTION} (#match? @name "^[A-Za-z0-9_$]+$")) @function
(assignment_expression left: (member_expression object: (_) @owner property: (_) @name) right: {FUNCTION}) @function
(assignment_expression left: (identifier) @name right: {FUNCTION}) @function
(export_statement "default" @name value: {FUNCTION}) @function
(variable_declarator name: (identifier) @name
  value: (call_expression function: (_) @_w arguments: (arguments . {FUNCTION})) (#match? @_w "{_WRAPPERS}")) @function
(arguments (function_expression name: (_) @name) @function)
(variable_declarator name: (identifier) @name value: (class) @body) @class
(assignment_expression left: (member_expression object: (_) @owner property: (_) @name) right: (class) @body) @class
(export_statement "default" @name value: (class !name) @body) @class
(variable_declarator name: (identifier) @name value: (object)) @scope
(assignment_expression left: {_PROTOTYPE} right: (object)) @scope
(arguments . {_PROTOTYPE} . (object) @scope)
(program (_ (variable_declarator name: (identifier) @name) @constant) (#not-match? @constant "{_ONLY_REQUIRES}"))
(export_statement (_ (variable_declarator name: (identifier) @name) @constant))
(pair key: (property_identifier) @name value: {_LITERAL} (#match? @name "^[A-Z][A-Z0-9_]+$")) @constant
[(call_expression) (new_expression)] @call
(variable_declarator name: (identifier) @variable value: (_) @value)
(assignment_expression left: (member_expression object: (this)) @variable right: (_) @value)
[(import_statement) (export_statement)] @import
(variable_declarator value: [{_REQUIRING} (member_expression {_REQUIRING})]) @import
(expression_statement {_REQUIRING} @import)
(arrow_function body: {_REQUIRING} @import)
(call_expression function: (import)) @import
((comment) @import (#match? @import "import[(]|@import "))
(assignment_expression left: (member_expression) @_e (#match? @_e "^(module[.])?exports")) @import
"""

JSX_QUERY = """
(jsx_opening_element name: (_) @_n (#match? @_n "^[A-Z]")) @call
(jsx_self_closing_element name: (_) @_n (#match? @_n "^[A-Z]")) @call
"""

OWN_QUERY = f"""
(field_definition property: (_) @name value: {FUNCTION}) @function
(field_definition property: (_) @field value: (_) @value)
(formal_parameters (identifier) @variable)
"""

UNAWAITED = """
(expression_statement (call_expression) @dropped)
(if_statement condition: (parenthesized_expression (call_expression) @dropped))
(ternary_expression condition: (call_expression) @dropped)
(unary_expression operator: "!" argument: (call_expression) @dropped)
(binary_expression left: (call_expression) @dropped)
(variable_declarator name: (identifier) @variable value: (call_expression) @kept)
(return_statement (call_expression) @returned)
(arrow_function body: (call_expression) @returned)
"""

#: JSDoc's two ways to do what TypeScript does with `import type`.
_TYPE_IMPORT = re.compile(r"""(?:\bimport\(|@import [^"'@]{1,300} from )["']([^"'\n]{1,300})["']""")
_REQUIRE = re.compile(r"""require\(\s*["'`]([^"'`]*)["'`]\s*\)(?:\.(\w+))?""")


def imports(node: Node) -> Iterator[Import]:
    if node.type == "variable_declarator":
        yield from _required(node)
    elif node.type == "assignment_expression":
        yield from _assigned_to_exports(node)
    elif node.type == "comment":
        yield from (Import("", module) for module in dict.fromkeys(_TYPE_IMPORT.findall(text(node))))
    elif node.type == "call_expression":
        given = [each for each in node.named_children[-1].named_children if not each.is_extra]
        yield from (Import("", text(each)[1:-1]) for each in given[:1] if each.type == "string")
    else:
        module = field_text(node, "source")[1:-1]
        yield from list(_declared(node, module)) or ([Import("", module)] if module else [])


def _declared(node: Node, module: str) -> Iterator[Import]:
    for child in node.children:
        match child.type:
            case "import_clause" | "named_imports" | "export_clause":
                yield from _declared(child, module)
            case "import_specifier" | "export_specifier":
                yield Import(field_text(child, "alias") or field_text(child, "name"), module, field_text(child, "name"))
            case "namespace_import" | "namespace_export":
                yield Import(text(child.children[-1]), module)
            case "import_require_clause":
                yield Import(text(child.children[0]), field_text(child, "source")[1:-1])
            case "identifier" if module:
                yield Import(text(child), module, "default")
            case "*":
                yield Import("*", module)
            case "default":
                yield from _exported("default", node.named_children[-1])


def _exported(alias: str, value: Node) -> Iterator[Import]:
    if value.type == "identifier":
        yield Import(alias, "", text(value))
    elif name := field_text(value, "name"):
        yield Import(alias, "", name)
    elif required := _REQUIRE.fullmatch(text(value)):
        yield Import("*" if alias == "default" else alias, required[1], required[2] or "")


def _required(node: Node) -> Iterator[Import]:
    target, required = node.named_children[0], _REQUIRE.match(field_text(node, "value"))
    if required and target.type == "identifier":
        yield Import(text(target), required[1], required[2] or "")
    elif required:
        for item in target.named_children:
            yield Import(field_text(item, "value") or text(item), required[1], field_text(item, "key") or text(item))


def _assigned_to_exports(node: Node) -> Iterator[Import]:
    value = node.named_children[-1]
    yield from _exported(field_text(node, "left").partition("exports.")[2] or "default", value)
    for pair in value.named_children:
        if pair.type == "pair":
            yield from _exported(field_text(pair, "key"), pair.named_children[-1])


def bases(node: Node) -> Iterator[Node]:
    for child in node.named_children:
        if child.type in ("class_heritage", "extends_clause", "implements_clause", "extends_type_clause"):
            yield from bases(child)
            yield from (base for base in child.named_children if not base.type.endswith(("_clause", "_arguments")))
