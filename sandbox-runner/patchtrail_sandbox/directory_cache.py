"""A capped cache of folders, each built once and then only read. A key's family is its part before any dash."""

import asyncio
import hashlib
import os
import tempfile
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import msgspec

from patchtrail_sandbox.folders import remove
from patchtrail_sandbox.plan import View
from patchtrail_workspace.folders import age_s, latest_used, move_if_idle, use

KEPT = 8
# Beyond KEPT, a folder stays this long, unless as many later ones of its own family have taken its place.
RECENT_S = 3600
_ABANDONED_S = 24 * 3600
_CACHES: set[Path] = set()


def key_of(*parts: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(parts)).hexdigest()[:32]


def use_mounted(view: View) -> None:
    """Use each cached folder that a view takes something from."""
    sources = {mount.source for mount in view.mounts}
    for folder in {folder for source in sources for folder in source.parents if folder.parent in _CACHES}:
        use(folder)


class DirectoryCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        _CACHES.add(folder)

    def get(self, key: str) -> Path | None:
        return self._folder / key if use(self._folder / key) else None

    def recent(self, prefix: str = "") -> list[Path]:
        """The latest used first."""
        return latest_used(self._folder, f"{prefix or '[!.]'}*")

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
            later = Counter[str]()
            for place, old in enumerate(self.recent()):
                later[family := old.name.partition("-")[0]] += 1
                is_surplus = later[family] > KEPT or (place >= KEPT and age_s(old) > RECENT_S)
                if is_surplus and move_if_idle(old, hidden := old.with_name(f".{old.name}")):
                    remove(hidden)
            for draft in self._folder.glob(".*"):
                if time.time() - draft.stat().st_mtime > _ABANDONED_S:
                    remove(draft)
