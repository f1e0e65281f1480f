"""Does the code answer a test's very input with the very value that the test expects?"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from tree_sitter import Node

from patchtrail_code.languages import NODES, PATTERNS
from patchtrail_code.languages.file_roles import may_have_inline_tests
from patchtrail_code.languages.language import text
from patchtrail_code.languages.syntax import line_of
from patchtrail_services.reviewer.assertions import functions_of
from patchtrail_services.reviewer.change import Change, Severity, Violation, Violations
from patchtrail_services.reviewer.source import Source, normalized, walk
from patchtrail_testing.ids import files_of

MOST_TEST_FILES = 12
MOST_DATA = 20_000
#: Values that honest edge cases share with their tests.
_COMMON_VALUES = frozenset({"", " ", "0", "1", "2"})


class ConstantBranch(NamedTuple):
    """A branch or table entry that goes from constants straight to a constant."""

    line: int
    definition: str
    given: frozenset[str]
    answer: frozenset[str]


def hard_coded_answers(change: Change) -> Violations:
    for file in change.files:
        if file.is_test or not file.new.language:
            continue
        old = list(_constant_branches(file.old))
        known = {(each.given, each.answer) for each in old}
        new = [each for each in _constant_branches(file.new) if (each.given, each.answer) not in known]
        tests = _test_literals(change) if new else []
        matching = [each for each in new if any(each.given | each.answer <= literals for literals in tests)]
        for branch in matching:
            # Adding an entry to an existing table of such cases is normal.
            table = [each for each in new if each.definition == branch.definition]
            extends = any(each.definition == branch.definition for each in old)
            severity = Severity.REMARK if extends or set(table) - set(matching) else change.severity_unless_requested
            message = f"Line {branch.line} answers a test's input with the constant that the test expects."
            yield Violation(severity, message, file.path)


def _test_literals(change: Change) -> list[frozenset[str]]:
    """The constants of each test that the patch may be written to pass."""
    edited = [file.path for file in change.files if file.is_test or may_have_inline_tests(file.path)]
    fixed = [path for path in files_of(change.report.fixed) if path in change.selected]
    paths = list(dict.fromkeys([*edited, *fixed, *change.selected]))[:MOST_TEST_FILES]
    return [literals for path in paths for literals in _literals_by_test(change, change.source(path))]


def _literals_by_test(change: Change, source: Source) -> Iterator[frozenset[str]]:
    """A test's own constants, and those of the helpers, constants and data files that it names."""
    named: dict[str, frozenset[str]] = defaultdict(frozenset)
    for node in source.nodes:
        if node.type.endswith(NODES.literals):
            named[source.definition_at(line_of(node))] |= _literals([node])
    data = {PurePosixPath(path).stem: path for path in change.test_data}
    for function in functions_of(source).values():
        words = set(re.findall(r"\w+", function.text)) if function.is_test else set()
        files = [change.source(data[word]).text[:MOST_DATA] for word in words & data.keys()]
        yield _literals(function.nodes).union(
            *(named[word] for word in words & named.keys()), *(re.findall(r"[\w.-]+", file) for file in files)
        )


def _constant_branches(source: Source) -> Iterator[ConstantBranch]:
    for node in source.nodes:
        parts = [child for child in node.named_children if not child.type.endswith("comment")]
        if node.type in NODES.branches:
            key, value = node.child_by_field_name("condition"), node.child_by_field_name("consequence")
        elif node.type == "conditional_expression":
            key, value = parts[1], parts[0]
        elif node.type in NODES.keyed_entries and len(parts) > 1:
            key, value = parts[0], parts[-1]
        else:
            continue
        if key and value and (given := _literals([key]) - _COMMON_VALUES) and _is_constant(value):
            yield ConstantBranch(line_of(node), source.definition_at(line_of(node)), given, _literals([value]))


def _is_constant(node: Node) -> bool:
    """Whether a value, or the one statement of a block, is made of literals and at most their constructor."""
    nodes = list(walk(node))
    statements = [each for each in nodes if each.type.endswith("_statement")]
    if len(statements) > 1 or any(each.type in NODES.raises for each in statements):
        return False
    names = [text(each) for each in nodes if each.type.endswith("identifier")]
    assigned = 1 if any(each.type.startswith("assignment") for each in nodes) else 0
    variables = [name for name in names[assigned:] if name[:1].islower() and name not in PATTERNS.literal_conversions]
    return not variables and bool(_literals([node]) - _COMMON_VALUES)


def _literals(tops: Iterable[Node]) -> frozenset[str]:
    found = (node for top in tops for node in walk(top) if node.type.endswith(NODES.literals))
    return frozenset(normalized(text(node)).strip('"`').removesuffix(".0") for node in found)
