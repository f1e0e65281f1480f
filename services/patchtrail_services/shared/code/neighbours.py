"""The third pass of a search: a file gains from the good candidates and matching tests that lead to it."""

import heapq
from collections.abc import Mapping, Sequence

from patchtrail_services.shared.code.candidates import Candidate
from patchtrail_services.shared.code.clues import Clues
from patchtrail_services.shared.code.graph import Graph
from patchtrail_services.shared.code.impact import name_likeness
from patchtrail_services.shared.code.shortlist import path_scores, word_scores

_LEADERS = 5
_CALLING_PASSAGES = 12


def matching_tests(graph: Graph, clues: Clues) -> dict[str, float]:
    """The tests that read most like the issue, best first, scored up to 1."""
    corpus = graph.corpus
    scores: dict[str, float] = {}
    for share, table in (
        (0.55, word_scores(corpus, clues.terms, corpus.tests)),
        (0.3, word_scores(corpus, clues.title_terms, corpus.tests)),
        (0.15, path_scores(corpus, clues.title_terms, corpus.tests)),
    ):
        best = max(table.values(), default=1)
        for path, score in table.items():
            scores[path] = scores.get(path, 0) + share * score / best
    return dict(heapq.nsmallest(20, scores.items(), key=lambda item: (-item[1], item[0])))


def connect(graph: Graph, candidates: Sequence[Candidate], tests: Mapping[str, float]) -> None:
    """`candidates` come best first."""
    by_path = {candidate.path: candidate for candidate in candidates}
    for rank, leader in enumerate(candidates[:_LEADERS], 1):
        # No file is its own neighbour, which alone would cost the leaders their lead.
        leader.signals["leader"] = 1 / rank
        imported = graph.imported_files(leader.path)
        for path in imported & by_path.keys():
            by_path[path].note("imported", 1 / rank, f"imported by {leader.path}")
            signals = by_path[path].signals
            signals["imported_sum"] = signals.get("imported_sum", 0) + 1 / rank**0.5 / 2
        for other in candidates:
            if other.path.rpartition("/")[0] == leader.path.rpartition("/")[0]:
                other.signals["folder"] = other.signals.get("folder", 0) + rank**-0.5 / 2

    passages = [passage for candidate in candidates for passage in candidate.passages]
    by_symbol = {passage.symbol: passage for passage in passages}
    callers = heapq.nlargest(_CALLING_PASSAGES, passages, key=lambda passage: passage.promise)
    for rank, caller in enumerate(callers, 1):
        symbol = caller.symbol
        for call in graph.callees(symbol) if symbol.kind != "class" else ():
            if callee := by_symbol.get(call.callee):
                callee.signals.setdefault("called", rank**-0.5)
                if call.callee.path != symbol.path:
                    by_path[call.callee.path].note("called", rank**-0.5, f"called by {symbol.name}")

    for candidate in candidates:
        for rank, test in enumerate(list(tests)[:8], 1):
            if (likeness := name_likeness(candidate.path, test)) > 0.25:
                candidate.note("tested", likeness / rank**0.5, f"matching test {test}")
