"""The first pass of a search: signals that the word index gives for every file, with no file read."""

import heapq
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from math import log

from patchtrail_code.graph.call_graph import Graph, module_name
from patchtrail_code.graph.name_resolution import Defined, Module, Target
from patchtrail_code.index import terms
from patchtrail_code.index.bm25 import path_scores, score_scale, word_scores
from patchtrail_code.index.corpus import Corpus, rarity
from patchtrail_code.index.generated_files import originals_of
from patchtrail_code.languages import FILES, language_of
from patchtrail_code.search.candidates import Candidate
from patchtrail_code.search.issue_clues import Clues

_NON_PRODUCT_FOLDER = re.compile(
    r"(^|/)(examples?|samples?|docs?|demos?|tutorials?|bench\w*|scripts|bin|tools|externa?l?s?)/"
)
_POOL_PER_SIGNAL = 60
_MAX_NAMESAKES = 12


def files_at(corpus: Corpus, written: str) -> list[str]:
    """The files that a path from someone else's machine, or from a link, may mean. A built file means its source."""
    found = next(filter(None, (_files_ending(corpus, each) for each in (written, *originals_of(written)))), [])
    return list(
        dict.fromkeys(path if path.endswith(FILES.declarations) else corpus.copies.get(path, path) for path in found)
    )


def _files_ending(corpus: Corpus, written: str) -> list[str]:
    omits_folders = (language := language_of(written)) and language.frames_omit_folders
    parts = written.strip("/").split("/")
    for start in range(max(0, len(parts) - 12), len(parts)):
        suffix = "/".join(parts[start:])
        if found := corpus.lookup.ending(suffix):
            # A bare file name out of a longer path is most often another project's.
            is_other_project = "/" not in suffix and start > 0 and suffix not in found and not omits_folders
            return (
                []
                if is_other_project or len(found) > _MAX_NAMESAKES
                else [suffix]
                if start and suffix in found
                else found
            )
    return []


