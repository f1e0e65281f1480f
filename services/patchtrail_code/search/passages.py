"""The second pass of a search: reads the shortlisted files, and scores each function in them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, pairwise
from math import fsum, log
from typing import NamedTuple

from patchtrail_code.graph.call_graph import Graph
from patchtrail_code.index import terms as words
from patchtrail_code.index.bm25 import saturated, score_scale
from patchtrail_code.index.corpus import Corpus, rarity
from patchtrail_code.languages import PATTERNS
from patchtrail_code.search.candidates import Candidate, Passage
from patchtrail_code.search.issue_clues import Clues, shingles
from patchtrail_code.search.name_signals import add_name_signals
from patchtrail_contracts.search_results import Symbol

_TYPICAL_TERMS = 120
_LOOSE_LINES = 60
_LEAST_QUOTE_STRENGTH = 0.4
_BRANCH = re.compile(rb"\n[ \t}]*(?:if|elif|else|for|while|case|match|except|catch)\b")
_DOC_LINE = re.compile(rb"\s*(/[/*]|\*(/|\s|$))")
_COMMENT = re.compile(rf"{PATTERNS.block_comment}|(?:{PATTERNS.line_comment}) [^\n]*".encode(), re.DOTALL)


def _split(symbols: Sequence[Symbol], lines: list[bytes]) -> Iterator[tuple[Symbol | None, bytes]]:
    """Each outer function and class with its own text, then what belongs to none of them."""
    left = list(lines)
    outer: list[Symbol] = []
    for symbol in symbols:
        # A function that holds most of a file serves as a module, so the functions in it count separately.
        holder = outer[-1] if outer and outer[-1].kind != "class" and outer[-1].end - outer[-1].start < 400 else None
        if symbol.kind != "constant" and not (holder and symbol.end <= holder.end):
            outer.append(symbol)
    for symbol in reversed(outer):
        first = symbol.start - 1
        # Outside Python, what documents a function stands above it.
        while 0 < first <= len(left) and _DOC_LINE.match(left[first - 1]):
            first -= 1
        own = left[first : symbol.end]
        left[first : symbol.end] = [b""] * len(own)
        yield symbol, b"\n".join(own)
    left = list(filter(None, left))
    for start in range(0, len(left), _LOOSE_LINES):
        yield None, b"\n".join(left[start : start + _LOOSE_LINES])


class _Piece(NamedTuple):
    candidate: Candidate
    passage: Passage
    counts: Counter[str]
    #: The issue's pairs of terms, and its longer runs of words, that the text has too.
    pairs: set[tuple[str, str]]
    copied: set[tuple[bytes, ...]]
    #: The terms outside comments.
    code: set[str]


def _pieces(graph: Graph, clues: Clues, candidates: Sequence[Candidate]) -> Iterator[_Piece]:
    runs, pairs = set(chain.from_iterable(map(shingles, clues.phrases))), set(clues.pairs)
    for candidate in candidates:
        branches = 0
        for symbol, text in _split(graph.symbols(candidate.path), graph.corpus.read(candidate.path).split(b"\n")):
            tokens = words.tokens(text)
            terms = list(chain.from_iterable(map(words.terms_of, tokens)))
            passage = Passage(symbol or Symbol(candidate.path, "", 0, 0))
            own_branches = len(_BRANCH.findall(text))
            branches += own_branches
            passage.signals = {"size": log(1 + len(terms)) / 5, "branches": log(1 + own_branches) / 3}
            if symbol:
                candidate.passages.append(passage)
            code = set(words.terms(_COMMENT.sub(b"", text)))
            yield _Piece(
                candidate,
                passage,
                Counter(terms),
                pairs.intersection(pairwise(terms)),
                runs.intersection(shingles(tokens)),
                code,
            )
        # Faults lie in logic, and seldom in tables or in long documentation.
        candidate.signals["logic"] = log((1 + branches) / graph.corpus.lengths[candidate.path]) / 2


def score_passages(graph: Graph, clues: Clues, candidates: Sequence[Candidate]) -> None:
    pieces = list(_pieces(graph, clues, candidates))
    weights = _term_weights(graph.corpus, clues, pieces)
    for piece in pieces:
        _weigh_words(clues, piece, weights)
    _weigh_pairs(clues, pieces)
    _weigh_quotes(pieces)
    for signal in ("words", "title_words", "prose_words", "code_words", "code_title", "cover", "pairs"):
        scale = score_scale(piece.passage.signals[signal] for piece in pieces)
        for candidate, passage, *_ in pieces:
            passage.signals[signal] /= scale
            name = passage.symbol.name
            candidate.note(f"passage_{signal}", passage.signals[signal], f"closest passage: {name}" if name else "")
    add_name_signals(graph.corpus, clues, candidates, weights)
    for candidate in candidates:
        best = sorted((passage.first_score for passage in candidate.passages), reverse=True)[:3]
        candidate.signals |= {"best_passage": sum(best[:1]) / 4, "best_passages": sum(best) / 8}


def _term_weights(corpus: Corpus, clues: Clues, pieces: Sequence[_Piece]) -> dict[str, float]:
    """A term counts for more the rarer it is, both in the repository and among these passages."""
    query = {*clues.terms, *clues.title_terms}
    holders = Counter(term for piece in pieces for term in piece.counts.keys() & query)
    return {term: (corpus.rarity_in_sources(term) + rarity(holders[term], len(pieces))) / 2 for term in query}


def _weigh_words(clues: Clues, piece: _Piece, weights: Mapping[str, float]) -> None:
    signals, counts = piece.passage.signals, piece.counts
    length = counts.total() / _TYPICAL_TERMS
    matched = {term: weights[term] * saturated(counts[term], length) for term in counts.keys() & weights.keys()}
    in_code = {term: value for term, value in matched.items() if term in piece.code}
    context = {*matched, *words.terms(f"{piece.candidate.path} {piece.passage.symbol.name}")}
    for signal, found, query in (
        ("words", matched, clues.terms),
        ("title_words", matched, clues.title_terms),
        ("prose_words", matched, clues.prose_terms),
        ("code_words", in_code, clues.terms),
        ("code_title", in_code, clues.title_terms),
        ("cover", {term: weights[term] for term in context & clues.title_terms.keys()}, clues.title_terms),
    ):
        signals[signal] = fsum(value * query.get(term, 0) for term, value in found.items())


def _weigh_pairs(clues: Clues, pieces: Sequence[_Piece]) -> None:
    by_file: defaultdict[Candidate, set[tuple[str, str]]] = defaultdict(set)
    for piece in pieces:
        by_file[piece.candidate] |= piece.pairs
    holders = Counter(chain.from_iterable(by_file.values()))
    weights = {pair: clues.pairs[pair] * rarity(count, len(by_file)) for pair, count in holders.items()}
    for piece in pieces:
        piece.passage.signals["pairs"] = fsum(weights[pair] for pair in piece.pairs)
    totals = {candidate: fsum(weights[pair] for pair in pairs) for candidate, pairs in by_file.items()}
    for candidate, total in totals.items():
        candidate.signals["pairs"] = total / score_scale(totals.values())


def _weigh_quotes(pieces: Sequence[_Piece]) -> None:
    copies = Counter(run for piece in pieces for run in piece.copied)
    for piece in pieces:
        piece.passage.signals["quoted"] = strength = log(1 + fsum(1 / copies[run] for run in piece.copied))
        if strength > _LEAST_QUOTE_STRENGTH:
            quote = b" ".join(min(piece.copied, key=lambda run: (copies[run], -sum(map(len, run)), run)))
            piece.candidate.note("quoted", strength, f"holds the issue's text “{quote.decode(errors='replace')}”")
