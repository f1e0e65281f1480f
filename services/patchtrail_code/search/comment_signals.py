"""Signals from where a file says in plain words what it does: its opening, its comments and its names.

An issue is written in such words too, so a match here counts for more than one in the code.
"""

import re
from collections.abc import Mapping, Sequence
from math import fsum

from patchtrail_code.index import terms
from patchtrail_code.index.bm25 import saturated, score_scale
from patchtrail_code.index.corpus import Corpus
from patchtrail_code.languages import PATTERNS
from patchtrail_code.languages.facts import bare
from patchtrail_code.search.candidates import Candidate
from patchtrail_code.search.issue_clues import Clues

_OPENING_BYTES = 600
_TYPICAL_TERMS = 200
_LINE_COMMENT = re.compile(rf"(?:{PATTERNS.line_comment}) [^\n]*".encode())


def add_comment_signals(corpus: Corpus, clues: Clues, candidates: Sequence[Candidate]) -> None:
    rarities = {term: corpus.rarity_in_sources(term) for term in clues.combined_terms}
    weights = {term: weight * rarities[term] for term, weight in clues.combined_terms.items()}
    capped = {term: min(weight, 3) * rarities[term] for term, weight in clues.combined_terms.items()}
    for candidate in candidates:
        content = corpus.read(candidate.path)
        names = {bare(definition.name) for definition in corpus.facts(candidate.path).definitions}
        candidate.signals |= {
            "opening": _match(content[:_OPENING_BYTES], weights),
            "comments": _match(b" ".join(_LINE_COMMENT.findall(content)), weights),
            "best_name": max((_name_match(name, capped) for name in names), default=0),
        }
    for signal in ("opening", "comments", "best_name"):
        scale = score_scale(candidate.signals[signal] for candidate in candidates)
        for candidate in candidates:
            candidate.signals[signal] /= scale


def _match(text: bytes, weights: Mapping[str, float]) -> float:
    counts = terms.count_terms(text)
    length = counts.total() / _TYPICAL_TERMS
    return fsum(weights[term] * saturated(counts[term], length) for term in counts.keys() & weights.keys())


def _name_match(name: str, weights: Mapping[str, float]) -> float:
    """High when the issue has all the words of a name, as "vector context" has those of `vector_context`."""
    parts = terms.parts(name)
    shared = [weights[part] for part in parts if part in weights]
    return fsum(shared) * len(shared) / max(1, len(parts))
