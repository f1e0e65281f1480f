"""Does the patch break those who call the code?"""

import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from patchtrail_contracts.code import Symbol
from patchtrail_services.reviewer.change import Change, EditedFile, Finding, Findings, Weight
from patchtrail_services.reviewer.source import Source
from patchtrail_services.shared.code.facts import bare, owner_of
from patchtrail_services.shared.code.languages.language import text
from patchtrail_services.shared.code.syntax import expression

_NESTED = re.compile(r"""\([^()]*\)|\[[^\[\]]*\]|\{[^{}]*\}|<[^<>]*>|"[^"]*"|'[^' ]*'""")
_RECEIVER = re.compile(r"(&('\w+ )?)?(mut )?(self|cls|this)\b")
_RAISE = re.compile(r"\b(?:raise |throw new )(?:\w+\.)*(?!NotImplemented|Unsupported)([A-Z]\w*)")
_SPREAD = ("list_splat", "dictionary_splat", "spread_element", "variadic_argument")


class Arity(NamedTuple):
    least: int
    most: float


class Break(NamedTuple):
    file: EditedFile
    symbol: Symbol
    #: What it takes now; None if it is gone.
    arity: Arity | None


def missed_callers(change: Change) -> Findings:
    for file, symbol, arity in _breaks(change):
        callers = {call.caller.path: call.certainty for call in reversed(change.index.callers(symbol))}
        for path, certainty in callers.items():
            line = _unfit_call(change.source(path), bare(symbol.name), arity) if certainty != "possible" else None
            if line and (arity or not _is_defined(change, symbol) or path not in {it.path for it in change.files}):
                # JavaScript lets a call give too few or too many arguments.
                is_sure = certainty == "certain" and not (arity and re.search(r"\.[cm]?jsx?$", path))
                fate = "takes other arguments now" if arity else f"is no longer in `{file.path}`"
                message = f"Line {line} still calls `{symbol.name}`, which {fate}."
                yield Finding(Weight.BLOCK if is_sure else Weight.REMARK, message, path)


def public_api(change: Change) -> Findings:
    for file, symbol, arity in _breaks(change):
        if not _is_public(file.old, symbol):
            continue
        if arity:
            yield Finding(Weight.REMARK, f"Some calls of the public `{symbol.name}` no longer fit it.", file.path)
        else:
            # A method may still be inherited, and a definition may have moved.
            is_lost = symbol.kind != "constant" and not _is_defined(change, symbol)
            weight = change.if_not_called_for if is_lost else Weight.REMARK
            yield Finding(weight, f"The public `{symbol.name}` is removed.", file.path)


def removed_checks(change: Change) -> Findings:
    """Code that raised an error no longer does, and no test that the patch fixes was failing with that error."""
    product = [file for file in change.files if not file.is_test]
    if sum(_raised(file.new).total() - _raised(file.old).total() for file in product) >= 0:
        return
    cases = (case for run in change.report.runs.values() for case in run.cases)
    met = " ".join(case.message for case in cases if case.id in change.report.fixed)
    for file in product:
        for home, error in _raised(file.old) - _raised(file.new):
            if error not in met and any(symbol.name == home for symbol in file.new.symbols):
                message = f"`{home}` has lost a check that raised `{error}`, and no test calls for that."
                yield Finding(change.if_not_called_for, message, file.path)


def _raised(source: Source) -> Counter[tuple[str, str]]:
    """How often each definition raises each kind of error."""
    lines = enumerate(source.skeleton.split("\n") if source.language else (), 1)
    return Counter((source.home_of(line), found[1]) for line, code in lines for found in _RAISE.finditer(code))


def _breaks(change: Change) -> Iterator[Break]:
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
                yield Break(file, symbol, None)
            elif kept.count(name) == 1 and name in before and name in after:
                was, now = _arity(before[name]), _arity(after[name])
                if now.least > was.least or now.most < was.most:
                    yield Break(file, symbol, now)


def _arity(parameters: str) -> Arity:
    inner, replaced = re.sub(r"^\(|\)$|[=-]>", "", parameters), 1
    while replaced:
        inner, replaced = _NESTED.subn("_", inner)
    names = [name for part in inner.split(",") if (name := part.strip()) not in ("", "*", "/")]
    fixed = [name for name in names if not (_RECEIVER.match(name) or name.startswith("*") or "..." in name)]
    is_open = any(name.startswith("*") or "..." in name for name in names)
    return Arity(sum("=" not in name and "?:" not in name for name in fixed), math.inf if is_open else len(fixed))


def _unfit_call(source: Source, name: str, arity: Arity | None) -> int | None:
    for node in source.nodes:
        if not source.language or node.type not in source.language.calls:
            continue
        arguments = node.child_by_field_name("arguments")
        if arguments and bare(expression(source.language, node)) == f"{name}()":
            given = [child.type for child in arguments.named_children if not child.type.endswith("comment")]
            if not arity or not (arity.least <= len(given) <= arity.most or set(given) & set(_SPREAD)):
                return node.start_point[0] + 1
    return None


def _is_bound(source: Source, name: str) -> bool:
    """Whether a file still offers a name, by importing it or as an alias."""
    word = rf"(?<![\w$]){re.escape(name)}(?![\w$])"
    imports = (text(node) for node in source.nodes if re.match(r"import_|export_clause|use_declaration", node.type))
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
    top = re.escape(symbol.name.partition(".")[0])
    match source.path.rpartition(".")[2]:
        case "py" | "pyi":
            return not re.search(r"(^|[./])_(?!_init__\.py)", f"{source.path}/{symbol.name}")
        case "go":
            return bare(symbol.name)[0].isupper() and "internal/" not in source.path
        case "rs":
            return "pub " in header
        case "java":
            return "public " in header or "protected " in header
    is_exported = re.search(rf"\bexport\b[^(=;]*\b{top}\b|\bexports\b[^;(]*\b{top}\b", source.skeleton)
    return bool(is_exported) and "private " not in header and not bare(symbol.name).startswith(("_", "#"))
