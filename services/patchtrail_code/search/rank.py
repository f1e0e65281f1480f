"""Search: three passes gather signals, and fitted weights turn them into one order."""

import re
from collections.abc import Mapping, Sequence
from math import exp, fsum, log
from pathlib import Path

import msgspec

from patchtrail_code.graph.call_graph import Graph
from patchtrail_code.index import terms
from patchtrail_code.index.corpus import Corpus, rarity
from patchtrail_code.languages import language_of
from patchtrail_code.search.candidates import Candidate
from patchtrail_code.search.comment_signals import add_comment_signals
from patchtrail_code.search.issue_clues import Clues
from patchtrail_code.search.neighbour_signals import add_neighbour_signals
from patchtrail_code.search.passages import score_passages
from patchtrail_code.search.related_tests import related_tests
from patchtrail_code.search.shortlist import Shortlist
from patchtrail_contracts.search_results import Findings, RankedFile, Symbol


class Weights(msgspec.Struct):
    """Fitted by `tests/benchmarks/locate_tune.py`. Scores are log-odds."""

    files: dict[str, float]
    symbols: dict[str, float]


WEIGHTS = msgspec.json.decode(Path(__file__).with_name("weights.json").read_bytes(), type=Weights)
#: These are set by judgement, because the rows that the rest are fitted on say little about them.
UNFITTED = {
    "memory": 1.0,
    "unparsed": -1.5,
    "prose": -2.5,
    "named_unparsed": 3.0,
    "test": -4.0,
    "aside": -1.0,
    "frame": 0.3,
    "inner_frame": 0.6,
    "copy": -3.0,
    "meaning": 0.3,
}
#: The first pass only has to keep the right file among those that are read, so round numbers do.
_FIRST_PASS = {
    **dict.fromkeys(("words", "prose_words", "title_words", "size"), 2.0),
    **dict.fromkeys(("name_words", "title_name_words", "path_words", "title_path_words", "whole_name"), 1.0),
    **dict.fromkeys(("path", "defines", "defines_title", "resolves", "frame", "inner_frame"), 1.0),
    "aside": -2.0,
}
#: Before the neighbours are known, every signal counts alike.
EVEN_WEIGHT = 0.3
_SECOND_PASS = dict.fromkeys(WEIGHTS.files, EVEN_WEIGHT) | {"path": 0.6, "quoted": 0.6, "size": 0.0}

SOURCES_READ = 40
_IMPORTS_READ = 6
_OTHERS_READ = 4
_PROSE = re.compile(r"\.(md|mdx|rst|txt|adoc|pot?|\d)$|(^|/)[^./]*$")
_ABOUT_PROSE = re.compile(r"(?i)\b(docs?|documentation|readme|typos?|changelog|tutorial)\b|文档|错别字")


def shortlist(graph: Graph, clues: Clues, hinted_paths: Sequence[str] = ()) -> list[Candidate]:
    candidates = list(Shortlist(graph, clues, hinted_paths).candidates.values())
    for candidate in candidates:
        role, signals = graph.corpus.roles[candidate.path], candidate.signals
        if role == "test":
            signals["test"] = 1
        elif role == "other":
            is_prose = bool(_PROSE.search(candidate.path))
            is_wanted = is_prose and bool(_ABOUT_PROSE.search(clues.title))
            signals |= {"unparsed": not is_wanted, "prose": is_prose and not is_wanted}
            # A bundle is named in every stack trace, and often has the name of the project.
            if graph.corpus.copies.get(candidate.path) != candidate.path:
                signals["named_unparsed"] = max(signals.get("path", 0) / 2, signals.get("frame", 0))
            signals["aside"] *= not is_wanted
    return best_first(candidates, _FIRST_PASS)


def score_candidates(
    graph: Graph, clues: Clues, candidates: Sequence[Candidate], tests: Mapping[str, float], limit: int
) -> list[Candidate]:
    """The best of a shortlist, with all their signals."""
    sources = [each for each in candidates if each.path in graph.corpus.sources][: max(limit, SOURCES_READ)]
    others = [each for each in candidates if each.path not in graph.corpus.sources]
    chosen = best_first(sources + others[: max(_OTHERS_READ, SOURCES_READ - len(sources))], _FIRST_PASS)
    if sources:
        # The cause often lies in a file that the best ones import, though the issue has few of its words.
        near = frozenset().union(*(graph.imported_files(each.path) for each in sources[:2])) & graph.corpus.sources
        chosen += [each for each in candidates if each.path in near and each not in chosen][:_IMPORTS_READ]
    score_passages(graph, clues, chosen)
    add_comment_signals(graph.corpus, clues, chosen)
    add_neighbour_signals(graph, chosen, _probabilities(chosen, _SECOND_PASS), tests)
    return chosen


