"""Rust."""

import posixpath
import re
import tomllib
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

import tree_sitter_rust
from tree_sitter import Node

from patchtrail_code.languages.conventions import COMPARES_ROUGHLY, Files, Manifest, Messages, NodeTypes, Patterns
from patchtrail_code.languages.facts import Import, bare, owner_of, qualify
from patchtrail_code.languages.language import Declaration, Language, field_text, text
from patchtrail_code.languages.path_lookup import PathLookup

QUERY = """
(function_item name: (_) @name) @function
(function_signature_item name: (_) @name) @function
(macro_definition name: (_) @name) @function
[(struct_item name: (_) @name) (enum_item name: (_) @name)] @class
[(trait_item name: (_) @name) (type_item name: (_) @name)] @class
[(const_item name: (_) @name) (static_item name: (_) @name)] @constant
(impl_item trait: (_)? @base type: (_) @name) @scope
(call_expression) @call
(token_tree (identifier) @call . (token_tree . "("))
(parameter pattern: (identifier) @variable type: (_) @type)
(field_declaration name: (_) @field type: (_) @type)
(let_declaration pattern: (identifier) @variable type: (_) @type)
(let_declaration pattern: (identifier) @variable value: (_) @value)
[(use_declaration) (mod_item !body)] @import
"""

UNAWAITED = """
(expression_statement (call_expression) @dropped)
(let_declaration pattern: (identifier) @variable value: (call_expression) @kept)
"""


def imports(node: Node) -> Iterator[Import]:
    if node.type == "mod_item":
        yield Import(field_text(node, "name"), f"self.{field_text(node, 'name')}")
    else:
        yield from _used(node.named_children[-1], "")


def _used(node: Node, prefix: str) -> Iterator[Import]:
    if node.type == "use_list":
        for item in node.named_children:
            yield from _used(item, prefix)
        return
    path = qualify(prefix, (field_text(node, "path") or text(node)).replace("::", "."))
    if node.type == "scoped_use_list":
        yield from _used(node.named_children[-1], path)
    elif node.type == "use_wildcard":
        yield Import("*", owner_of(path))
    else:
        path = qualify(path, field_text(node, "name")) if node.type == "scoped_identifier" else path
        path = path.removesuffix(".self")
        alias = field_text(node, "alias") or bare(path)
        yield Import(alias, owner_of(path), bare(path)) if "." in path else Import(alias, path)


def resolve(module: str, importer: str, lookup: PathLookup) -> list[str]:
    head, *rest = module.split(".")
    own = re.sub(r"(^|/)(mod|lib|main)\.rs$|\.rs$", "", importer)
    if head == "crate":
        base = importer[: importer.rfind("src/") + 3] if "src/" in importer else posixpath.dirname(importer)
    elif head in ("self", "super"):
        base = own if head == "self" else posixpath.dirname(own)
    else:
        base = _crate_folder(head, lookup) or posixpath.join(own, head)
    base = posixpath.join(base or ".", *(".." if part == "super" else part for part in rest))
    return lookup.first(f"{base}.rs", f"{base}/mod.rs", f"{base}/lib.rs", f"{base}/main.rs")


def _crate_folder(name: str, lookup: PathLookup) -> str | None:
    declaration = re.compile(rf'^name\s*=\s*"{re.escape(name).replace("_", "[-_]")}"'.encode(), re.MULTILINE)
    for manifest in lookup.named("Cargo.toml"):
        if declaration.search(lookup.read(manifest)):
            return posixpath.join(posixpath.dirname(manifest), "src")
    return None


def is_public(declaration: Declaration) -> bool:
    return "pub " in declaration.modifiers


def inline_tests(path: str, source: str, paths: Collection[str]) -> dict[str, list[str]]:
    modules = re.findall(r"(?ms)^#\[cfg\(test\)\]\s*(?:pub )?mod (\w+) \{(.*?)^\}", source)
    return {
        f"{_test_prefix(path, paths)}::{module}::{test[1]}": test[0].strip().splitlines()
        for module, body in modules
        for piece in re.split(r"(?=#\[[\w:]*test\b)", body)[1:]
        if (test := re.match(r"(?s).*?\bfn (\w+).*", piece))
    }


def _test_prefix(path: str, paths: Collection[str]) -> str:
    """A test among the sources is reported under its crate's root file, and then the path of its module."""
    file, roots = PurePosixPath(path), ("lib.rs", "main.rs")
    if file.name in roots or file.parent.name == "bin":
        return path
    for folder in file.parents:
        if root := next((folder / name for name in roots if str(folder / name) in paths), None):
            module = str(file.relative_to(folder).with_suffix("")).removesuffix("/mod")
            return f"{root}::{module.replace('/', '::')}"
    return path


