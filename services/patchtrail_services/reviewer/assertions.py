"""The tests in a file, and how strict each of them is, in any of the parsed languages."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from tree_sitter import Node

from patchtrail_code.languages import NODES, PATTERNS
from patchtrail_code.languages.file_roles import is_runnable_test, may_have_inline_tests
from patchtrail_code.languages.language import field_text, text
from patchtrail_services.reviewer.source import Source, normalized, walk

NOTHING, LOOSE, EXACT = 0, 1, 2
#: For each block, where each early exit ends, and the highest strictness of an assertion that follows it.
Exits = dict[int, list[tuple[int, int]]]

_TITLED_TEST = re.compile(r"""[xf]?(?:it|test)(?:\.\w+)*(?:\(.*?\))??\(\s*(["'`])(.*?)\1\s*,""", re.DOTALL)
_ASSERTION = re.compile(rf"(\w+\.)*(assert\w*|fail)\b[.!(]|{PATTERNS.assertion}")
_CONSTANT = r"""(?:True|true|1|"[^"]+")"""
_VACUOUS = re.compile(
    rf"""^(?:\w+\.)*assert(?:True|\.ok|!)?\(?{_CONSTANT}(?:\)?$|,|or)|(?:or|\|\|){_CONSTANT}\)?(?:$|,)"""
    r"""|^assert!?\(?(.+)==\1\)?$|(?:Equals?|_eq!|equal)\((.+),\2\)$|^expect\((.+)\)\.to(?:Be|Equal)\(\3\)$"""
)
_EXACT = re.compile(rf"==|(?<!Not)(?<!not)(?<!Almost)[Ee]quals?|{PATTERNS.exact_assertion}")
_LOOSENED = re.compile(rf"\|\||{PATTERNS.loose_assertion}")
_FALSE_CONDITION = re.compile(r"^\(?(False|false|0|None)\b|(\band|&&)\s*(False|false)\b")


@dataclass
class TestFunction:
    """A test, or a helper that tests may call."""

    name: str
    node: Node
    is_test: bool
    #: The text of each assertion, with its strictness.
    assertions: list[tuple[str, int]] = field(default_factory=list)
    calls: list[str] = field(default_factory=list)

    @property
    def nodes(self) -> list[Node]:
        return [*_attributes(self.node), self.node]

    @property
    def text(self) -> str:
        return "\n".join(map(text, self.nodes))

    @cached_property
    def body(self) -> str:
        """Its text without its name and its layout. Only between two words does a space stay."""
        pieces = re.split(r"(?<=\w)\s+(?=\w)", self.text.replace(self.name.rpartition("::")[2], "", 1))
        return " ".join(map(normalized, pieces))

    @property
    def subjects(self) -> set[str]:
        """The names that it calls, other than those of a test framework."""
        called = set(re.findall(r"(\w+)!?\(", text(self.node))) - {self.name.rpartition("::")[2], "it", "test"}
        return {name for name in called if not re.match(r"assert|expect|raises|to[A-Z]|equal|Error|Fatal", name)}

    @property
    def rows(self) -> int:
        """How many cases it runs from tables that are written in it."""
        return sum(node.named_child_count for top in self.nodes for node in walk(top) if _is_table(node))


def functions_of(source: Source) -> dict[str, TestFunction]:
    """A file's tests and helpers by name. Of two with one name the later counts, as it does in Python."""
    functions: dict[str, TestFunction] = {}
    by_node: dict[int, TestFunction] = {}
    end_of_assertion, exits = 0, _exits(source)
    for node in source.nodes:
        if function := _unit(source, node):
            while node.type in NODES.calls and function.name in functions:
                function.name += " (again)"
            functions[function.name] = by_node[node.id] = function
        elif node.type in NODES.assertions or node.type in NODES.calls:
            ancestors = _ancestors(node)
            depth = next((depth for depth, outer in enumerate(ancestors) if outer.id in by_node), None)
            if depth is None or node.start_byte < end_of_assertion:
                continue
            owner, written = by_node[ancestors[depth].id], text(node)
            limit = _strictness_limit([node, *ancestors[:depth]], exits)
            if node.type in NODES.assertions or _ASSERTION.match(written):
                owner.assertions.append((normalized(written), min(_strictness(node), limit)))
                end_of_assertion = node.end_byte
            if limit:
                owner.calls.append(written.partition("(")[0].rpartition(".")[2])
    return functions


def strictness_of(function: TestFunction, functions: dict[str, TestFunction]) -> int:
    """The total strictness of its own assertions and of those in the helpers that it calls."""
    helpers = {name.rpartition("::")[2]: other for name, other in functions.items() if not other.is_test}
    called = [helpers[name] for name in function.calls if name in helpers]
    return sum(strictness for each in (function, *called) for _, strictness in each.assertions)


def _unit(source: Source, node: Node) -> TestFunction | None:
    if node.type == "call_expression" and (found := _TITLED_TEST.match(text(node)[:2000])):
        return TestFunction(found[2], node, is_runnable_test(source.path))
    if node.type not in NODES.functions:
        return None
    name = field_text(node, "name")
    outer = [it for it in _ancestors(node) if it.type in (*NODES.functions, *NODES.classes)]
    prefix = source.language.test_prefix if source.language else None
    if prefix is None:
        marks = " ".join(map(text, (*_attributes(node), *node.named_children[:1])))
        is_test = bool(re.search(PATTERNS.test_attribute, marks))
    else:
        is_collected = all(it.type == "class_definition" and "Test" in text(it).partition(":")[0] for it in outer)
        is_inherited = all(it.child_by_field_name("superclasses") for it in outer)
        is_test = name.startswith(prefix) and (is_collected or is_inherited)
    is_test = is_test and (may_have_inline_tests(source.path) or is_runnable_test(source.path))
    return TestFunction("::".join([*(field_text(it, "name") for it in reversed(outer)), name]), node, is_test)


def _strictness(node: Node) -> int:
    written = text(node)[:2000]
    if _VACUOUS.search(normalized(written)[:400]):
        return NOTHING
    if _always_fails(written):
        return EXACT
    unquoted = re.sub(r"""("|').*?\1""", '""', written)
    return EXACT if _EXACT.search(unquoted) and not _LOOSENED.search(unquoted) else LOOSE


def _always_fails(written: str) -> bool:
    return bool(re.match(rf"{PATTERNS.unconditional_failure}|(\w+\.)*fail\(", written))


def _strictness_limit(ancestors: list[Node], exits: Exits) -> int:
    """The highest strictness that an assertion's position allows. `ancestors` leads from it up to its function."""
    most = EXACT
    for node in ancestors:
        parent = node.parent
        most = min([most, *(cap for end, cap in exits.get(parent.id if parent else 0, ()) if end <= node.start_byte)])
        if node.type in NODES.guards:
            if _FALSE_CONDITION.search(field_text(node, "condition")):
                return NOTHING
            most = most if _always_fails(text(ancestors[0])) else min(most, LOOSE)
        elif node.type == "with_statement" and re.search(PATTERNS.suppresses_failure, text(node).partition("\n")[0]):
            return NOTHING
        elif parent and parent.type == "try_statement" and node == parent.child_by_field_name("body"):
            handlers = [text(it) for it in parent.named_children if it.type in NODES.handlers]
            if any(map(_swallows_failure, handlers)) and not _always_fails(text(ancestors[0])):
                return NOTHING
    return most


def _exits(source: Source) -> Exits:
    exits: Exits = defaultdict(list)
    for node in source.nodes:
        if node.type in NODES.exits:
            cap = NOTHING
            for outer in _ancestors(node):
                if outer.type in NODES.functions or outer.type.endswith(NODES.anonymous_functions):
                    break
                exits[outer.id].append((node.end_byte, cap))
                cap = cap if outer.type == "expression_statement" else LOOSE
    return exits


def _swallows_failure(handler: str) -> bool:
    is_wide = re.match(rf"{PATTERNS.catch_all}|.*\b(Assertion\w*Error|(Base)?Exception|Throwable)\b", handler)
    return bool(is_wide) and not re.search(r"\b(raise|throw|fail)\b", handler)


def _is_table(node: Node) -> bool:
    if node.type not in NODES.tables or not node.parent:
        return False
    holder = node.parent.parent if node.parent.type in ("argument_list", "arguments") else node.parent
    if holder is None or holder.type.startswith("for_"):
        return True
    return bool(re.match(PATTERNS.table_holder, text(holder)[:80]))


def _ancestors(node: Node) -> list[Node]:
    found = []
    while parent := node.parent:
        found.append(node := parent)
    return found


def _attributes(node: Node) -> list[Node]:
    found = []
    while (before := node.prev_named_sibling) and before.type in NODES.attributes:
        found.append(node := before)
    return found
