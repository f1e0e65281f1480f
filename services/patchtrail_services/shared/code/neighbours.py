"""The third pass of a search: a file gains from the good candidates and matching tests that lead to it."""

import heapq
from collections.abc import Mapping, Sequence
from math import log

from patchtrail_services.shared.code.candidates import Candidate
from patchtrail_services.shared.code.clues import Clues
from patchtrail_services.shared.code.graph import Graph, module_name
from patchtrail_services.shared.code.impact import name_likeness
from patchtrail_services.shared.code.shortlist import path_scores, word_scores

_LEADERS = 5
_CALLING_PASSAGES = 8
_PASSAGE_WEIGHTS = {"words": 2, "title_words": 1, "named": 0.5, "named_title": 0.5, "both_named": 0.5, "frame": 0.5}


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
        for path in graph.imported_files(leader.path) & by_path.keys():
            by_path[path].note("imported", 1 / rank, f"imported by {leader.path}")

    passages = [passage for candidate in candidates for passage in candidate.passages]
    by_symbol = {passage.symbol: passage for passage in passages}
    callers = heapq.nlargest(_CALLING_PASSAGES, passages, key=lambda passage: passage.score(_PASSAGE_WEIGHTS))
    for rank, caller in enumerate(callers, 1):
        for call in graph.callees(caller.symbol) if caller.symbol.kind != "class" else ():
            if callee := by_symbol.get(call.callee):
                callee.signals.setdefault("called", rank**-0.5)
                if call.callee.path != caller.symbol.path:
                    by_path[call.callee.path].note("called", rank**-0.5, f"called by {caller.symbol.name}")

    for candidate in candidates:
        importers = len(graph.corpus.mentioning(module_name(candidate.path)))
        candidate.signals["known"] = log(1 + importers) / 5
        for rank, test in enumerate(list(tests)[:8], 1):
            candidate.note("tested", name_likeness(candidate.path, test) / rank**0.5, f"matching test {test}")