def best_first(candidates: Sequence[Candidate], weights: Mapping[str, float]) -> list[Candidate]:
    weights = {**weights, **UNFITTED}
    return sorted(candidates, key=lambda candidate: (-candidate.score(weights), candidate.path))


def _probabilities(candidates: Sequence[Candidate], weights: Mapping[str, float]) -> dict[str, float]:
    weights = {**weights, **UNFITTED}
    scores = {candidate.path: candidate.score(weights) for candidate in candidates}
    best = max(scores.values(), default=0)
    total = fsum(exp(score - best) for score in scores.values())
    return {path: exp(score - best) / total for path, score in scores.items()}


def assign_probabilities(ranked: Sequence[Candidate], weights: Mapping[str, float]) -> dict[str, float]:
    """Each file's chance of being the right one, which becomes a signal of its passages."""
    shares = _probabilities(ranked, weights)
    for candidate in ranked:
        for passage in candidate.passages:
            passage.signals["file"] = log(shares[candidate.path] + 1e-9)
            passage.signals["rivals"] = log(len(candidate.passages))
    return shares


def to_findings(
    graph: Graph, clues: Clues, candidates: Sequence[Candidate], tests: Mapping[str, float], limit: int
) -> Findings:
    corpus = graph.corpus
    ranked = best_first(candidates, WEIGHTS.files)
    shares = assign_probabilities(ranked, WEIGHTS.files)
    files = [
        RankedFile(each.path, round(shares[each.path], 4), _evidence(corpus, clues, each)) for each in ranked[:limit]
    ]
    if len(files) < limit:
        rest = sorted(corpus.roles.keys() - shares.keys(), key=lambda path: (path not in corpus.sources, path))
        files += [RankedFile(path, 0, ("nothing in the issue points here",)) for path in rest[: limit - len(files)]]

    passages = sorted(
        (each for file in ranked for each in file.passages), key=lambda each: -each.score(WEIGHTS.symbols)
    )
    symbols: dict[tuple[str, str], Symbol] = {}
    for symbol in (passage.symbol for passage in passages):
        symbols.setdefault((symbol.path, symbol.name), symbol)
    for file in files:
        for symbol in graph.symbols(file.path) if len(symbols) < limit else ():
            symbols.setdefault((symbol.path, symbol.name), symbol)

    return Findings(
        files=tuple(files),
        symbols=tuple(symbols.values())[:limit],
        tests=related_tests(graph, clues, files, list(symbols.values()), tests, limit),
        uncertain=_uncertainties(corpus, clues, files),
    )


def _evidence(corpus: Corpus, clues: Clues, candidate: Candidate) -> tuple[str, ...]:
    weights = WEIGHTS.files | UNFITTED
    strongest = sorted(candidate.evidence, key=lambda signal: -abs(weights.get(signal, 0)) * candidate.signals[signal])
    # Several signals may rest on one kind of evidence, which is shown once.
    sentences: dict[str, str] = {}
    for sentence in filter(None, map(candidate.evidence.get, strongest)):
        sentences.setdefault(sentence[:8], sentence)
    shared = {
        term: (weight + 2 * (term in clues.title_terms)) * rarity(len(holders), len(corpus.roles))
        for term, weight in clues.terms.items()
        if candidate.path in (holders := corpus.postings(term))
    }
    if shared:
        spelled = (clues.spellings.get(term, term) for term in sorted(shared, key=lambda term: -shared[term]))
        sentences["words"] = "words: " + ", ".join(list(dict.fromkeys(spelled))[:5])
    return tuple(sentences.values()) or ("its path has words of the issue",)


def _uncertainties(corpus: Corpus, clues: Clues, files: Sequence[RankedFile]) -> tuple[str, ...]:
    uncertainties = []
    if not files or not files[0].score:
        uncertainties.append("No file shares a word with the issue; name a function, a path or an error message.")
    elif files[0].score < 0.3:
        uncertainties.append("No file stands out; the first several need a closer look.")
    if files and files[0].score and not language_of(files[0].path):
        uncertainties.append(f"{files[0].path} is not in a parsed language, so it was matched by its words alone.")
    last_parts = {name.rpartition(".")[2] for name, weight in clues.title_names.items() if weight >= 1}
    if absent := sorted(
        name for name in last_parts if not corpus.mentioning(name) and not corpus.postings(terms.whole(name))
    ):
        uncertainties.append(f"The code does not mention {', '.join(absent[:5])}: new, renamed or from a dependency.")
    if clues.has_images:
        uncertainties.append("The issue has pictures, which search did not read.")
    if sum(not term.isascii() for term in clues.title_terms) > len(clues.title_terms) / 2:
        uncertainties.append(
            "The issue is mostly not in English; its words match only comments and texts in that language."
        )
    return tuple(uncertainties)
