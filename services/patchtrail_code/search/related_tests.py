"""Which test file a regression test for an issue belongs in."""

import heapq
from collections.abc import Mapping, Sequence

from patchtrail_code.graph.affected_tests import name_likeness, tests_naming
from patchtrail_code.graph.call_graph import Graph
from patchtrail_code.search.issue_clues import Clues
from patchtrail_code.search.shortlist import files_at
from patchtrail_contracts.search_results import RankedFile, Symbol

_FILES, _SYMBOLS = 5, 5
_IN_THE_ISSUE, _NAMED_LIKE, _USES = 3, 1.3, 0.3


def related_tests(
    graph: Graph,
    clues: Clues,
    files: Sequence[RankedFile],
    symbols: Sequence[Symbol],
    matching: Mapping[str, float],
    limit: int,
) -> tuple[str, ...]:
    """Tests that the issue names or reads like, that are named for its files and that use its symbols, best first."""
    scores = dict.fromkeys(graph.corpus.tests, 0.0) | dict(matching)
    for written in (*clues.paths, *{frame.path for frame in clues.frames}):
        for test in graph.corpus.tests.intersection(found := files_at(graph.corpus, written)):
            scores[test] = max(scores[test], _IN_THE_ISSUE / len(found))
    likely = {file.path: file.score / files[0].score for file in files[:_FILES] if file.score}
    for path, chance in likely.items():
        for test in graph.corpus.tests:
            scores[test] += _NAMED_LIKE * chance * name_likeness(path, test) ** 2
    for rank, symbol in enumerate(symbols[:_SYMBOLS] if likely else (), 1):
        # A test that names both a method and its class counts once, with the higher score.
        strongest = {test: value for test, value, _ in sorted(tests_naming(graph, symbol))}
        for test, value in strongest.items():
            scores[test] += _USES * value / rank
    return tuple(heapq.nsmallest(limit, scores, key=lambda test: (-scores[test], test)))
