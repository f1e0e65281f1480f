"""The second pass of a search: reads the shortlisted files, and scores each function in them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, pairwise
from math import fsum, log
from typing import NamedTuple

from patchtrail_contracts.code import Symbol
from patchtrail_services.shared.code import words
from patchtrail_services.shared.code.candidates import Candidate, Passage, saturated
from patchtrail_services.shared.code.clues import Clues, shingles
from patchtrail_services.shared.code.corpus import rarity
from patchtrail_services.shared.code.facts import bare, owner_of
from patchtrail_services.shared.code.graph import Graph
from patchtrail_services.shared.code.shortlist import files_at

#: How promising a passage looks before the files are ranked.
PROMISE = {
    **dict.fromkeys(("words", "code_words", "cover"), 1.0),
    **dict.fromkeys(
        ("name_words", "title_name_words", "owner_words", "inner_frame", "branches", "both_named", "quoted"), 0.4
    ),
}

_TYPICAL_TERMS = 120
_LOOSE_LINES = 60
_BRANCH = re.compile(rb"\n[ \t}]*(?:if|elif|else|for|while|case|match|except|catch)\b")
_COMMENT = re.compile(rb'""".*?"""|/\*.*?\*/|(?:#|//) [^\n]*', re.DOTALL)


def split(symbols: Sequence[Symbol], lines: list[bytes]) -> Iterator[tuple[Symbol | None, bytes]]:
    """Each outer function and class with its own text, then what belongs to none of them."""
    left = list(lines)
    outer: list[Symbol] = []
    for symbol in symbols:
        # A function that holds most of a file is a module in disguise.
        holder = outer[-1] if outer and outer[-1].kind != "class" and outer[-1].end - outer[-1].start < 400 else None
        if symbol.kind != "constant" and not (holder and symbol.end <= holder.end):
            outer.append(symbol)
    for symbol in reversed(outer):
        own = left[symbol.start - 1 : symbol.end]
        left[symbol.start - 1 : symbol.end] = [b""] * len(own)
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
    code: set[str]


def _pieces(graph: Graph, clues: Clues, candidates: Sequence[Candidate]) -> Iterator[_Piece]:
    runs, pairs = set(chain.from_iterable(map(shingles, clues.phrases))), set(clues.pairs)
    for candidate in candidates:
        branches = 0
        for symbol, text in split(graph.symbols(candidate.path), graph.corpus.read(candidate.path).split(b"\n")):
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
        candidate.signals["branches"] = log(1 + branches) / 5
        candidate.signals["calls"] = log(1 + len(graph.corpus.facts(candidate.path).references)) / 5


def read_closely(graph: Graph, clues: Clues, candidates: Sequence[Candidate]) -> None:
    corpus = graph.corpus
    pieces = list(_pieces(graph, clues, candidates))
    query = {*clues.terms, *clues.title_terms}
    holders = Counter(term for piece in pieces for term in piece.counts.keys() & query)
    weights = {
        term: rarity(len(corpus.postings(term).keys() & corpus.sources), len(corpus.sources)) / 2
        + rarity(holders[term], len(pieces)) / 2
        for term in query
    }
    copies = Counter(run for piece in pieces for run in piece.copied)
    paired: defaultdict[str, set[tuple[str, str]]] = defaultdict(set)
    for piece in pieces:
        paired[piece.candidate.path] |= piece.pairs
    pair_holders = Counter(chain.from_iterable(paired.values()))
    pair_weights = {pair: clues.pairs[pair] * rarity(count, len(candidates)) for pair, count in pair_holders.items()}
    best = max((fsum(map(pair_weights.__getitem__, each)) for each in paired.values()), default=0) + 2
    for candidate in candidates:
        candidate.signals["pairs"] = fsum(map(pair_weights.__getitem__, paired[candidate.path])) / best

    queries = {"words": clues.terms, "title_words": clues.title_terms, "prose_words": clues.prose_terms}
    for candidate, passage, counts, pairs, copied, code in pieces:
        length = counts.total() / _TYPICAL_TERMS
        matched = {term: weights[term] * saturated(counts[term], length) for term in counts.keys() & query}
        for signal, terms in queries.items():
            passage.signals[signal] = fsum(value * terms.get(term, 0) for term, value in matched.items())
        passage.signals["code_words"] = fsum(v * clues.terms.get(t, 0) for t, v in matched.items() if t in code)
        passage.signals["code_title"] = fsum(v * clues.title_terms.get(t, 0) for t, v in matched.items() if t in code)
        context = set(words.terms(f"{candidate.path} {passage.symbol.name}"))
        passage.signals["cover"] = fsum(
            weights[t] * w for t, w in clues.title_terms.items() if t in counts or t in context
        )
        passage.signals["pairs"] = fsum(map(pair_weights.__getitem__, pairs))
        if copied:
            passage.signals["quoted"] = strength = log(1 + fsum(1 / copies[run] for run in copied))
            quote = b" ".join(min(copied, key=lambda run: (copies[run], -sum(map(len, run)), run)))
            if strength > 0.4:
                candidate.note("quoted", strength, f"holds the issue's text “{quote.decode(errors='replace')}”")

    for signal in (*queries, "pairs", "code_words", "code_title", "cover"):
        best = max((piece.passage.signals[signal] for piece in pieces), default=0) + 2
        for candidate, passage, *_ in pieces:
            passage.signals[signal] /= best
            name = passage.symbol.name
            candidate.note(f"passage_{signal}", passage.signals[signal], f"closest passage: {name}" if name else "")
    _name_signals(graph, clues, candidates, weights)
    for candidate in candidates:
        best3 = sorted((p.signals["code_words"] + p.signals["cover"] for p in candidate.passages), reverse=True)[:3]
        candidate.signals["top3"] = sum(best3) / 4
        candidate.signals["passage_joint"] = max((p.score(PROMISE) for p in candidate.passages), default=0) / 4


def _name_signals(graph: Graph, clues: Clues, candidates: Sequence[Candidate], weights: Mapping[str, float]) -> None:
    corpus = graph.corpus
    named, in_title = _by_part(clues.names), _by_part(clues.title_names)
    frames, links = defaultdict(list), defaultdict(list)
    for frame in clues.frames:
        for path in files_at(corpus, frame.path):
            frames[path].append(frame)
    for written, line in clues.paths.items():
        for path in files_at(corpus, written) if line else ():
            links[path].append(line)
    for candidate in candidates:
        namesakes = Counter(bare(passage.symbol.name) for passage in candidate.passages)
        for passage in candidate.passages:
            symbol, signals = passage.symbol, passage.signals
            name, owner = bare(symbol.name), bare(owner_of(symbol.name))
            own, owners = set(words.terms(name)), set(words.terms(owner))
            signals["named"] = named.get(name, 0) / namesakes[name] ** 0.5
            signals["named_title"] = in_title.get(name, 0) / namesakes[name] ** 0.5
            signals["owner_named"] = named.get(owner, 0)
            signals["owner_named_title"] = in_title.get(owner, 0)
            signals["both_named"] = min(named.get(name, 0), named.get(owner, 0)) + named.get(f"{owner}.{name}", 0)
            for signal, parts, query in (
                ("name_words", own, clues.terms),
                ("title_name_words", own, clues.title_terms),
                ("owner_words", owners, clues.terms),
                ("title_owner_words", owners, clues.title_terms),
            ):
                signals[signal] = (
                    sum(weights[term] for term in sorted(parts & query.keys())) / 5 / max(1, len(parts)) ** 0.5
                )
            signals["is_class"] = float(symbol.kind == "class")
            signals["linked"] = float(any(symbol.start <= line <= symbol.end for line in links[symbol.path]))
            for frame in frames[symbol.path]:
                is_inside = symbol.start <= frame.line <= symbol.end
                if frame.function == name or (is_inside and not frame.function):
                    signals["frame"] = 1 if is_inside else 1 / namesakes[name]
                    signals["inner_frame"] = max(signals.get("inner_frame", 0), signals["frame"] / (1 + frame.depth))
            candidate.note("passage_both_named", signals["both_named"], f"the issue names {symbol.name}")
            candidate.note("passage_title_name", signals["title_name_words"] + signals["title_owner_words"], "")


def _by_part(names: Mapping[str, float]) -> dict[str, float]:
    weights: dict[str, float] = {}
    for dotted, weight in names.items():
        parts = dotted.split(".")
        for part in (*parts, ".".join(parts[-2:])):
            weights[part] = max(weights.get(part, 0), weight)
    return weights