def _test_settings(text: str) -> object:
    manifest = tomllib.loads(text)
    switches = [manifest.get("lib", {}).get(key) for key in ("test", "doctest", "harness")]
    return manifest.get("test"), manifest.get("package", {}).get("autotests"), switches


MANIFESTS = (Manifest(r"Cargo\.toml", parse=tomllib.loads, test_settings=_test_settings),)

FILES = Files(index_stems=("mod", "lib"), test_script=r"(^|/)\.cargo/config(\.toml)?$")

NODES = NodeTypes(
    functions=("function_item",),
    literals=("string_literal", "integer_literal", "float_literal"),
    blocks=("block",),
    attributes=("attribute_item",),
    calls=("call_expression", "macro_invocation"),
    imports=("use_declaration",),
    tables=("array_expression",),
    keyed_entries=("match_arm",),
    branches=("if_expression",),
    guards=("if_expression",),
    exits=("return_expression",),
    string_parts=("string_content", "escape_sequence"),
)

PATTERNS = Patterns(
    line_comment="//",
    block_comment=r"/\*.*?\*/",
    literal_conversions=("to_string", "into"),
    receivers=("self", "Self"),
    transparent_types="Option|Result|Box|A?[Rr]c|mut|dyn|impl",
    transparent_members=("unwrap", "expect", "clone"),
    async_types=r"\w*Future",
    waiting_members="await",
    test_attribute=r"#\[[\w:]*test\b",
    assertion="panic!",
    exact_assertion="_eq!",
    unconditional_failure="panic!",
    skip=r"#\[(ignore|should_panic|cfg\((any\(\)|false))",
    disables_certificate_checks=r"danger_accept_invalid_certs\(true",
    shell_program=r'Command::new\(\s*"(/bin/)?(ba)?sh"',
    debugging=r"\bdbg!\(",
    network=r"\bTcpStream::connect\(",
    deletes_folder=r"\bremove_dir_all\(",
    unsafe_memory=r"\bunsafe\s*(\{|fn\b)",
    detects_tests=r"cfg!\(\s*test|cfg\(not\(test",
    inspects_caller=r"Backtrace::|thread::current\(\)\.name",
    always_equal=r"fn eq\(.*\)\s*->\s*bool\s*\{\s*true\s*\}",
    loose_equality=f"fn eq{COMPARES_ROUGHLY}",
    replaces_framework=r"macro_rules!\s*assert(_eq|_ne)?\b",
    test_report="test result: ok",
    exits_with_success=r"\bprocess::exit\(\s*0\s*\)",
)

MESSAGES = Messages(
    faults=(
        (
            "mistake",
            r"^error: (?:expected |unexpected |mismatched closing|this file contains an unclosed|cannot find macro)",
        ),
        ("name", r"^error\[E0(?:4[0-3]\d|599|609|560)\]: [^`]*`(?:\w+::)*(?P<name>\w+)`"),
    ),
    compile_error=r"^error\[E\d+\]",
)

RUST = Language(
    name="rust",
    extensions=(".rs",),
    grammar=tree_sitter_rust.language,
    query=QUERY,
    unawaited=UNAWAITED,
    imports=imports,
    resolve=resolve,
    runnable_test=re.compile(r"(^|/)tests/([^/]*|[^/]*/main)\.rs$|(^|/|_)tests\.rs$"),
    members={
        "field_expression": ("value", "field"),
        "scoped_identifier": ("path", "name"),
        "scoped_type_identifier": ("path", "name"),
    },
    calls={"call_expression": "function", "struct_expression": "name"},
    failing_statement=b'if true { panic!("tripwire") };',
    wrappers=frozenset(
        {"await_expression", "try_expression", "reference_expression", "generic_function", "generic_type"}
    ),
    inline_test=b"test]",
    open_types=True,
    submodules=True,
    is_public=is_public,
    inline_test_block=re.compile(rb"(?ms)^#\[cfg\(test\)\]\s*(?:pub )?mod \w+ \{\r?$.*?^\}\r?$\n?"),
    inline_tests=inline_tests,
    test_prefix=None,
    manifests=MANIFESTS,
    files=FILES,
    nodes=NODES,
    patterns=PATTERNS,
    messages=MESSAGES,
)
