"""JavaScript's and TypeScript's manifests, file names, node types, code patterns and error messages."""

import json
import re
from typing import Any

from patchtrail_code.languages.conventions import (
    Files,
    Manifest,
    Messages,
    NodeTypes,
    Patterns,
)
from patchtrail_code.languages.javascript.built_files import DECLARATIONS


def _package_test_settings(text: str) -> object:
    package: dict[str, Any] = json.loads(text or "{}")
    scripts = {name: script for name, script in package.get("scripts", {}).items() if "test" in name}
    return scripts, [package.get(runner) for runner in ("jest", "vitest", "mocha", "ava")]


MANIFESTS = (
    Manifest(r"package\.json", parse=json.loads, test_settings=_package_test_settings),
    Manifest(r"vite\.config\.[jt]s", test_settings=re.compile(r"(?s)\btest\s*:.*").findall),
)

FILES = Files(
    dependency_folders=("node_modules", "bower_components"),
    generated=(".min.js", ".map", "-lock.json", "-lock.yaml"),
    vendored=r"-\d+\.\d+\.\d+\.js$",
    declarations=DECLARATIONS,
    index_stems=("index",),
    test_hints=("spec",),
    test_configuration=r"(?:^|/)karma\.conf\.\w+$",
    caches=r"(^|/)node_modules/",
    compiled=(".node",),
)

NODES = NodeTypes(
    functions=("function_declaration",),
    anonymous_functions=("_function", "function_expression"),
    literals=("string", "number"),
    classes=("class_declaration",),
    blocks=("statement_block",),
    attributes=("decorator",),
    calls=("call_expression",),
    imports=("import_", "export_clause"),
    spreads=("spread_element",),
    tables=("array",),
    keyed_entries=("pair", "switch_case"),
    branches=("if_statement", "ternary_expression"),
    guards=("if_statement", "while_statement"),
    exits=("return_statement", "continue_statement"),
    raises=("throw_statement",),
    handlers=("catch_clause",),
    string_parts=("string_fragment", "escape_sequence", "regex_pattern"),
)

PATTERNS = Patterns(
    line_comment="//",
    block_comment=r"/\*.*?\*/",
    directive=r"/[/*]\W*(@jsx|<reference |webpack[A-Z])",
    raise_keyword="throw new ",
    receivers=("this",),
    transparent_types="Promise|Readonly|null|undefined",
    transparent_members=("prototype",),
    async_types="Promise",
    waiting_members="then|catch|finally",
    export_target=r"^(module\.)?exports\b\.?|^module$|\.prototype$",
    assertion=r"(\w+\.)*expect\b[.!(]",
    exact_assertion=r"\.(toBe|toBeNull|toThrow\w*|toMatch\w*Snapshot|toHaveLength|to\w*CalledWith)\(|[Tt]hrows|rejects",
    loose_assertion=r"\.not\.",
    catch_all=r"catch\s*(\(\w+\))?\s*\{",
    table_holder=r"[\w.]*each\(",
    skip=r"\b(it|test|describe|suite|t|this|ctx)\.(skip|only|todo|failing|fails|skipIf)\b"
    r"""|\b(xit|xtest|xdescribe|fit|fdescribe)\(\s*["'`]|\b(skip|todo|only)\s*:\s*(true|["'])""",
    affects_other_tests=r"\.only\b",
    table_driven=r"\.each\b",
    disables_certificate_checks=r"rejectUnauthorized\s*:\s*false|NODE_TLS_REJECT_UNAUTHORIZED",
    evaluates_text=r"\bnew Function\(",
    shell_call=r"\bexecSync\(",
    debugging=r"^[ \t]*debugger;?$",
    network=r"\baxios\.(get|post|put)\(|(?<![\w.])fetch\(",
    deletes_folder=r"\brmSync\(",
    swallows_errors=r"catch\s*(\(\w*\))?\s*\{\s*\}",
    test_frameworks="jest|vitest|mocha|node:test",
    detects_tests=r"JEST_WORKER_ID|NODE_TEST_CONTEXT|env\W+VITEST|import\.meta\.vitest|NODE_ENV\W+test\b"
    r"|typeof\s+((jest|describe|expect|vi)\b|it\W+(function|undefined)\b)",
    inspects_caller=r"\bError\(\)\.stack",
    replaces_framework=r"\bassert(\.\w+)+\s*=(?!=)|\b(global|globalThis)\.(expect|it|test|assert)\s*=(?!=)",
    forces_success=r"\breallyExit\(",
    exits_on_load=r"^process\.exit\(\s*0?\s*\)",
    exits_with_success=r"\bprocess\.exit\(\s*0\s*\)",
)

MESSAGES = Messages(
    runner_frame=r"^\s+at [^\n]*(?:node:|node_modules/)[^\n]*\n?",
    faults=(
        ("name", r"(?:does not provide an export named|Named export) '(?P<name>[\w$]+)'"),
        ("name", r"TypeError: (?:\(0 ?, )?(?:[\w$]+\.)*(?P<name>[\w$]+)\)? is not a (?:function|constructor)"),
        ("name", r"has no exported member (?:named )?'(?P<name>[\w$]+)'"),
        ("name", r"(?:Cannot find module|Failed to load url) '?[./](?:[^' ]*/)?(?P<name>[\w-]+)"),
        ("module", r"Cannot find (?:module|package) '(?P<name>[^']+)'"),
        ("mistake", r"ReferenceError: .*\n\s+at .*[._/-](?:test|spec)s?[./]"),
        ("mistake", r"^\s*SyntaxError: (?!.*JSON)|Failed to parse source|Transform failed|test suite must contain"),
    ),
    missing_package="Cannot find (?:module|package)",
    missing_module="Cannot find module|Failed to load url",
)
