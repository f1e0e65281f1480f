"""A capped cache of folders, each built once and then only read."""

import asyncio
import hashlib
import os
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import msgspec

from patchtrail_sandbox.folders import remove

KEPT = 8
# A folder that was used this recently may still be under a sandbox.
IN_USE_S = 3600
_ABANDONED_S = 24 * 3600


def key_of(*parts: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(parts)).hexdigest()[:32]


class DirectoryCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, key: str) -> Path | None:
        try:
            os.utime(self._folder / key)
        except FileNotFoundError:
            return None
        return self._folder / key

    def recent(self, prefix: str = "") -> list[Path]:
        """The latest used first."""
        return sorted(self._folder.glob(f"{prefix or '[!.]'}*"), key=os.path.getmtime, reverse=True)

    @asynccontextmanager
    async def building(self, key: str) -> AsyncIterator[Path]:
        """An empty folder, which is added to the cache if the block succeeds."""
        self._folder.mkdir(parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(prefix=".", dir=self._folder))
        try:
            yield draft
            os.utime(draft)
            with suppress(OSError):  # Another runner built it first.
                draft.rename(self._folder / key)
        finally:
            await asyncio.to_thread(remove, draft)
        await asyncio.to_thread(self._trim)

    def _trim(self) -> None:
        with suppress(OSError):  # Another runner is trimming too.
            for old in self.recent()[KEPT:]:
                if time.time() - old.stat().st_mtime > IN_USE_S:
                    remove(old.rename(old.with_name(f".{old.name}")))
            for draft in self._folder.glob(".*"):
                if time.time() - draft.stat().st_mtime > _ABANDONED_S:
                    remove(draft)
