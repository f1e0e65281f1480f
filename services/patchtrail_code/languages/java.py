import re
from collections.abc import Iterator

import tree_sitter_java
from tree_sitter import Node

from patchtrail_code.languages.facts import Import, bare, owner_of, qualify
from patchtrail_code.languages.language import Language, text
from patchtrail_code.languages.path_lookup import PathLookup

QUERY = """
[(method_declaration name: (_) @name) (constructor_declaration name: (_) @name)] @function
[(class_declaration name: (_) @name) (interface_declaration name: (_) @name)] @class
[(enum_declaration name: (_) @name) (record_declaration name: (_) @name)] @class
[(method_invocation) (object_creation_expression)] @call
(formal_parameter type: (_) @type name: (_) @variable)
(enhanced_for_statement type: (_) @type name: (_) @variable)
(field_declaration type: (_) @type declarator: (variable_declarator name: (_) @field))
(local_variable_declaration type: (_) @type (variable_declarator name: (_) @variable) (#not-eq? @type "var"))
(local_variable_declaration (variable_declarator name: (_) @variable value: (_) @value))
[(import_declaration) (program)] @import
"""

UNAWAITED = """
(expression_statement (method_invocation) @dropped)
(variable_declarator name: (_) @variable value: (method_invocation) @kept)
"""


def imports(node: Node) -> Iterator[Import]:
    if node.type == "program":
        packages = [text(child.named_children[-1]) for child in node.children if child.type == "package_declaration"]
        yield Import("*", packages[0] if packages else ".")
        return
    name, kinds = text(node.named_children[0]), {child.type for child in node.children}
    if "asterisk" in kinds:
        yield Import("*", name, bare(name) if "static" in kinds else "")
    elif "static" in kinds:
        yield Import(bare(name), owner_of(name), qualify(bare(owner_of(name)), bare(name)))
    else:
        yield Import(bare(name), name, bare(name))


def resolve(module: str, importer: str, layout: PathLookup) -> list[str]:
    name = module.replace(".", "/")
    folders = [importer.rpartition("/")[0]] if module == "." else layout.folders_ending(name)
    package = [path for folder in folders for path in layout.inside(folder) if path.endswith(".java")]
    return package or layout.ending(f"{name.strip('/')}.java", importer)[:1]


def bases(node: Node) -> Iterator[Node]:
    for child in node.named_children:
        if child.type == "superclass":
            yield from child.named_children
        elif child.type in ("super_interfaces", "extends_interfaces"):
            yield from child.named_children[0].named_children


JAVA = Language(
    name="java",
    extensions=(".java",),
    grammar=tree_sitter_java.language,
    query=QUERY,
    unawaited=UNAWAITED,
    imports=imports,
    resolve=resolve,
    bases=bases,
    runnable_test=re.compile(r"^(?!(.*/)?src/main/)(.*/)?(Test[A-Z]\w*|\w*(Tests?|TestCase|[a-z]IT))\.java$"),
    members={"field_access": ("object", "field"), "method_invocation": ("object", "name")},
    calls={"method_invocation": None, "object_creation_expression": "type"},
    tripwire=b'if (Math.abs(1) > 0) throw new Error("tripwire");',
    wrappers=frozenset({"parenthesized_expression", "generic_type", "cast_expression"}),
    returns_field="type",
    implicit_receiver=True,
    imports_packages=True,
)
