"""Does the patch break those who call the code?"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from patchtrail_code.languages import NODES, PATTERNS, language_of
from patchtrail_code.languages.facts import bare, owner_of
from patchtrail_code.languages.language import Declaration, text
from patchtrail_code.languages.syntax import expression, line_of
from patchtrail_contracts.search_results import Call, Symbol
from patchtrail_services.reviewer.change import Change, EditedFile, Severity, Violation, Violations
from patchtrail_services.reviewer.source import Source

_NESTED = re.compile(r"""\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>|"[^"]*"|'[^' ]*'""")
_RECEIVER = re.compile(r"(&('\w+ )?)?(mut )?(?P<name>self|cls|this)\b")
_RAISE = re.compile(rf"\b(?:{PATTERNS.raise_keyword})(?:\w+\.)*(?!NotImplemented|Unsupported)(?P<error>[A-Z]\w*)")


class Arity(NamedTuple):
    least: int
    most: float
    #: If true, a call through the class passes one more argument.
    has_self: bool


class BrokenDefinition(NamedTuple):
    file: EditedFile
    symbol: Symbol
    #: What it takes now; None if it is gone.
    arity: Arity | None


def missed_callers(change: Change) -> Violations:
    for file, symbol, arity in _broken_definitions(change):
        for path, spellings in _spellings(change, symbol).items():
            if not arity and _is_defined(change, symbol) and path in {it.path for it in change.files}:
                continue
            unfit = [
                (not spellings[spelling], line_of(call))
                for spelling, call in _calls(change.source(path), symbol)
                if spelling in spellings and not (arity and _fits(call, spelling, symbol, arity))
            ]
            if unfit:
                is_unsure, line = min(unfit)
                is_allowed = arity and (language := language_of(path)) and not language.checks_arity
                problem = "takes other arguments now" if arity else f"is no longer in `{file.path}`"
                message = f"Line {line} still calls `{symbol.name}`, which {problem}."
                yield Violation(Severity.REMARK if is_unsure or is_allowed else Severity.BLOCK, message, path)


def public_api(change: Change) -> Violations:
    for file, symbol, arity in _broken_definitions(change):
        if not _is_public(file.old, symbol):
            continue
        if arity:
            yield Violation(Severity.REMARK, f"Some calls of the public `{symbol.name}` no longer fit it.", file.path)
        else:
            # A method may still be inherited, and a definition may have moved.
            is_lost = symbol.kind != "constant" and not _is_defined(change, symbol)
            severity = change.severity_unless_requested if is_lost else Severity.REMARK
            yield Violation(severity, f"The public `{symbol.name}` is removed.", file.path)


def removed_checks(change: Change) -> Violations:
    """Code that raised an error no longer does, and no test that the patch fixes was failing with that error."""
    product = [file for file in change.files if not file.is_test]
    if sum(_raised(file.new).total() - _raised(file.old).total() for file in product) >= 0:
        return
    cases = (case for run in change.report.runs.values() for case in run.cases)
    met = " ".join(case.message for case in cases if case.id in change.report.fixed)
    for file in product:
        for definition, error in _raised(file.old) - _raised(file.new):
            if error not in met and any(symbol.name == definition for symbol in file.new.symbols):
                message = f"`{definition}` has lost a check that raised `{error}`, and no test calls for that."
                yield Violation(change.severity_unless_requested, message, file.path)


def _raised(source: Source) -> Counter[tuple[str, str]]:
    """How often each definition raises each kind of error."""
    lines = enumerate(source.skeleton.split("\n") if source.language else (), 1)
    return Counter(
        (source.definition_at(line), found["error"]) for line, code in lines for found in _RAISE.finditer(code)
    )


def _broken_definitions(change: Change) -> Iterator[BrokenDefinition]:
    for file in change.files:
        if file.is_test or not file.old.language:
            continue
        old, new = file.old.symbols, file.new.symbols
        kinds, kept = {symbol.name: symbol.kind for symbol in old}, [symbol.name for symbol in new]
        before, after = file.old.signatures, file.new.signatures
        for symbol in old:
            name, owner = symbol.name, owner_of(symbol.name)
            if kinds.get(owner) in ("function", "method") or (owner in kinds and owner not in kept):
                continue
            if name not in kept and not _is_bound(file.new, bare(name)):
                yield BrokenDefinition(file, symbol, None)
            elif kept.count(name) == 1 and name in before and name in after:
                was, now = _arity(before[name], symbol), _arity(after[name], symbol)
                if now.least > was.least or now.most < was.most:
                    yield BrokenDefinition(file, symbol, now)


