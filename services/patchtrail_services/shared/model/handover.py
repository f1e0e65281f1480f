"""Chooses the code that model stages are handed, so that they need not spend calls asking for it."""

import posixpath
import re
from collections.abc import Iterable

from patchtrail_contracts.code import Call, Findings, Symbol, Understanding
from patchtrail_contracts.reasoning import Span
from patchtrail_services.shared.model.reading import NoSuchPlace, Reader, covered, shortened

CODE_BUDGET = 7000
MOST_SYMBOLS = 5
LONGEST_SYMBOL = 70
#: A file this short is shown whole.
SHORT_FILE = 45
TEST_HEAD = 20
GUIDES = ("AGENTS.md", "CLAUDE.md")
LONGEST_GUIDE = 4000


async def likely_code(reader: Reader, findings: Findings, understanding: Understanding) -> tuple[list[str], list[Span]]:
    """The best-ranked definitions that fit the budget, and the spans that they cover."""
    unawaited = [symbol for call in understanding.not_awaited for symbol in (call.caller, call.callee)]
    pieces: list[str] = []
    shown: list[Span] = []
    ranked = dict.fromkeys([*understanding.edit_points[:3], *unawaited, *findings.symbols[:MOST_SYMBOLS]])
    for symbol in ranked:
        length = len(await reader.lines(symbol.path))
        whole = length <= SHORT_FILE
        span = Span(symbol.path, 1, length) if whole else _span(symbol)
        text, seen = await reader.excerpt(span, LONGEST_SYMBOL, "" if whole else symbol.name, known=shown)
        if text and sum(map(len, pieces)) + len(text) <= CODE_BUDGET:
            pieces.append(text)
            shown += seen
    return pieces, shown


def leads(findings: Findings, understanding: Understanding, shown: Iterable[Span]) -> str:
    """What search and understanding found beyond the code that is shown."""
    spans = list(shown)
    others = [f"{s.path}::{s.name}" for s in findings.symbols if not covered(_span(s), spans)][:5]
    named = {span.path for span in spans} | {symbol.path for symbol in findings.symbols}
    files = [file.path for file in findings.files if file.path not in named]
    rows = {
        "Also ranked": ", ".join(others + files[: max(3, len(findings.files) - 7)]),
        "Call chains": "; ".join(_chain(chain) for chain in understanding.call_chains[:3] if chain),
        "Called without await": "; ".join(
            f"{call.callee.name} at {call.caller.path}:{call.line}" for call in understanding.not_awaited[:5]
        ),
    }
    return "\n".join(f"{label}: {text}" for label, text in rows.items() if text)


async def example_test(reader: Reader, findings: Findings, issue: str) -> str:
    """The head of the likeliest test file and its most related test: enough to add one beside it."""
    if not findings.tests:
        return ""
    path = findings.tests[0]
    lines = await reader.lines(path)
    pieces = [f"Test files: {', '.join(findings.tests[:4])}"]
    if len(lines) <= SHORT_FILE:
        return "\n".join([*pieces, await reader.show(Span(path, 1, len(lines)))])
    wanted = _names(issue) | {symbol.name.rpartition(".")[2] for symbol in findings.symbols[:5]}
    symbols = await reader.outline(path)
    tests = {s: _names("\n".join([s.name, *lines[s.start - 1 : s.end]])) & wanted for s in symbols if s.kind != "class"}
    spread = {name: sum(name in names for names in tests.values()) for name in wanted}
    pieces.append(await reader.show(Span(path, 1, min([TEST_HEAD, *(max(1, s.start - 1) for s in symbols)]))))
    if tests:
        best = max(tests, key=lambda test: sum(1 / spread[name] for name in sorted(tests[test])))
        pieces.append(await reader.show(Span(path, best.start, min(best.end, best.start + 30)), best.name))
    return "\n".join(pieces)


async def guide(reader: Reader, folder: str = "") -> str:
    """A folder's instructions for agents, if it has any."""
    for name in GUIDES:
        path = posixpath.join(folder, name)
        try:
            return f"--- {path}\n" + shortened("\n".join(await reader.lines(path)), LONGEST_GUIDE)
        except NoSuchPlace:
            continue
    return ""


async def nearest_guide(reader: Reader, path: str) -> str:
    """The instructions closest to a file, unless those are the root's, which the prefix holds."""
    while path := posixpath.dirname(path):
        if found := await guide(reader, path):
            return found
    return ""


def _span(symbol: Symbol) -> Span:
    return Span(symbol.path, symbol.start, symbol.end)


def _chain(calls: tuple[Call, ...]) -> str:
    return " > ".join([calls[0].caller.name, *(call.callee.name for call in calls)])


def _names(text: str) -> set[str]:
    return set(re.findall(r"[A-Za-z_]\w{3,}", text))
