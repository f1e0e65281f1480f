"""Java."""

import re
from collections.abc import Iterator

import tree_sitter_java
from tree_sitter import Node

from patchtrail_code.languages.conventions import (
    COMPARES_ROUGHLY,
    Files,
    Manifest,
    Messages,
    NodeTypes,
    Patterns,
    TestIds,
)
from patchtrail_code.languages.facts import Import, bare, owner_of, qualify
from patchtrail_code.languages.language import Declaration, Language, text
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


def resolve(module: str, importer: str, lookup: PathLookup) -> list[str]:
    name = module.replace(".", "/")
    folders = [importer.rpartition("/")[0]] if module == "." else lookup.folders_ending(name)
    package = [path for folder in folders for path in lookup.inside(folder) if path.endswith(".java")]
    return package or lookup.ending(f"{name.strip('/')}.java", importer)[:1]


def bases(node: Node) -> Iterator[Node]:
    for child in node.named_children:
        if child.type == "superclass":
            yield from child.named_children
        elif child.type in ("super_interfaces", "extends_interfaces"):
            yield from child.named_children[0].named_children


def is_public(declaration: Declaration) -> bool:
    return "public " in declaration.modifiers or "protected " in declaration.modifiers


def _test_settings(text: str) -> object:
    return re.findall(r"(?s)maven-surefire-plugin.*?</plugin>|<(?:skipTests|maven\.test|test)[\w.]*>[^<]*", text)


_GRADLE_DEPENDENCY = r"""["']([\w.-]+:[\w.-]+):[^"']+["']"""

MANIFESTS = (
    Manifest(r"pom\.xml", dependency=r"(?s)<dependency>.*?<artifactId>([^<]+)", test_settings=_test_settings),
    Manifest(r"build\.gradle", dependency=_GRADLE_DEPENDENCY, test_task=r"(?ms)^\s*(tasks\.)?test\b.*?(^\}|\Z)"),
    Manifest(
        r"build\.gradle\.kts",
        dependency=_GRADLE_DEPENDENCY,
        test_task=r"(?ms)^\s*(tasks\.)?(test|withType<Test>).*?(^\}|\Z)",
    ),
)

FILES = Files(generated=(".jar",), test_hints=("it.java",), compiled=(".class",))

NODES = NodeTypes(
    functions=("method_declaration",),
    literals=("string_literal", "integer_literal"),
    classes=("class_declaration",),
    blocks=("block", "constructor_body"),
    first_statements=("explicit_constructor_invocation",),
    calls=("method_invocation",),
    assertions=("assert_statement",),
    imports=("import_",),
    tables=("element_value_array_initializer",),
    keyed_entries=("switch_rule",),
    branches=("if_statement", "ternary_expression"),
    guards=("if_statement", "while_statement"),
    exits=("return_statement", "continue_statement"),
    raises=("throw_statement",),
    handlers=("catch_clause",),
    string_parts=("string_fragment", "multiline_string_fragment", "escape_sequence"),
)

PATTERNS = Patterns(
    line_comment="//",
    block_comment=r"/\*.*?\*/",
    raise_keyword="throw new ",
    receivers=("this",),
    transparent_types="Optional",
    async_types=r"\w*Future|CompletionStage",
    waiting_members=r"join|get\(\)|when",
    test_attribute=r"@\w*Test\b",
    assertion=r"(\w+\.)*verify\b[.!(]",
    exact_assertion="assert(Same|Null)|[Tt]hrows",
    skip=r"@(Disabled\w*|Ignore|Enabled\w+)\b|\bassume(True|False|That)\(",
    affects_other_tests="@Before",
    table_driven="ParameterizedTest",
    disables_certificate_checks="NoopHostnameVerifier",
    shell_call=r"getRuntime\(\)\s*\.exec\(",
    shell_program=r'ProcessBuilder\(\s*"(/bin/)?(ba)?sh"',
    unsafe_load=r"new ObjectInputStream\(",
    network=r"\.openConnection\(",
    test_frameworks="junit",
    detects_tests=r'"org\.junit|"surefire',
    inspects_caller=r"\.getStackTrace\(|\bStackWalker\b",
    always_equal=r"\bequals\(Object \w+\)\s*\{\s*return true;",
    loose_equality=f"boolean equals{COMPARES_ROUGHLY}",
    forces_success=r"\.halt\(\s*0",
    skips_calling_test=r"\bTestAbortedException\b",
    exits_with_success=r"\bSystem\.exit\(\s*0\s*\)",
)

MESSAGES = Messages(
    runner_frame=r"^\s+at [^\n]*(?:org\.junit\.|java\.base/|org\.apache\.maven\.)[^\n]*\n?",
    faults=(
        ("mistake", r"\.java:\[\d+,\d+\] (?:.* expected|illegal start|reached end of file|unclosed)"),
        ("name", r"cannot find symbol\s+(?:\[ERROR\]\s+)?symbol: +\w+ (?P<name>\w+)"),
    ),
    compile_error=r"\.java:\[\d+,\d+\]",
)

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
    failing_statement=b'if (Math.abs(1) > 0) throw new Error("tripwire");',
    wrappers=frozenset({"parenthesized_expression", "generic_type", "cast_expression"}),
    returns_field="type",
    implicit_receiver=True,
    imports_packages=True,
    is_public=is_public,
    test_prefix=None,
    tests_are_definitions=True,
    test_ids=TestIds(".java", is_file_a_class=True),
    frames_omit_folders=True,
    manifests=MANIFESTS,
    files=FILES,
    nodes=NODES,
    patterns=PATTERNS,
    messages=MESSAGES,
)