class Shortlist:
    def __init__(self, graph: Graph, clues: Clues, hinted_paths: Sequence[str]) -> None:
        self.graph = graph
        self.corpus = corpus = graph.corpus
        self.clues = clues
        self.candidates: dict[str, Candidate] = {}
        self._paths()
        for hint in hinted_paths:
            for path in [hint] if hint in corpus.roles else corpus.lookup.inside(hint.strip("/"))[:50]:
                self[path].note("memory", 1, "remembered from an earlier run")
        for signal, names in (("defines", clues.names), ("defines_title", clues.title_names)):
            self._definitions(signal, names)
        self._imports()
        self._words(corpus.sources)
        self._words(corpus.others)
        for candidate in self.candidates.values():
            self._own_name(candidate)
        # No identifier has a hyphen, so such a name is its file's. A pasted configuration lists many.
        named = [path for path in self.candidates.keys() & corpus.sources if module_name(path) in clues.hyphenated]
        for path in named:
            self[path].note("path", 2 / len(named) ** 0.5, "its name is in the issue")

    def __getitem__(self, path: str) -> Candidate:
        return self.candidates.get(path) or self.candidates.setdefault(path, Candidate(path))

    def _words(self, among: frozenset[str]) -> None:
        corpus, clues = self.corpus, self.clues
        exact = {part: weight for name, weight in clues.names.items() if weight >= 0.5 for part in name.split(".")}
        tables = {
            "words": word_scores(corpus, clues.terms, among),
            "title_words": word_scores(corpus, clues.title_terms, among),
            "prose_words": word_scores(corpus, clues.prose_terms, among),
            "name_words": word_scores(corpus, clues.terms, among, terms.in_names),
            "title_name_words": word_scores(corpus, clues.title_terms, among, terms.in_names),
            "mentions": word_scores(corpus, exact, among, terms.mention),
            "title_mentions": word_scores(
                corpus, {p: w for n, w in clues.title_names.items() for p in n.split(".")}, among, terms.mention
            ),
            "path_words": path_scores(corpus, clues.terms, among),
            "title_path_words": path_scores(corpus, clues.title_terms, among),
        }
        for table in tables.values():
            for path in heapq.nsmallest(_POOL_PER_SIGNAL, table, key=lambda path: (-table[path], path)):
                self[path]
        for signal, table in tables.items():
            best = score_scale(table.values())
            for path in table.keys() & self.candidates.keys():
                self[path].signals[signal] = table[path] / best

    def _paths(self) -> None:
        for written, line in self.clues.paths.items():
            for path in (found := files_at(self.corpus, written)):
                self[path].note("path", 2 / len(found), "its path is in the issue")
                self[path].note("linked", 2 * bool(line) / len(found), "its path is in the issue")
        ours = [(frame, found) for frame in self.clues.frames if (found := files_at(self.corpus, frame.path))]
        for depth, (frame, found) in enumerate(sorted(ours, key=lambda item: item[0].depth)):
            for path in found:
                evidence = f"stack frame in {frame.function}" if frame.function else f"stack frame at line {frame.line}"
                self[path].note("frame", 1 / len(found), evidence)
                self[path].note("inner_frame", 1 / (1 + depth) / len(found), evidence)

    def _definitions(self, signal: str, names: Mapping[str, float]) -> None:
        corpus = self.corpus
        totals: defaultdict[str, dict[str, float]] = defaultdict(dict)
        for dotted, weight in names.items():
            parts = dotted.split(".")
            for name in dict.fromkeys([*parts, *map(".".join, pairwise(parts))]):
                if 0 < len(definers := corpus.defining(name)) <= _MAX_NAMESAKES:
                    users = corpus.mentioning(name.rpartition(".")[2]).keys() & corpus.sources
                    value = weight * rarity(1 if "." in name else len(users), len(corpus.sources)) / len(definers)
                    for path in definers:
                        totals[path][name] = max(totals[path].get(name, 0), value)
        for path, found in totals.items():
            listed = ", ".join(sorted(found, key=lambda name: -found[name])[:3])
            self[path].note(signal, log(1 + sum(found.values())) / 2, f"defines {listed}")

    def _imports(self) -> None:
        """Dotted names are followed as the code would: through packages, re-exports and base classes."""
        resolver = self.graph.resolver
        for dotted, weight in self.clues.names.items():
            head, *rest = dotted.split(".")
            starts: list[Target] = [
                Defined(path, definition)
                for path in sorted(self.corpus.defining(head) if rest else ())[:3]
                if (definition := resolver.definitions(path).get(head)) and definition.kind == "class"
            ]
            if rest and (package := resolver.module(head, "issue.py")).files:
                starts.append(package)
            for target in starts:
                reached = 0
                while reached < len(rest) and (member := resolver.member(target, rest[reached])):
                    target, reached = member, reached + 1
                paths = target.files if isinstance(target, Module) else [target.path]
                for path in paths if reached else ():
                    self[path].note("resolves", min(1, weight), f"{dotted} leads here")

    def _own_name(self, candidate: Candidate) -> None:
        name, corpus = module_name(candidate.path), self.corpus
        own = terms.parts(name)
        candidate.signals["named_title"] = (len(own & self.clues.title_terms.keys()) / max(1, len(own))) ** 2
        if (whole := terms.whole(name)) in self.clues.terms:
            candidate.note("whole_name", corpus.rarity_in_sources(whole) / 4, "its name is in the issue")

        candidate.signals["size"] = min(log(self.corpus.lengths[candidate.path]), 9.5) / 5
        candidate.signals["copy"] = float(
            candidate.path in corpus.copies or candidate.path.endswith(FILES.declarations)
        )
        candidate.signals["aside"] = float(bool(_NON_PRODUCT_FOLDER.search(candidate.path)))
