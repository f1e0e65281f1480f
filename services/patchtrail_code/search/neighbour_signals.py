"""The third pass of a search: a file gains from the good candidates and matching tests that lead to it."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from posixpath import dirname

from patchtrail_code.graph.affected_tests import name_likeness
from patchtrail_code.graph.call_graph import Graph, module_name
from patchtrail_code.index import terms
from patchtrail_code.index.bm25 import path_scores, word_scores
from patchtrail_code.languages import language_of
from patchtrail_code.languages.facts import bare
from patchtrail_code.search.candidates import Candidate
from patchtrail_code.search.issue_clues import Clues

_TOP_FILES = 6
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


def _used(graph: Graph, user: str, imported: Iterable[str]) -> Iterable[str]:
    """Where an import brings a whole package, only the files whose names are used count."""
    if not (language := language_of(user)) or not language.imports_packages:
        return imported
    said = set(terms.tokens(graph.corpus.read(user)))
    return [path for path in imported if any(bare(each.name).encode() in said for each in graph.symbols(path))]


def _named(graph: Graph, user: str, paths: Iterable[str]) -> Iterable[str]:
    """Injected services and plug-ins are asked for by name, with no import. A name of one word may be chance."""
    for path in paths:
        name = module_name(path)
        if path != user and len(terms.parts(name)) > 1 and user in graph.corpus.postings(terms.whole(name)):
            yield path


def add_neighbour_signals(
    graph: Graph, candidates: Sequence[Candidate], probabilities: Mapping[str, float], tests: Mapping[str, float]
) -> None:
    """A file passes its chance of being the right one on to its folder, and to what it imports or names."""
    by_path = {candidate.path: candidate for candidate in candidates}
    folders: defaultdict[str, float] = defaultdict(float)
    for path, chance in probabilities.items():
        folders[dirname(path)] += chance
    for path, candidate in by_path.items():
        candidate.signals |= {"folder": 2 * (folders[dirname(path)] - probabilities[path]), "imported_by_likely": 0}
    for rank, leader in enumerate(heapq.nlargest(_TOP_FILES, probabilities, key=probabilities.__getitem__), 1):
        # A top file gains nothing from itself, so without this signal its neighbours would overtake it.
        by_path[leader].signals["leader"] = 1 / rank
        for path in _used(graph, leader, graph.imported_files(leader) & by_path.keys()):
            by_path[path].note("imported", 1 / rank, f"used by {leader}")
            by_path[path].signals["imported_by_likely"] += 2 * probabilities[leader]
        for path in _named(graph, leader, by_path.keys() - graph.imported_files(leader)):
            by_path[path].note("named_by", 1 / rank, f"named in {leader}")

    passages = [passage for candidate in candidates for passage in candidate.passages]
    by_symbol = {passage.symbol: passage for passage in passages}
    callers = heapq.nlargest(_CALLING_PASSAGES, passages, key=lambda passage: passage.first_score)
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
