"""Extracts a file's definitions, imports, calls and variable types."""

import re
import sys
from functools import lru_cache

from tree_sitter import Node

from patchtrail_code.languages import NODES, PATTERNS, language_of
from patchtrail_code.languages.facts import Definition, Facts, Reference, bare, owner_of, qualify
from patchtrail_code.languages.language import Language, field_text, text
from patchtrail_code.languages.syntax import expression, line_of, matches
from patchtrail_contracts.search_results import Symbol

Match = dict[str, list[Node]]

# Captures that start at the same byte are handled in this order.
_ROLES = ("class", "function", "constant", "scope", "import", "call", "variable", "field")
_TYPE_NAME = re.compile(r"(?<![\w'])[^\W\d][\w.]*")
_TRANSPARENT_TYPE = re.compile(rf"(\w+\.)*({PATTERNS.transparent_types})")
_ASYNC_RESULT = re.compile(rf"\b({PATTERNS.async_types})\b")
_EXPORTS = re.compile(PATTERNS.export_target)


def outline(path: str, content: bytes) -> list[Symbol]:
    return [definition.at(path) for definition in _definitions(path, content)]


def signatures(path: str, content: bytes) -> dict[str, str]:
    """Each function's parameter list, with its brackets, by qualified name. Overloads are joined by ` | `."""
    lists: dict[str, list[str]] = {}
    for definition in _definitions(path, content):
        if definition.parameters:
            lists.setdefault(definition.name, []).append(definition.parameters)
    return {name: " | ".join(overloads) for name, overloads in lists.items()}


@lru_cache(16)
def _definitions(path: str, content: bytes) -> tuple[Definition, ...]:
    """The stages of a run ask about the same few files again and again."""
    return tuple(extract(path, content).definitions)


def extract(path: str, content: bytes) -> Facts:
    language = language_of(path, content)
    return _Extraction(language, content).run() if language else Facts()


def type_name(annotation: str) -> str:
    """The type whose members a value of this declared type has."""
    names = _TYPE_NAME.findall(annotation.replace("::", "."))
    return next((name for name in names if not _TRANSPARENT_TYPE.fullmatch(name)), "?")


class _Extraction:
    def __init__(self, language: Language, content: bytes) -> None:
        self.language = language
        self.content = content
        self.facts = Facts()
        #: The enclosing definitions: last byte, qualified name and kind.
        self.open = [(sys.maxsize, "", "module")]
        #: In `const A = class B {}`, one definition is matched under several names, and the outermost counts.
        self.defined: set[Node] = set()

    def run(self) -> Facts:
        found: list[tuple[int, int, int, Match]] = []
        for match in matches(self.language, self.language.query, self.content):
            for order, role in enumerate(_ROLES):
                if role in match:
                    found.append((match[role][0].start_byte, order, len(found), match))
                    break
        for start, order, _, match in sorted(found):
            while self.open[-1][0] <= start:
                self.open.pop()
            role = _ROLES[order]
            node = match[role][0]
            if role == "call":
                self.call(node)
            elif role in ("variable", "field"):
                self.bind(role, node, match)
            elif role == "import":
                self.facts.imports.extend(() if node.has_error and node.parent else self.language.imports(node))
            else:
                self.define(role, node, match)
        return self.facts

    def call(self, node: Node) -> None:
        callee = expression(self.language, node).removesuffix("()")
        if not callee.endswith((")", "?")):
            self.facts.references.append(Reference(callee, line_of(node), self.open[-1][1]))

    def bind(self, role: str, node: Node, match: Match) -> None:
        receiver, _, name = text(node).rpartition(".")
        if name in PATTERNS.receivers or (receiver and receiver not in PATTERNS.receivers):
            return
        key = qualify(self.enclosing_type() if receiver or role == "field" else self.open[-1][1], name)
        if "type" in match:
            self.facts.bindings[key] = type_name(text(match["type"][0]))
        elif self.facts.bindings.get(key, "?") == "?":
            value = expression(self.language, match["value"][0]) if "value" in match else "?"
            # A field's value is written in a method, where a name may be a parameter.
            head, dot, rest = value.partition(".")
            known = self.facts.bindings.get(qualify(self.open[-1][1], head)) if receiver else None
            self.facts.bindings[key] = known + dot + rest if known else value

    def enclosing_type(self) -> str:
        for _, name, kind in reversed(self.open):
            if kind in ("class", "scope", "method"):
                return owner_of(name) if kind == "method" else name
        return self.open[-1][1]

    def define(self, role: str, node: Node, match: Match) -> None:
        _, scope, scope_kind = self.open[-1]
        name = text(match["name"][0])
        if role == "scope":
            self.open_scope(node, qualify(scope, type_name(name)), match)
            return
        if role == "constant" and scope_kind in ("function", "method"):
            return
        body = match.get("body", [node])[0]
        if body in self.defined:
            return
        is_member = scope_kind in ("class", "scope")
        if "owner" in match:
            owner = _EXPORTS.sub("", text(match["owner"][0]))
            scope = self.enclosing_type() if owner in PATTERNS.receivers else owner and qualify(scope, type_name(owner))
            is_member = bool(owner)
            if name == "exports":
                name = field_text(body, "name") or "default"
        kind = "method" if role == "function" and is_member else role
        definition = Definition(qualify(scope, name), self.first_line(node), node.end_point[0] + 1, kind)
        self.facts.definitions.append(self.described(definition, body))
        if role != "constant":
            self.defined |= {node, body}
            self.open.append((node.end_byte, definition.name, kind))

    def open_scope(self, node: Node, name: str, match: Match) -> None:
        self.open.append((node.end_byte, name, "scope"))
        if "base" in match:
            base = type_name(text(match["base"][0]))
            self.facts.bindings[qualify(name, f"super:{bare(base)}")] = base

    def first_line(self, node: Node) -> int:
        """Decorators belong to what they decorate."""
        before = node.prev_named_sibling
        while before and before.type in NODES.attributes:
            node, before = before, before.prev_named_sibling
        return line_of(node)

    def described(self, plain: Definition, node: Node) -> Definition:
        place = (plain.name, plain.start, plain.end, plain.kind)
        if plain.kind == "class":
            return Definition(*place, bases=tuple(type_name(text(base)) for base in self.language.bases(node)))
        parameters = node.child_by_field_name("parameters") or node.child_by_field_name("parameter")
        if plain.kind == "constant" or parameters is None:
            return plain
        returns = field_text(node, self.language.returns_field).lstrip(": ")
        header = (node.text or b"")[: parameters.start_byte - node.start_byte].split()
        is_async = b"async" in header or bool(_ASYNC_RESULT.search(returns))
        listed = ", ".join(" ".join(text(each).split()) for each in _items(parameters))
        return Definition(*place, f"({listed})", returns, is_async, node.child_by_field_name("body") is None)


def _items(parameters: Node) -> list[Node]:
    """An arrow function's one parameter may stand with no list around it."""
    return [each for each in parameters.named_children if not each.is_extra] if parameters.child_count else [parameters]
