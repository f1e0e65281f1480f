"""Chooses the code that model stages are handed, so that they need not spend calls asking for it."""

import posixpath
from collections import defaultdict

from patchtrail_agent.context.workspace_reader import NoSuchPlace, Reader, shortened
from patchtrail_code.languages.facts import bare, owner_of
from patchtrail_contracts.artifacts import Span
from patchtrail_contracts.search_results import Call, Findings, Symbol, Understanding

#: These count characters. Search is often wrong, so more of its code would cost more than the calls that it saves.
NAMED_BUDGET = 6000
FOUND_BUDGET = 2500
MOST_SYMBOLS = 5
MOST_OTHER_SYMBOLS = 3
MOST_MEMBERS = 30
OPENING = 15
#: The first definition is shown even if it is over the budget, up to this many lines.
LONGEST_SYMBOL = 190
#: A file this short is shown whole.
SHORT_FILE = 45
GUIDES = ("AGENTS.md", "CLAUDE.md")
LONGEST_GUIDE = 4000

#: The numbers of the lines that a prompt already holds, by file.
Shown = defaultdict[str, set[int]]


async def likely_code(reader: Reader, findings: Findings, understanding: Understanding) -> Shown:
    """The definitions that fit the budgets: those that the analysis names, then the best-ranked."""
    unawaited = [symbol for call in understanding.not_awaited for symbol in (call.caller, call.callee)]
    named = [*unawaited, *understanding.named]
    shown, spent = Shown(set), 0
    for symbol in dict.fromkeys([*named, *understanding.edit_points, *findings.symbols[:MOST_SYMBOLS]]):
        lines = await reader.lines(symbol.path)
        span = Span(symbol.path, 1, len(lines)) if len(lines) <= SHORT_FILE else _span(symbol)
        numbers = await reader.lines_to_show(span, LONGEST_SYMBOL) - shown.get(symbol.path, set())
        size = sum(len(lines[number - 1]) + 1 for number in numbers)
        budget = NAMED_BUDGET if symbol in named else FOUND_BUDGET
        is_long_class = symbol.kind == "class" and size > FOUND_BUDGET
        if not is_long_class and (not shown or spent + size <= budget):
            shown[symbol.path] |= numbers
            spent += size
    return shown


async def members(reader: Reader, symbol: Symbol, shown: Shown) -> str:
    """What a class holds, if it was too long to show."""
    if symbol.kind != "class" or not _is_unseen(symbol, shown):
        return ""
    inner = [bare(each.name) for each in await reader.outline(symbol.path) if owner_of(each.name) == symbol.name]
    names = list(dict.fromkeys(inner))[:MOST_MEMBERS]
    return f"{symbol.path}::{symbol.name} has: {' '.join(names)}" if names else ""


async def opening(reader: Reader, path: str) -> str:
    """Enough of a file to add an import or a changelog's entry."""
    try:
        return await reader.excerpt(path, await reader.lines_to_show(Span(path, 1, OPENING), OPENING))
    except NoSuchPlace:
        return ""


def other_findings(findings: Findings, understanding: Understanding, shown: Shown) -> str:
    """What search and understanding found beyond the code that is shown."""
    others: dict[str, list[str]] = defaultdict(list)
    symbols = dict.fromkeys([*understanding.named, *findings.symbols])
    for symbol in [s for s in symbols if _is_unseen(s, shown)][:MOST_OTHER_SYMBOLS]:
        others[symbol.path].append(symbol.name)
    named = [f"{path} ({', '.join(names)})" for path, names in others.items()]
    files = [file.path for file in findings.files[:4] if file.path not in shown and file.path not in others]
    into_shown = [c for c in understanding.call_chains if c and c[-1].callee.start in shown.get(c[-1].callee.path, ())]
    rows = {
        "Also ranked": ", ".join(named + files),
        "Call chain": next(map(_chain, into_shown), ""),
        "Called without await": "; ".join(
            f"{call.callee.name} at {call.caller.path}:{call.line}" for call in understanding.not_awaited[:5]
        ),
    }
    return "\n".join(f"{label}: {text}" for label, text in rows.items() if text)


async def guide(reader: Reader, folder: str = "") -> str:
    """A folder's instructions for agents, if it has any."""
    for name in GUIDES:
        path = posixpath.join(folder, name)
        try:
            lines = await reader.lines(await reader.followed(path))
        except NoSuchPlace:
            continue
        return f"--- {path}\n" + shortened("\n".join(lines), LONGEST_GUIDE)
    return ""


async def nearest_guide(reader: Reader, path: str) -> str:
    """The instructions closest to a file, unless those are the root's, which the prefix holds."""
    while path := posixpath.dirname(path):
        if found := await guide(reader, path):
            return found
    return ""


def _is_unseen(symbol: Symbol, shown: Shown) -> bool:
    return shown.get(symbol.path, set()).isdisjoint(range(symbol.start, symbol.end + 1))


def _span(symbol: Symbol) -> Span:
    return Span(symbol.path, symbol.start, symbol.end)


def _chain(calls: tuple[Call, ...]) -> str:
    return " > ".join([calls[0].caller.name, *(call.callee.name for call in calls)])
