"""Indexes file contents into segments, in worker processes when there are many."""

import gc
import os
import subprocess
import sys
from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from operator import mul
from pathlib import Path
from typing import AnyStr

import msgspec

from patchtrail_code.index import terms
from patchtrail_code.index.extract_facts import extract
from patchtrail_code.index.list_files import blob_id, read_file
from patchtrail_code.index.store import Document, Store
from patchtrail_code.languages import language_of
from patchtrail_code.languages.facts import Facts, bare
from patchtrail_code.languages.file_roles import Role, is_written_by_hand, role_of

#: A posting is a slot in its high 16 bits and a count in the low ones.
SLOT_SHIFT = 16
MAX_COUNT = (1 << SLOT_SHIFT) - 1
_SEGMENT_FILES = 4000
_FILES_WORTH_A_PROCESS = 150
_MAX_WORKERS = 4
_WORKER = f"from {__name__} import work; work()"


class Batch(msgspec.Struct):
    root: str
    cache: str
    #: A path for each document key.
    files: dict[str, str]
    #: The folder may be edited meanwhile, so content must be checked against its key.
    is_live: bool


def document_key(path: str, role: Role, blob: str) -> str:
    """The same bytes are indexed differently in another language or role."""
    language = language_of(path)
    return f"{blob} {language.name} {role}" if language else blob


def index_files(root: str, store: Store, files: Mapping[str, str], *, is_live: bool) -> None:
    workers = max(1, min(os.cpu_count() or 1, _MAX_WORKERS, len(files) // _FILES_WORTH_A_PROCESS))
    items, round_size = list(files.items()), workers * _SEGMENT_FILES
    # Neighbours share words and disk blocks, so a round takes consecutive paths and splits them evenly.
    batches = [
        Batch(root, str(store.cache), dict(items[first : start + round_size : workers]), is_live)
        for start in range(0, len(items), round_size)
        for first in range(start, min(start + workers, len(items)))
    ]
    if len(files) < 2 * _FILES_WORTH_A_PROCESS:
        _index_batch(batches[0], store)
    else:
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(_index_in_worker, batches))


def _index_in_worker(batch: Batch) -> None:
    # A fresh interpreter is safe under threads, and -P keeps the current folder's modules out of it.
    command = [sys.executable, "-P", "-c", _WORKER]
    done = subprocess.run(command, input=msgspec.msgpack.encode(batch), capture_output=True, check=False)
    if done.returncode:
        raise RuntimeError(f"indexing ended with status {done.returncode}: {done.stderr.decode(errors='replace')}")


def work() -> None:
    gc.disable()
    batch = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=Batch)
    _index_batch(batch, Store(Path(batch.cache)))
    # All is committed, and the caller would wait while every word is freed.
    os._exit(0)


def _index_batch(batch: Batch, store: Store) -> None:
    segment = _Segment()
    for key, path in batch.files.items():
        content = read_file(batch.root, path)
        if content is not None and (not batch.is_live or key.startswith(blob_id(content))):
            segment.add(key, path, content)
    if segment.documents:
        store.add_segment(segment.documents, segment.postings())


class _Segment:
    """Files are inverted by token, so that a token becomes terms once for the batch and not once for each use."""

    def __init__(self) -> None:
        self.documents: list[Document] = []
        self._in_code: defaultdict[bytes, list[int]] = defaultdict(list)
        self._in_text: defaultdict[bytes, list[int]] = defaultdict(list)
        self._from_syntax: defaultdict[str, list[int]] = defaultdict(list)

    def add(self, key: str, path: str, content: bytes) -> None:
        self.documents.append(document := Document(key, 0))
        if not is_written_by_hand(content):
            return
        # Catalogues repeat the code's messages in every language, and can be a fifth of the work. Paths find them.
        counts = Counter(() if path.endswith(".po") else terms.tokens(content))
        document.length = 1 + sum(map(mul, counts.values(), map(len, map(terms.terms_of, counts))))
        language = language_of(path)
        self._post(self._in_code if language else self._in_text, counts)
        # Tests are most of a large project's code, and are parsed only when something asks about them.
        if language and role_of(path) == "source":
            facts = extract(path, content)
            document.facts = msgspec.msgpack.encode(facts)
            self._post(self._from_syntax, _definition_terms(facts))
            if language.inline_test and language.inline_test in content:
                self._post(self._from_syntax, {terms.HOLDS_TESTS: 1})

    def _post(self, table: Mapping[AnyStr, list[int]], counts: Mapping[AnyStr, int]) -> None:
        slot = (len(self.documents) - 1) << SLOT_SHIFT
        for name, count in counts.items():
            table[name].append(slot | count if count < MAX_COUNT else slot | MAX_COUNT)

    def postings(self) -> dict[str, bytes]:
        """A file has one posting under a term for each of its tokens that holds the term."""
        postings = {term: array("I", entries).tobytes() for term, entries in self._from_syntax.items()}
        pieces = defaultdict(list)
        for table in (self._in_code, self._in_text):
            for token, entries in table.items():
                packed = array("I", entries).tobytes()
                for term in terms.terms_of(token):
                    pieces[term].append(packed)
                if table is self._in_code:
                    postings[terms.mention(token.decode(errors="replace"))] = packed
        return postings | dict(zip(pieces, map(b"".join, pieces.values()), strict=True))


def _definition_terms(facts: Facts) -> Counter[str]:
    names = [bare(definition.name) for definition in facts.definitions]
    qualified = [".".join(each.name.split(".")[-2:]) for each in facts.definitions if "." in each.name]
    return Counter(chain(map(terms.defines, names + qualified), map(terms.in_names, terms.terms(" ".join(names)))))
