"""Go."""

import posixpath
import re
from collections.abc import Iterator

import tree_sitter_go
from tree_sitter import Node

from patchtrail_code.languages.conventions import Files, Manifest, Messages, NodeTypes, Patterns
from patchtrail_code.languages.facts import Import, bare
from patchtrail_code.languages.language import Declaration, Language, field_text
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


def resolve(module: str, importer: str, lookup: PathLookup) -> list[str]:
    folders = [posixpath.dirname(importer)] if module == "." else []
    for manifest in lookup.named("go.mod"):
        declared = re.search(r"^module\s+(\S+)", lookup.read(manifest).decode(errors="replace"), re.MULTILINE)
        if declared and f"{module}/".startswith(f"{declared[1]}/"):
            folders.append((posixpath.dirname(manifest) + module.removeprefix(declared[1])).strip("/"))
    return [path for folder in folders for path in lookup.inside(folder) if path.endswith(".go")]


def embedded(node: Node) -> Iterator[Node]:
    for fields in node.named_children[-1].named_children:
        for declaration in fields.named_children:
            if not declaration.child_by_field_name("name") and (kind := declaration.child_by_field_name("type")):
                yield kind


def is_public(declaration: Declaration) -> bool:
    return bare(declaration.name)[0].isupper() and "internal/" not in declaration.path


MANIFESTS = (Manifest(r"go\.mod", dependency=r"(?m)^(?:require |replace |\t)(\S+\.\S+ .*)"),)

FILES = Files(generated=("go.sum", ".pb.go"))

NODES = NodeTypes(
    functions=("function_declaration", "method_declaration"),
    anonymous_functions=("func_literal",),
    literals=("string_literal", "int_literal", "float_literal"),
    blocks=("block",),
    calls=("call_expression",),
    imports=("import_",),
    spreads=("variadic_argument",),
    tables=("literal_value",),
    keyed_entries=("keyed_element", "expression_case"),
    branches=("if_statement",),
    guards=("if_statement",),
    exits=("return_statement", "continue_statement"),
    string_parts=("interpreted_string_literal_content", "raw_string_literal_content", "escape_sequence"),
)

PATTERNS = Patterns(
    line_comment="//",
    block_comment=r"/\*.*?\*/",
    directive=r"//go:|// ?\+build |//export ",
    build_constraint=r"^//\s*(go:build|\+build) .*",
    assertion=r"require\.[A-Z]|[tb]\.(Error|Fatal|Fail)",
    unconditional_failure=r"[tb]\.",
    table_holder=r"\[\]struct",
    skip=r"\b[tb]\.Skip(f|Now)?\(",
    affects_other_tests=r"\bTestMain\b",
    table_driven=r"\bt\.Run\(",
    disables_certificate_checks=r"InsecureSkipVerify\s*:\s*true",
    shell_program=r'Command\(\s*"(/bin/)?(ba)?sh"',
    network=r"\b(http\.(Get|Post)|net\.Dial)\(",
    deletes_folder=r"\bRemoveAll\(",
    unsafe_memory=r"\bunsafe\.Pointer",
    detects_tests=r'\btesting\.Testing\(\)|Lookup\("test\.|os\.Args.*\.test"',
    inspects_caller=r"\bruntime\.Callers?\(",
    test_report="--- PASS:",
    exits_with_success=r"\bos\.Exit\(\s*0\s*\)",
)

MESSAGES = Messages(
    faults=(
        ("mistake", r"_test\.go:\d+:\d+: (?:syntax error|expected |missing |.*(?:declared|imported) and not used)"),
        ("name", r"_test\.go:\d+:\d+: (?:undefined: (?:\w+\.)?|.*no field or method |unknown field )(?P<name>\w+)"),
    ),
    compile_error=r"_test\.go:\d+:\d+: ",
)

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
    failing_statement=b'if true { panic("tripwire") };',
    wrappers=frozenset({"unary_expression", "parenthesized_expression", "generic_type"}),
    returns_field="result",
    open_types=True,
    imports_packages=True,
    is_public=is_public,
    test_prefix="Test",
    tests_are_definitions=True,
    code_in_comments=b'import "C"',
    manifests=MANIFESTS,
    files=FILES,
    nodes=NODES,
    patterns=PATTERNS,
    messages=MESSAGES,
)