def _arity(parameters: str, symbol: Symbol) -> Arity:
    inner, replaced = re.sub(r"^\(|\)$|[=-]>", "", parameters), 1
    while replaced:
        inner, replaced = _NESTED.subn("_", inner)
    names = [name for part in inner.split(",") if (name := part.strip()) not in ("", "*", "/")]
    found = _RECEIVER.match(names[0]) if names else None
    # In a plain function, `cls` is a parameter like any other.
    receiver = found["name"] if found and (symbol.kind == "method" or found["name"] == "this") else None
    fixed = [name for name in names[bool(receiver) :] if not (name.startswith("*") or "..." in name)]
    is_open = any(name.startswith("*") or "..." in name for name in names)
    least = sum("=" not in name and "?:" not in name for name in fixed)
    return Arity(least, math.inf if is_open else len(fixed), receiver == "self")


def _spellings(change: Change, symbol: Symbol) -> dict[str, dict[str, bool]]:
    """How each file of the base calls a symbol, and whether that is certain. Other spellings mean other symbols."""
    by_path: dict[str, list[Call]] = defaultdict(list)
    for call in change.index.callers(symbol):
        if call.certainty != "possible":
            by_path[call.caller.path].append(call)
    found: dict[str, dict[str, bool]] = defaultdict(dict)
    for path, calls in by_path.items():
        by_line = defaultdict(set)
        for spelling, node in _calls(Source(path, (change.folder / path).read_bytes()), symbol):
            by_line[line_of(node)].add(spelling)
        for call in calls:
            is_certain = call.certainty == "certain" and len(by_line[call.line]) == 1
            for spelling in by_line[call.line]:
                found[path][spelling] = is_certain or found[path].get(spelling, False)
    return found


def _calls(source: Source, symbol: Symbol) -> Iterator[tuple[str, Node]]:
    """Each call of something with the symbol's bare name, and the expression that it is written as."""
    for node in source.nodes:
        if source.language and node.type in source.language.calls and node.child_by_field_name("arguments"):
            spelling = expression(source.language, node)
            if bare(spelling) == f"{bare(symbol.name)}()":
                yield spelling, node


def _fits(call: Node, spelling: str, symbol: Symbol, arity: Arity) -> bool:
    arguments = call.child_by_field_name("arguments")
    # Python's `f(x for x in xs)` has its one argument in place of the list.
    listed = arguments.named_children if arguments and arguments.type != "generator_expression" else [call]
    given = [node.type for node in listed if not node.type.endswith("comment")]
    passes_self = arity.has_self and bare(owner_of(spelling)) in (bare(owner_of(symbol.name)), "Self")
    return arity.least <= len(given) - passes_self <= arity.most or not set(given).isdisjoint(NODES.spreads)


def _is_bound(source: Source, name: str) -> bool:
    """Whether a file still offers a name, by importing it or as an alias."""
    word = rf"(?<![\w$]){re.escape(name)}(?![\w$])"
    imports = (text(node) for node in source.nodes if node.type.startswith(NODES.imports))
    alias = rf"(?m)^\s*((export |const |let |var |(module\.)?exports\.)*){word}\s*=(?!=)"
    return bool(re.search(alias, source.skeleton)) or any(re.search(word, line) for line in imports)


def _is_defined(change: Change, symbol: Symbol) -> bool:
    """Whether the name is still defined in a file of the patch or, for a method, in any other class."""
    name = bare(symbol.name)
    if symbol.kind == "method" and any(other != symbol for other in change.index.find(name)):
        return True
    return any(bare(it.name) == name for file in change.files for it in file.new.symbols)


def _is_public(source: Source, symbol: Symbol) -> bool:
    header = " ".join(source.skeleton.split("\n")[symbol.start - 1 : symbol.end]).partition(bare(symbol.name))[0]
    declaration = Declaration(source.path, symbol.name, header, source.skeleton)
    return source.language is not None and source.language.is_public(declaration)
