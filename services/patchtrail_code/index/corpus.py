"""One tree's view of the store. Every statistic comes from this tree alone, whatever else is cached."""

import heapq
from collections import defaultdict
from collections.abc import Mapping
from functools import cache, cached_property, lru_cache
from math import log

import msgspec

from patchtrail_code.index import terms
from patchtrail_code.index.build_segments import MAX_COUNT, SLOT_SHIFT, document_key, index_files
from patchtrail_code.index.extract_facts import extract
from patchtrail_code.index.generated_files import find_copies, is_bundle
from patchtrail_code.index.list_files import blob_id, read_file
from patchtrail_code.index.store import Store
from patchtrail_code.languages import language_of
from patchtrail_code.languages.facts import Facts, bare
from patchtrail_code.languages.file_roles import is_runnable_test, role_of
from patchtrail_code.languages.javascript.built_files import SCRIPTS
from patchtrail_code.languages.path_lookup import PathLookup

#: This bounds terms times files, so the larger the tree, the fewer terms stay in memory.
_CACHED_POSTINGS = 100_000_000
#: Bundles are sought among this many of the longest scripts, by this many of their functions.
_LONGEST_SCRIPTS, _NAMES_SAMPLED = 12, 40


class Corpus:
    def __init__(self, root: str, store: Store, blob_ids: Mapping[str, str], *, is_live: bool) -> None:
        self.root = root
        self.store = store
        roles = {path: role_of(path) for path in sorted(blob_ids)}
        keys = {path: document_key(path, role, blob_ids[path]) for path, role in roles.items()}
        places = store.locate(keys.values())
        if missing := {key: path for path, key in keys.items() if key not in places}:
            index_files(root, store, missing, is_live=is_live)
            places |= store.locate(missing)
        self._places = {path: places[key] for path, key in keys.items() if key in places and places[key][2]}
        self._paths: defaultdict[int, dict[int, list[str]]] = defaultdict(dict)
        for path, (segment, slot, _) in self._places.items():
            self._paths[segment].setdefault(slot, []).append(path)
        self._segments = list(self._paths)
        self.touch()
        if missing:
            store.trim()

        self.roles = {path: roles[path] for path in self._places}
        self.lengths = {path: place[2] for path, place in self._places.items()}
        self.facts = lru_cache(maxsize=1024)(self._facts)
        #: The original of each copy; a bundle has only itself. A copy is ranked as plain text, behind source.
        self.copies = find_copies(
            {path for path, role in self.roles.items() if role == "source"}, self.facts, self.read
        )
        self.copies |= {path: path for path in self._bundles()}
        self.roles.update(dict.fromkeys(self.copies, "other"))
        self.lookup = PathLookup(self.roles, lru_cache(maxsize=256)(self.read))
        self.postings = lru_cache(maxsize=min(2048, _CACHED_POSTINGS // (len(self.roles) + 1)))(self._postings)
        self.mean_length = lru_cache(maxsize=4)(self._mean_length)

    def touch(self) -> bool:
        """Keeps the tree in the cache; false if part of it has been dropped."""
        return self.store.touch(self._segments)

    def read(self, path: str) -> bytes:
        return (read_file(self.root, path) or b"") if path in self.roles else b""

    def mentioning(self, name: str) -> dict[str, int]:
        return self.postings(terms.mention(name))

    def defining(self, name: str) -> dict[str, int]:
        return self.postings(terms.defines(".".join(name.split(".")[-2:])))

    def rarity_in_sources(self, term: str) -> float:
        return rarity(len(self.sources.intersection(self.postings(term))), len(self.sources))

    @cached_property
    def sources(self) -> frozenset[str]:
        return frozenset(path for path, role in self.roles.items() if role == "source")

    @cached_property
    def others(self) -> frozenset[str]:
        return frozenset(path for path, role in self.roles.items() if role == "other")

    @cached_property
    def tests(self) -> frozenset[str]:
        runnable = (path for path, role in self.roles.items() if role == "test" and is_runnable_test(path))
        return frozenset((*runnable, *self.postings(terms.HOLDS_TESTS)))

    @cached_property
    def path_postings(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        terms_in = cache(lambda text: frozenset(terms.terms(text)))
        for path in self.roles:
            folder, _, name = path.rpartition("/")
            for term in terms_in(folder) | terms_in(name.rpartition(".")[0] or name):
                paths[term].append(path)
        return paths

    def _bundles(self) -> list[str]:
        scripts = (path for path, role in self.roles.items() if role == "source" and path.endswith(SCRIPTS))
        own = (path for path in scripts if path not in self.copies)
        longest = heapq.nlargest(_LONGEST_SCRIPTS, own, key=self.lengths.__getitem__)
        return [path for path in longest if is_bundle(path, self._smaller_definers(path), self.facts)]

    def _smaller_definers(self, path: str) -> list[list[str]]:
        # Methods are left out, since subclasses repeat their names.
        names = sorted({bare(each.name) for each in self.facts(path).definitions if each.kind in ("function", "class")})
        return [
            [other for other in self._postings(terms.defines(name)) if 2 * self.lengths[other] < self.lengths[path]]
            for name in names[:: 1 + len(names) // _NAMES_SAMPLED]
        ]

    def _mean_length(self, among: frozenset[str]) -> float:
        return sum(map(self.lengths.__getitem__, among)) / max(1, len(among))

    def _postings(self, term: str) -> dict[str, int]:
        """How often each file holds a term."""
        counts: dict[str, int] = {}
        for segment, data in self.store.postings(self._segments, term):
            paths = self._paths[segment]
            for entry in memoryview(data).cast("I"):
                for path in paths.get(entry >> SLOT_SHIFT, ()):
                    counts[path] = counts.get(path, 0) + (entry & MAX_COUNT)
        if self.copies and term.startswith(terms.defines("")):
            return {path: count for path, count in counts.items() if path not in self.copies}
        return counts

    def _facts(self, path: str) -> Facts:
        if path not in self._places or not (language := language_of(path)):
            return Facts()
        data = self.store.facts(*self._places[path][:2])
        if data is None:
            content = self.read(path)
            key = f"facts {blob_id(content)} {language.name}"
            if (data := self.store.recall(key)) is None:
                self.store.remember(key, data := msgspec.msgpack.encode(extract(path, content)))
        return msgspec.msgpack.decode(data, type=Facts)


def rarity(holders: int, total: int) -> float:
    """BM25's inverse document frequency."""
    return log(1 + (max(total - holders, 0) + 0.5) / (holders + 0.5))
