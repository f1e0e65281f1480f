"""The cache: one SQLite file of immutable segments, each the index of one batch of file contents.

A tree is a choice of documents from any segments, so contents are indexed once whichever folder they are in.
"""

import sqlite3
import threading
import time
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from patchtrail_contracts.errors import BadInput

#: Raise this when terms, facts or tables change.
FORMAT = 7
MAX_BYTES = 1 << 30
MAX_MEMOS = 20_000
#: What was used this recently may be open in another process, and is kept even above the cap.
IN_USE_S = 3600
#: Terms share rows by their hash. A row for each would take several times as long to write, while other writers wait.
_BUCKETS = 4096
_BUCKET = msgspec.msgpack.Decoder(dict[str, bytes])

_SCHEMA = """
PRAGMA auto_vacuum = INCREMENTAL;
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS segments (id INTEGER PRIMARY KEY AUTOINCREMENT, bytes INTEGER, used REAL);
CREATE TABLE IF NOT EXISTS documents (key TEXT, segment INTEGER, slot INTEGER, length INTEGER,
    PRIMARY KEY (key, segment)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS postings (segment INTEGER, bucket INTEGER, data BLOB, PRIMARY KEY (segment, bucket));
CREATE TABLE IF NOT EXISTS facts (segment INTEGER, slot INTEGER, data BLOB, PRIMARY KEY (segment, slot));
CREATE TABLE IF NOT EXISTS memos (key TEXT PRIMARY KEY, data BLOB);
"""
_ANY = "(SELECT value FROM json_each(?))"


class Document(msgspec.Struct, gc=False):
    """`length` counts terms, and is 0 for content that stays out."""

    key: str
    length: int
    facts: bytes | None = None


class Store:
    def __init__(self, cache: Path) -> None:
        self.cache = cache
        self._lock = threading.Lock()
        file = cache / f"code-index-{FORMAT}.sqlite"
        try:
            cache.mkdir(parents=True, exist_ok=True, mode=0o700)
            self._database = sqlite3.connect(file, timeout=120, check_same_thread=False)
            self._create_tables()
        except (OSError, sqlite3.Error) as error:
            raise BadInput(f"The index {file} cannot be used ({error}); delete it or make it writable.") from None

    def __del__(self) -> None:
        if hasattr(self, "_database"):
            self._database.close()

    def _create_tables(self) -> None:
        # SQLite does not wait for its turn to switch a new file to write-ahead logging.
        for attempts_left in reversed(range(50)):
            try:
                self._database.executescript(_SCHEMA)
                return
            except sqlite3.OperationalError as error:
                if not attempts_left or error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
                time.sleep(0.05)

    def locate(self, keys: Iterable[str]) -> dict[str, tuple[int, int, int]]:
        """The segment, slot and length of each key that is indexed."""
        rows = self._rows(f"SELECT key, segment, slot, length FROM documents WHERE key IN {_ANY}", _json(keys))
        return {row[0]: row[1:] for row in rows}

    def postings(self, segments: Iterable[int], term: str) -> list[tuple[int, bytes]]:
        rows = self._rows(
            f"SELECT segment, data FROM postings WHERE segment IN {_ANY} AND bucket = ?", _json(segments), _bucket(term)
        )
        return [(segment, found) for segment, data in rows if (found := _BUCKET.decode(data).get(term))]

    def facts(self, segment: int, slot: int) -> bytes | None:
        rows = self._rows("SELECT data FROM facts WHERE segment = ? AND slot = ?", segment, slot)
        return rows[0][0] if rows else None

    def add_segment(self, documents: Sequence[Document], postings: Mapping[str, bytes]) -> None:
        buckets: defaultdict[int, dict[str, bytes]] = defaultdict(dict)
        for term, data in postings.items():
            buckets[_bucket(term)][term] = data
        rows = [(number, msgspec.msgpack.encode(buckets[number])) for number in sorted(buckets)]
        size = sum(len(each.facts or b"") + 100 for each in documents) + sum(len(data) + 30 for _, data in rows)
        with self._writing() as database:
            segment = database.execute("INSERT INTO segments VALUES (NULL, ?, ?)", (size, time.time())).lastrowid
            database.executemany(
                "INSERT INTO documents VALUES (?, ?, ?, ?)",
                [(each.key, segment, slot, each.length) for slot, each in enumerate(documents)],
            )
            database.executemany(
                "INSERT INTO facts VALUES (?, ?, ?)",
                [(segment, slot, each.facts) for slot, each in enumerate(documents) if each.facts],
            )
            database.executemany(f"INSERT INTO postings VALUES ({segment}, ?, ?)", rows)

    def touch(self, segments: Sequence[int]) -> bool:
        """Marks segments as in use; false if one is gone."""
        with self._writing() as database:
            touched = database.execute(
                f"UPDATE segments SET used = ? WHERE id IN {_ANY}", (time.time(), _json(segments))
            )
            return touched.rowcount == len(segments)

    def trim(self) -> None:
        """Drops the least recently used segments above the cap."""
        above_cap = """SELECT id FROM (SELECT id, used, sum(bytes) OVER (ORDER BY used DESC, id) AS total FROM segments)
            WHERE total > ? AND used < ?"""
        if stale := [row[0] for row in self._rows(above_cap, MAX_BYTES, time.time() - IN_USE_S)]:
            with self._writing() as database:
                database.execute(f"DELETE FROM segments WHERE id IN {_ANY}", (_json(stale),))
                for table in ("documents", "postings", "facts"):
                    database.execute(f"DELETE FROM {table} WHERE segment IN {_ANY}", (_json(stale),))
            self._rows("PRAGMA incremental_vacuum")

    def recall(self, key: str) -> bytes | None:
        rows = self._rows("SELECT data FROM memos WHERE key = ?", key)
        return rows[0][0] if rows else None

    def remember(self, key: str, data: bytes) -> None:
        """Keeps something that can be worked out again. A large memo counts as several; the oldest go first."""
        with self._writing() as database:
            database.execute(
                "REPLACE INTO memos (rowid, key, data) SELECT coalesce(max(rowid), 0) + ?, ?, ? FROM memos",
                (1 + len(data) // 10_000, key, data),
            )
            database.execute("DELETE FROM memos WHERE rowid <= (SELECT max(rowid) FROM memos) - ?", (MAX_MEMOS,))

    def _rows(self, statement: str, *parameters: object) -> list[Any]:
        with self._lock:
            return self._database.execute(statement, parameters).fetchall()

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._lock, self._database:
            self._database.execute("BEGIN IMMEDIATE")
            yield self._database


def _bucket(term: str) -> int:
    return zlib.crc32(term.encode(errors="replace")) % _BUCKETS


def _json(values: Iterable[object]) -> str:
    return msgspec.json.encode(list(values)).decode()
