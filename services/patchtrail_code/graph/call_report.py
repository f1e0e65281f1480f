"""Reports the key functions, call chains and callers of the code that search found."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache

from patchtrail_code.graph.affected_tests import tests_for
from patchtrail_code.graph.call_graph import Graph
from patchtrail_code.graph.missing_awaits import MissingAwaits
from patchtrail_code.languages.facts import bare
from patchtrail_contracts.search_results import Call, Findings, Symbol, Understanding

_LEAST_CHANCE = 0.005
_KEY_FUNCTIONS = 8
_EDIT_POINTS = 3
_CALLER_FILES = 25
_CHAIN_LENGTH = 4
_CHAIN_BUDGET = 60
_MAX_CHAINS = 6
_MAX_CALLERS = 30

Callees = Callable[[Symbol], list[Call]]


def understand(graph: Graph, issue_names: Sequence[str], findings: Findings) -> Understanding:
    # A ranking is padded to a fixed length, and the padding is no place to start from.
    unlikely = {file.path for file in findings.files if file.score < _LEAST_CHANCE}
    findings = findings.replace(symbols=tuple(symbol for symbol in findings.symbols if symbol.path not in unlikely))
    functions = [symbol for symbol in findings.symbols if symbol.kind in ("function", "method")]
    key = (functions or list(findings.symbols))[:_KEY_FUNCTIONS]
    callees = cache(lambda symbol: [call for call in graph.callees(symbol) if call.certainty != "possible"])
    callers = cache(lambda symbol: graph.callers(symbol, source_files=_CALLER_FILES, test_files=0))

    chains = _chains(_entry_points(graph, issue_names, findings), key, callees)
    for symbol in key[:_EDIT_POINTS]:
        if not any(call.callee == symbol for chain in chains for call in chain):
            chains += _chain_up(symbol, callers)

    nearby = [call for symbol in key for call in callees(symbol)] + [call for chain in chains for call in chain]
    nearby += [call for symbol in key[:_EDIT_POINTS] for call in callers(symbol) if call.certainty != "possible"]
    not_awaited = MissingAwaits(graph).missed(list(dict.fromkeys(nearby)))

    # A missing await is fixed in the caller.
    suspects = [call.caller for call in not_awaited[:2] if call.caller.kind != "module"]
    edit_points = list(dict.fromkeys([*suspects, *findings.symbols[:_EDIT_POINTS]]))
    ranges = defaultdict(list)
    for symbol in edit_points:
        ranges[symbol.path].append((symbol.start, symbol.start))
    return Understanding(
        key_functions=tuple(key),
        call_chains=tuple(chains[:_MAX_CHAINS]),
        edit_points=tuple(edit_points),
        affected_callers=tuple(
            call for symbol in edit_points for call in callers(symbol)[: _MAX_CALLERS // len(edit_points)]
        ),
        affected_tests=tuple(test for test, _ in tests_for(graph, ranges, quick=True)[:10]),
        not_awaited=tuple(not_awaited),
        signatures=tuple(filter(None, (_signature(graph, symbol) for symbol in key))),
    )


def _entry_points(graph: Graph, issue_names: Sequence[str], findings: Findings) -> list[Symbol]:
    """Functions that the issue names, and then those that search found."""
    named: list[Symbol] = []
    for name in issue_names:
        spelled = name if graph.corpus.defining(name) else bare(name)
        if 0 < len(graph.corpus.defining(spelled)) <= 2:
            named += graph.find(spelled, test_files=0)[:2]
    entries = [symbol for symbol in (*named[:8], *findings.symbols) if symbol.kind in ("function", "method")]
    return list(dict.fromkeys(entries))


def _chains(entries: Sequence[Symbol], key: Sequence[Symbol], callees: Callees) -> list[tuple[Call, ...]]:
    """The shortest call chains from entry points to key functions, without those that a longer chain holds."""
    chains: list[tuple[Call, ...]] = []
    queue: list[tuple[Symbol, Symbol, tuple[Call, ...]]] = [(entry, entry, ()) for entry in entries]
    seen = {(entry, entry) for entry in entries}
    files = {symbol.path for symbol in (*entries, *key)}
    for entry, symbol, chain in queue:
        if len(chain) == _CHAIN_LENGTH or (chain and len(seen) > _CHAIN_BUDGET * len(entries)):
            continue
        for call in callees(symbol):
            is_near = call.callee.path in files or not chain
            if is_near and call.callee.kind != "class" and (entry, call.callee) not in seen:
                seen.add((entry, call.callee))
                queue.append((entry, call.callee, (*chain, call)))
                if call.callee in key:
                    chains.append((*chain, call))
    whole = [chain for chain in chains if not any(set(chain) < set(other) for other in chains)]
    return sorted(whole, key=lambda chain: min(key.index(call.callee) for call in chain if call.callee in key))[:4]


def _chain_up(symbol: Symbol, callers: Callees) -> list[tuple[Call, ...]]:
    """The most certain chain of callers, for a symbol that no entry point reaches."""
    chain: list[Call] = []
    while len(chain) < 2 and symbol.kind != "module":
        passed = {symbol, *(call.callee for call in chain)}
        call = next((each for each in callers(symbol) if each.caller not in passed), None)
        if call is None:
            break
        chain.insert(0, call)
        symbol = call.caller
    return [tuple(chain)] if chain else []


def _signature(graph: Graph, symbol: Symbol) -> str | None:
    definition = graph.resolver.definitions(symbol.path).get(symbol.name)
    if definition is None or not definition.parameters:
        return None
    returns = f" -> {definition.returns}" if definition.returns else ""
    return f"{'async ' * definition.is_async}{symbol.name}{definition.parameters}{returns}"
