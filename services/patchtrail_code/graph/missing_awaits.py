"""Finds asynchronous calls whose result nothing waits for."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache

from patchtrail_code.graph.call_graph import Graph
from patchtrail_code.languages import PATTERNS, language_of
from patchtrail_code.languages.facts import bare
from patchtrail_code.languages.language import text
from patchtrail_code.languages.syntax import expression, line_of, matches
from patchtrail_contracts.search_results import Call, Symbol

_MAX_WRAPPERS = 3


class MissingAwaits:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self._uses = lru_cache(maxsize=None)(self._read_uses)

    def missed(self, calls: Sequence[Call]) -> list[Call]:
        return [call for call in calls if self._is_async(call.callee) and self._is_dropped(call)]

    def _is_async(self, symbol: Symbol, depth: int = _MAX_WRAPPERS) -> bool:
        """True also of a plain function that returns what an asynchronous one gave it."""
        definition = self.graph.resolver.definitions(symbol.path).get(symbol.name)
        if definition is None or definition.kind == "class":
            return False
        if definition.is_async or definition.returns or not depth:
            return definition.is_async
        inner = (call for call in self.graph.callees(symbol) if call.certainty != "possible")
        return any(self._is_async(call.callee, depth - 1) and "returned" in self._use(call) for call in inner)

    def _is_dropped(self, call: Call) -> bool:
        use = self._use(call)
        if "kept" not in use:
            return "dropped" in use
        lines = self.graph.corpus.read(call.caller.path).split(b"\n")
        rest = b"\n".join(lines[call.line - 1 : None if call.caller.kind == "module" else call.caller.end])
        name = re.escape(use["kept"])
        waited = rf"\b(await|return|yield)\s+{name}\b|\b{name}\s*\.({PATTERNS.waiting_members})"
        handed_on = rf"(\w(?<!\bif)(?<!\bwhile)\(|[\[,=:{{])\s*{name}\s*[,;)\]}}\n]"
        return not re.search(f"{waited}|{handed_on}", rest.decode(errors="replace") + "\n")

    def _use(self, call: Call) -> dict[str, str]:
        for callee, use in self._uses(call.caller.path).get(call.line, ()):
            target = self.graph.target(callee, call.caller.path, call.caller.name.replace("<module>", ""))
            if bare(callee) == bare(call.callee.name) or (target and target[:2] == self._place(call.callee)):
                return use
        return {}

    def _place(self, symbol: Symbol) -> tuple[object, ...]:
        return symbol.path, self.graph.resolver.definitions(symbol.path).get(symbol.name)

    def _read_uses(self, path: str) -> dict[int, list[tuple[str, dict[str, str]]]]:
        """By line: each callee, and what becomes of its result."""
        uses = defaultdict(list)
        content = self.graph.corpus.read(path)
        language = language_of(path, content)
        if language and language.unawaited:
            for match in matches(language, language.unawaited, content):
                variable = text(match.pop("variable")[0]) if "variable" in match else ""
                for use, (node, *_) in match.items():
                    uses[line_of(node)].append((expression(language, node).removesuffix("()"), {use: variable}))
        return uses
