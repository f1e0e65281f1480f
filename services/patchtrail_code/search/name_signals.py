"""Signals of a passage that come from its name and place: what the issue calls it, and which frames lie in it."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from patchtrail_code.index import terms
from patchtrail_code.index.corpus import Corpus
from patchtrail_code.languages.facts import bare, owner_of
from patchtrail_code.search.candidates import Candidate
from patchtrail_code.search.issue_clues import Clues
from patchtrail_code.search.shortlist import files_at


def add_name_signals(
    corpus: Corpus, clues: Clues, candidates: Sequence[Candidate], weights: Mapping[str, float]
) -> None:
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
            own, owners = set(terms.terms(name)), set(terms.terms(owner))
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


def _by_part(names: Mapping[str, float]) -> dict[str, float]:
    weights: dict[str, float] = {}
    for dotted, weight in names.items():
        parts = dotted.split(".")
        for part in (*parts, ".".join(parts[-2:])):
            weights[part] = max(weights.get(part, 0), weight)
    return weights
