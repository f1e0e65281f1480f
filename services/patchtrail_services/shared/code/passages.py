"""The second pass of a search: reads the shortlisted files, and scores each function in them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from math import log

from patchtrail_contracts.code import Symbol
from patchtrail_services.shared.code import words
from patchtrail_services.shared.code.candidates import Candidate, Passage, saturated
from patchtrail_services.shared.code.clues import Clues, shingles
from patchtrail_services.shared.code.corpus import rarity
from patchtrail_services.shared.code.facts import bare, owner_of
from patchtrail_services.shared.code.graph import Graph
from patchtrail_services.shared.code.shortlist import files_at

_TYPICAL_TERMS = 120
_LOOSE_LINES = 60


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


def read_closely(graph: Graph, clues: Clues, candidates: Sequence[Candidate]) -> None:
    corpus = graph.corpus
    rare = {
        term: rarity(len(corpus.postings(term).keys() & corpus.sources), len(corpus.sources))
        for term in {*clues.terms, *clues.title_terms}
    }
    wanted = set(chain.from_iterable(map(shingles, clues.phrases)))
    pieces: list[tuple[Candidate, Passage, Counter[str], set[tuple[bytes, ...]]]] = []
    for candidate in candidates:
        for symbol, text in split(graph.symbols(candidate.path), corpus.read(candidate.path).split(b"\n")):
            passage = Passage(symbol or Symbol(candidate.path, "", 0, 0))
            if symbol:
                candidate.passages.append(passage)
            tokens = words.tokens(text)
            counts = Counter(chain.from_iterable(map(words.terms_of, tokens)))
            pieces.append((candidate, passage, counts, wanted.intersection(shingles(tokens))))

    copies = Counter(shingle for *_, copied in pieces for shingle in copied)
    holders = Counter(term for _, _, counts, _ in pieces for term in counts.keys() & rare.keys())
    weights = {term: (rare[term] + rarity(holders[term], len(pieces))) / 2 for term in rare}
    for candidate, passage, counts, copied in pieces:
        length = counts.total() / _TYPICAL_TERMS
        matched = {
            term: weights[term] * saturated(counts[term], length) for term in sorted(counts.keys() & rare.keys())
        }
        for signal, query in (
            ("words", clues.terms),
            ("title_words", clues.title_terms),
            ("prose_words", clues.prose_terms),
        ):
            passage.signals[signal] = sum(value * query.get(term, 0) for term, value in matched.items())
        passage.signals["size"] = log(1 + counts.total()) / 5
        if copied:
            passage.signals["quoted"] = strength = log(1 + sum(1 / copies[shingle] for shingle in copied))
            quote = b" ".join(min(copied, key=lambda shingle: (copies[shingle], -sum(map(len, shingle)), shingle)))
            candidate.note("quoted", strength, f"holds the issue's text “{quote.decode(errors='replace')}”")

    for signal in ("words", "title_words", "prose_words"):
        best = max((passage.signals[signal] for _, passage, _, _ in pieces), default=0) + 2
        for candidate, passage, _, _ in pieces:
            passage.signals[signal] /= best
            name = passage.symbol.name
            candidate.note(f"passage_{signal}", passage.signals[signal], f"closest passage: {name}" if name else "")
    _name_signals(graph, clues, candidates, weights)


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
