import posixpath
import re
from collections.abc import Iterator

import tree_sitter_go
from tree_sitter import Node

from patchtrail_code.languages.facts import Import
from patchtrail_code.languages.language import Language, field_text
from patchtrail_code.languages.path_lookup import PathLookup

QUERY = """
(function_declaration name: (_) @name) @function
(method_declaration receiver: (parameter_list (parameter_declaration type: (_) @owner)) name: (_) @name) @function
(method_elem name: (_) @name) @function
(type_spec name: (_) @name) @class
(source_file (_ [(const_spec name: (identifier) @name) (var_spec name: (identifier) @name)] @constant))
(call_expression) @call
(parameter_declaration name: (identifier) @variable type: (_) @type)
(field_declaration name: (field_identifier) @field type: (_) @type)
(var_spec name: (identifier) @variable type: (_) @type)
(var_spec . name: (identifier) @variable value: (expression_list . (_) @value))
(short_var_declaration left: (expression_list . (identifier) @variable) right: (expression_list . (_) @value))
[(import_spec) (package_clause)] @import
"""


def imports(node: Node) -> Iterator[Import]:
    if node.type == "package_clause":
        yield Import("*", ".")
        return
    module = field_text(node, "path")[1:-1]
    alias = field_text(node, "name") or posixpath.basename(re.sub(r"/v\d+$", "", module))
    yield Import("*" if alias == "." else alias, module)


def resolve(module: str, importer: str, layout: PathLookup) -> list[str]:
    folders = [posixpath.dirname(importer)] if module == "." else []
    for manifest in layout.named("go.mod"):
        declared = re.search(r"^module\s+(\S+)", layout.read(manifest).decode(errors="replace"), re.MULTILINE)
        if declared and f"{module}/".startswith(f"{declared[1]}/"):
            folders.append((posixpath.dirname(manifest) + module.removeprefix(declared[1])).strip("/"))
    return [path for folder in folders for path in layout.inside(folder) if path.endswith(".go")]


def embedded(node: Node) -> Iterator[Node]:
    for fields in node.named_children[-1].named_children:
        for declaration in fields.named_children:
            if not declaration.child_by_field_name("name") and (kind := declaration.child_by_field_name("type")):
                yield kind


GO = Language(
    name="go",
    extensions=(".go",),
    grammar=tree_sitter_go.language,
    query=QUERY,
    imports=imports,
    resolve=resolve,
    bases=embedded,
    runnable_test=re.compile(r"_test\.go$"),
    members={"selector_expression": ("operand", "field"), "qualified_type": ("package", "name")},
    calls={"call_expression": "function", "composite_literal": "type"},
    tripwire=b'if true { panic("tripwire") };',
    wrappers=frozenset({"unary_expression", "parenthesized_expression", "generic_type"}),
    returns_field="result",
    open_types=True,
    imports_packages=True,
)
