"""A repository's memory: a stream of the ledger, and the entries that it adds up to."""

import asyncio
from collections.abc import Sequence

from patchtrail_contracts.artifacts import Hint
from patchtrail_contracts.base import digest
from patchtrail_contracts.errors import NotFound
from patchtrail_contracts.events import Forgotten, Remembered
from patchtrail_ledger.client import Entry, Ledger

#: Of each kind but preferences, only this many of the newest are offered.
NEWEST_OF_A_KIND = 50


def stream_of(repo: str) -> str:
    return f"memory-{digest(repo.encode())[:32]}"


async def entries(ledger: Ledger, repo: str) -> list[Hint]:
    """What is remembered and not forgotten, newest first. Entries that say the same count as one."""
    live: dict[Remembered, int] = {}
    for record in await ledger.history(stream_of(repo)):
        if isinstance(record.event, Remembered):
            live[record.event.replace(run=None)] = record.seq
        elif isinstance(record.event, Forgotten):
            live = {entry: seq for entry, seq in live.items() if seq != record.event.entry}
    by_kind: dict[str, list[Remembered]] = {}
    for entry in sorted(live, key=live.__getitem__, reverse=True):
        by_kind.setdefault(entry.kind, []).append(entry)
    kept = [e for kind, same in by_kind.items() for e in (same if kind == "preference" else same[:NEWEST_OF_A_KIND])]
    notes = await asyncio.gather(*(ledger.load(entry.note) for entry in kept))
    hints = [
        Hint(str(live[entry]), entry.kind, note.text, entry.paths) for entry, note in zip(kept, notes, strict=True)
    ]
    return sorted(hints, key=lambda hint: int(hint.id), reverse=True)


async def remember(ledger: Ledger, repo: str, new: Sequence[Remembered], *, key: str, producer: str) -> None:
    appended = [Entry(entry, f"{key}/{number}") for number, entry in enumerate(new)]
    await ledger.append(stream_of(repo), appended, producer=producer)


async def forget(ledger: Ledger, repo: str, entry_id: str) -> None:
    if entry_id not in {hint.id for hint in await entries(ledger, repo)}:
        raise NotFound(f"There is no memory entry {entry_id}; `patchtrail memory` lists them.")
    await ledger.append(stream_of(repo), [Entry(Forgotten(int(entry_id)), f"forget/{entry_id}")], producer="gateway")
