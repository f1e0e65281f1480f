"""Chooses the code that model stages are handed, so that they need not spend calls asking for it."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from patchtrail_agent.context.workspace_reader import NoSuchPlace, Reader
from patchtrail_code import signatures
from patchtrail_code.languages.facts import bare, owner_of
from patchtrail_code.languages.file_roles import is_prose
from patchtrail_contracts.artifacts import Span
from patchtrail_contracts.search_results import Call, Findings, Symbol, Understanding
from patchtrail_contracts.text import first_few

#: These count characters. Search is often wrong, so more of its code would cost more than the calls that it saves.
NAMED_BUDGET = 24_000
FOUND_BUDGET = 5000
READ_BUDGET = 12_000
TO_EDIT_BUDGET = 16_000
LONGEST_CLASS = 8000
LONGEST_SIGNATURE = 120
MOST_SYMBOLS = 5
MOST_MEMBERS = 80
MOST_CALLERS = 12
#: These count lines. A file this short is shown whole.
SHORT_FILE = 45
LONGEST_SYMBOL = 300
LONGEST_OPENING = 60
PROSE_OPENING = 25
_OVERLOAD = re.compile(r"\s*@(\w+\.)?overload\b")


class Handout:
    """Gives pieces of the code as text, each line only once in a prompt."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._shown: defaultdict[str, set[int]] = defaultdict(set)

    async def named(self, understanding: Understanding) -> list[str]:
        """The definitions that the analysis names. One that does not fit is listed instead."""
        unawaited = [symbol for call in understanding.not_awaited for symbol in (call.caller, call.callee)]
        pieces = await self.lines(await self._definitions([*unawaited, *understanding.named]), NAMED_BUDGET)
        for symbol in understanding.named:
            spans = await self._definitions([symbol])
            if not (spans and all(span.end in self._shown.get(span.path, ()) for span in spans)):
                pieces.append(await self._summary(symbol))
        return pieces

    async def leads(self, findings: Findings, understanding: Understanding) -> list[str]:
        """What search and the call graph suggest beyond that."""
        ranked = [*understanding.edit_points, *findings.symbols[:MOST_SYMBOLS]]
        # Where the analysis has named code, search's guesses are seldom worth more than their names.
        pieces = [] if self._shown else await self.lines(await self._definitions(ranked), FOUND_BUDGET)
        unseen = {(it.path, it.name): it for it in ranked if not self._has_any(it)}.values()
        mentioned = {*self._shown, *(symbol.path for symbol in unseen)}
        others = [f"{symbol.path}::{await self._signature(symbol)}" for symbol in unseen]
        others += [file.path for file in findings.files[:4] if file.path not in mentioned]
        chains = [chain for chain in understanding.call_chains if chain and self._has_any(chain[-1].callee)]
        unawaited = [f"{it.callee.name} at {it.caller.path}:{it.line}" for it in understanding.not_awaited[:5]]
        rows = {
            "Also ranked": "; ".join(others),
            "Call chains": "; ".join(
                " > ".join([it[0].caller.name, *(c.callee.name for c in it)]) for it in chains[:2]
            ),
            "Called without await": "; ".join(unawaited),
            "Search is unsure": " ".join(findings.uncertain),
        }
        into_shown = [call for call in understanding.affected_callers if self._has_any(call.callee)]
        return [*pieces, callers(into_shown), *(f"{label}: {text}" for label, text in rows.items() if text)]

    async def lines(self, spans: Iterable[Span], budget: int) -> list[str]:
        """The spans that fit, tried in order."""
        chosen: defaultdict[str, set[int]] = defaultdict(set)
        for span in spans:
            lines = await self._reader.lines(span.path)
            numbers = await self._reader.lines_to_show(span, LONGEST_SYMBOL) - self._shown.get(span.path, set())
            if numbers and (size := sum(len(lines[number - 1]) + 1 for number in numbers)) <= budget:
                budget -= size
                chosen[span.path] |= numbers
                self._shown[span.path] |= numbers
        return [await self._reader.excerpt(path, numbers) for path, numbers in chosen.items()]

    async def files_to_edit(self, paths: Sequence[str], reader: Reader) -> list[str]:
        """Each file as `reader` has it: whole while there is room, and else its opening and its outline."""
        pieces, room = [], TO_EDIT_BUDGET
        for path in paths:
            try:
                lines = await reader.lines(path)
            except NoSuchPlace:
                continue
            is_unedited = path in await self._reader.paths() and lines == await self._reader.lines(path)
            shown = self._shown.get(path, set()) if is_unedited else set()
            unseen = [number for number in range(1, len(lines) + 1) if number not in shown]
            fits = not is_prose(path) and sum(len(lines[number - 1]) + 1 for number in unseen) <= room // 2
            if room > 0:
                pieces.append(await reader.excerpt(path, unseen) if fits else await _opening(reader, path, shown))
                room -= len(pieces[-1])
        return pieces

    async def _definitions(self, symbols: Iterable[Symbol]) -> list[Span]:
        """A long class is left out, and so is an overload's stub."""
        spans = []
        for symbol in dict.fromkeys(symbols):
            lines = await self._reader.lines(symbol.path)
            if len(lines) <= SHORT_FILE:
                spans.append(Span(symbol.path, 1, len(lines)))
                continue
            for each in [it for it in await self._reader.outline(symbol.path) if it.name == symbol.name] or [symbol]:
                text = lines[each.start - 1 : each.end]
                is_stub = each.kind != "class" and any(map(_OVERLOAD.match, text[:3]))
                if not (is_stub or (each.kind == "class" and sum(map(len, text)) > LONGEST_CLASS)):
                    spans.append(Span(each.path, each.start, each.end))
        return spans

    async def _summary(self, symbol: Symbol) -> str:
        place = f"{symbol.path}::{symbol.name}"
        inner = [each for each in await self._reader.outline(symbol.path) if owner_of(each.name) == symbol.name]
        if symbol.kind == "class" and inner:
            return f"{place} is a long class. It has: {_outline(inner, bare)}"
        return f"{place} ({symbol.start}-{symbol.end}) is too long to show in full here; read it if you need it."

    async def _signature(self, symbol: Symbol) -> str:
        parameters = await asyncio.to_thread(signatures, symbol.path, await self._reader.content(symbol.path))
        signature = " ".join(parameters.get(symbol.name, "").split())
        return symbol.name + (signature if len(signature) <= LONGEST_SIGNATURE else "(…)")

    def _has_any(self, symbol: Symbol) -> bool:
        return not self._shown.get(symbol.path, set()).isdisjoint(range(symbol.start, symbol.end + 1))


def callers(calls: Sequence[Call]) -> str:
    rows = [f"{it.caller.name} ({it.caller.path}:{it.line}) calls {it.callee.name}" for it in dict.fromkeys(calls)]
    return f"Callers: {'; '.join(first_few(rows, MOST_CALLERS))}" if rows else ""


async def _opening(reader: Reader, path: str, shown: set[int]) -> str:
    """Enough of a file to add an import or a changelog's entry, and to find the rest."""
    symbols = await reader.outline(path)
    bodies = [symbol.start - 1 for symbol in symbols if symbol.kind != "constant"]
    last = min([PROSE_OPENING if is_prose(path) else LONGEST_OPENING, *bodies])
    head = await reader.excerpt(path, await reader.lines_to_show(Span(path, 1, last), last) - shown)
    return "\n".join(filter(None, [head, f"{path} defines: {_outline(symbols, str)}" if symbols else ""]))


def _outline(symbols: Sequence[Symbol], spell: Callable[[str], str]) -> str:
    return ", ".join(first_few([f"{spell(symbol.name)}:{symbol.start}" for symbol in symbols], MOST_MEMBERS))
