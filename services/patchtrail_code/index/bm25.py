"""BM25 scores of a tree's files, by their words and by their paths."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from patchtrail_code.index.corpus import Corpus, rarity

_K1, _B = 1.2, 0.75


def word_scores(
    corpus: Corpus, query: Mapping[str, float], among: frozenset[str], field: Callable[[str], str] = str
) -> dict[str, float]:
    """BM25, with the statistics of the files in `among`."""
    lengths, mean = corpus.lengths, corpus.mean_length(among)
    scores: defaultdict[str, float] = defaultdict(float)
    for term, weight in query.items():
        counts = corpus.postings(field(term))
        holders = list(filter(among.__contains__, counts))
        weight *= rarity(len(holders), len(among))
        for path in holders:
            scores[path] += weight * saturated(counts[path], lengths[path] / mean)
    return scores


def path_scores(corpus: Corpus, query: Mapping[str, float], among: frozenset[str]) -> dict[str, float]:
    scores: defaultdict[str, float] = defaultdict(float)
    for term, weight in query.items():
        holders = [path for path in corpus.path_postings.get(term, ()) if path in among]
        for path in holders:
            scores[path] += weight * rarity(len(holders), len(among))
    return scores


def score_scale(scores: Iterable[float]) -> float:
    """What to divide scores by. It exceeds the best, so that the best of several poor matches does not look good."""
    return max(scores, default=0) + 2


def saturated(count: float, relative_length: float) -> float:
    """BM25's term frequency."""
    return count * (_K1 + 1) / (count + _K1 * (1 - _B + _B * relative_length))
