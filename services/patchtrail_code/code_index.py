"""The code index of one tree."""

import gc
import os
import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import ClassVar

import msgspec

from patchtrail_code.graph import affected_tests, call_report
from patchtrail_code.graph.call_graph import Graph
from patchtrail_code.index.corpus import Corpus
from patchtrail_code.index.list_files import Stamps, scan
from patchtrail_code.index.store import Store
from patchtrail_code.languages.file_roles import is_left_out
from patchtrail_code.search import embeddings, rank
from patchtrail_code.search.candidates import Candidate
from patchtrail_code.search.issue_clues import read_clues
from patchtrail_code.search.neighbour_signals import matching_tests
from patchtrail_contracts.errors import BadInput, Unavailable
from patchtrail_contracts.search_results import Call, Findings, Symbol, Understanding

_KEPT_OPEN = 4


class CodeIndex:
    """Every method blocks, and may be called from several threads."""

    _open: ClassVar[OrderedDict[tuple[str, Path], "CodeIndex"]] = OrderedDict()
    _lock: ClassVar = threading.Lock()
    # Opening the same tree twice at once would index it twice; other trees need not wait.
    _opening: ClassVar = [threading.Lock() for _ in range(16)]

    def __init__(self, root: str, store: Store, blob_ids: Mapping[str, str], *, is_live: bool) -> None:
        self._blob_ids = dict(blob_ids)
        kept = blob_ids if is_live else {path: blob for path, blob in blob_ids.items() if not is_left_out(path)}
        self.graph = Graph(Corpus(root, store, kept, is_live=is_live))

    @classmethod
    def open(cls, root: Path, cache: Path, blob_ids: Mapping[str, str] | None = None) -> "CodeIndex":
        """Indexes what the cache lacks. With `blob_ids`, those are the files, and the folder must not change."""
        if not root.is_dir():
            raise BadInput(f"{root} is not a folder; give the folder that holds the code.")
        folder = os.path.realpath(root)
        key = (folder, cache)
        with cls._opening[hash(key) % len(cls._opening)]:
            index = cls._open.get(key)
            store = index.graph.corpus.store if index else Store(cache)
            files = _scan(folder, store) if blob_ids is None else blob_ids
            if index is None or index._blob_ids != files or not index.graph.corpus.touch():
                index = cls(folder, store, files, is_live=blob_ids is None)
            with cls._lock:
                cls._open[key] = index
                cls._open.move_to_end(key)
                if is_full := len(cls._open) > _KEPT_OPEN:
                    cls._open.popitem(last=False)
        if is_full:
            # An index's caches refer to it, so only the collector frees its memory and its database's descriptors.
            gc.collect()
        return index

    def search(
        self, issue_text: str, *, extra_terms: Sequence[str] = (), hinted_paths: Sequence[str] = (), limit: int = 10
    ) -> Findings:
        """`extra_terms` count as if they were in the title; `hinted_paths` are files or folders from memory."""
        clues = read_clues(issue_text, extra_terms)
        tests = matching_tests(self.graph, clues)
        candidates = rank.score_candidates(
            self.graph, clues, rank.shortlist(self.graph, clues, hinted_paths), tests, limit
        )
        uncertainties = self._compare_embeddings(issue_text, candidates)
        findings = rank.to_findings(self.graph, clues, candidates, tests, limit)
        return findings.replace(uncertain=findings.uncertain + uncertainties)

    def _compare_embeddings(self, issue_text: str, candidates: Sequence[Candidate]) -> tuple[str, ...]:
        corpus = self.graph.corpus
        if endpoint := embeddings.Endpoint.from_environment(corpus.store):
            try:
                embeddings.compare(corpus, issue_text, rank.best_first(candidates, rank.WEIGHTS.files), endpoint)
            except Unavailable as error:
                return (f"The embeddings endpoint failed ({error}), so the ranking is made without it.",)
        return ()

    def understand(self, issue_text: str, findings: Findings) -> Understanding:
        return call_report.understand(self.graph, read_clues(issue_text).function_names, findings)

    def symbols(self, path: str) -> list[Symbol]:
        return self.graph.symbols(path)

    def find(self, name: str) -> list[Symbol]:
        """The definitions of a bare or qualified name."""
        return self.graph.find(name)

    def callers(self, symbol: Symbol) -> list[Call]:
        """The most certain come first. A call outside any function has a caller named `<module>`."""
        return self.graph.callers(symbol)

    @property
    def test_files(self) -> list[str]:
        return sorted(self.graph.corpus.tests)

    def tests_for(self, changed: affected_tests.Changes) -> list[tuple[str, str]]:
        """Test files with a reason each, likeliest first, for inclusive line ranges of this tree's files."""
        return affected_tests.tests_for(self.graph, changed)


def _scan(folder: str, store: Store) -> dict[str, str]:
    key = f"stamps {folder!a}"
    saved = store.recall(key)
    known = msgspec.msgpack.decode(saved, type=Stamps) if saved else {}
    stamps = scan(folder, known)
    if stamps != known:
        store.remember(key, msgspec.msgpack.encode(stamps))
    return {path: stamp[4] for path, stamp in stamps.items()}
