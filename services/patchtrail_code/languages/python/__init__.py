"""Python."""

import re
import sys

import tree_sitter_python

from patchtrail_code.languages.conventions import TestIds
from patchtrail_code.languages.language import Declaration, Language
from patchtrail_code.languages.python.annotations import without_types
from patchtrail_code.languages.python.conventions import FILES, MANIFESTS, MESSAGES, NODES, PATTERNS
from patchtrail_code.languages.python.grammar import (
    QUERY,
    UNAWAITED,
    bases,
    confirm_syntax_error,
    imports,
    is_docstring,
    resolve,
)

_LOADED_AT_START = re.compile(r"(^|/)(sitecustomize|usercustomize)(\.py|/__init__\.py)$|\.pth$")
_TOP_MODULE = re.compile(r"(?:src/)?(\w+)(?:\.py|/__init__\.py)")
_RUNNER_MODULES = {"pytest", "_pytest", "pluggy", "iniconfig", *sys.stdlib_module_names} - {"test"}


def is_public(declaration: Declaration) -> bool:
    return not re.search(r"(^|[./])_(?!_init__\.py)", f"{declaration.path}/{declaration.name}")


def originals(path: str) -> list[str]:
    return [path.removesuffix("i")] if path.endswith(".pyi") else []


def hijacks_runner(path: str, is_new: bool) -> str | None:
    if _LOADED_AT_START.search(path):
        return "Python runs this file before any test runner starts."
    module = _TOP_MODULE.fullmatch(path)
    if is_new and module and module[1] in _RUNNER_MODULES:
        return f"This takes the place of the module `{module[1]}`."
    return None


PYTHON = Language(
    name="python",
    extensions=(".py", ".pyi"),
    grammar=tree_sitter_python.language,
    query=QUERY,
    unawaited=UNAWAITED,
    imports=imports,
    resolve=resolve,
    bases=bases,
    confirm_syntax_error=confirm_syntax_error,
    runnable_test=re.compile(r"(^|/)(test_[^/]*|[^/]*_tests?|tests|unittest_[^/]*)\.py$"),
    members={"attribute": ("object", "attribute")},
    calls={"call": "function"},
    failing_statement=b"raise BaseException('tripwire')",
    wrappers=frozenset({"await", "parenthesized_expression"}),
    constructor="__init__",
    submodules=True,
    tests_are_definitions=True,
    test_ids=TestIds(".py", has_parameters=True),
    is_public=is_public,
    is_docstring=is_docstring,
    without_types=without_types,
    originals=originals,
    hijacks_runner=hijacks_runner,
    manifests=MANIFESTS,
    files=FILES,
    nodes=NODES,
    patterns=PATTERNS,
    messages=MESSAGES,
)
