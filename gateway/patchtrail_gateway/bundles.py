"""Takes a run out of the ledger as a bundle, and opens one that was made elsewhere."""

import asyncio
from collections.abc import Sequence

import msgspec

from patchtrail_contracts.base import Artifact, Blob, Ref, decode_artifact, digest_in, references
from patchtrail_contracts.bundle import Bundle, read_bundle, write_bundle
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.events import StepRecorded
from patchtrail_contracts.fold import fold
from patchtrail_contracts.record import verified
from patchtrail_ledger.client import History, Ledger
from patchtrail_workspace.git import GitError
from patchtrail_workspace.trees import Trees


async def export(ledger: Ledger, trees: Trees, run_id: str) -> bytes:
    rows = await ledger.rows(run_id)
    history = verified(rows)
    contents = await _referenced_contents(ledger, [record.event for record in history])
    pack = await trees.snapshot_pack(fold(history).workspace.tree)
    return await asyncio.to_thread(write_bundle, Bundle(rows, contents, pack))


async def _referenced_contents(ledger: Ledger, values: Sequence[object]) -> dict[str, bytes]:
    """Everything that the values refer to, directly or through artifacts. Pruned transcripts are left out."""
    contents: dict[str, bytes] = {}
    opened: set[Ref[Artifact]] = set()
    while values:
        named = set(references(values)) - opened
        refs = {one for one in named if isinstance(one, Ref)}
        found = await ledger.find_all({Blob(digest_in(one)) for one in named})
        contents |= {blob.blob: content for blob, content in found.items()}
        values = [decode_artifact(contents[ref.artifact]) for ref in refs if ref.artifact in contents]
        opened |= refs
    return contents


async def open_bundle(ledger: Ledger, trees: Trees, content: bytes) -> History:
    """Store the snapshot and the artifacts, which are named by their hashes, and give the events.

    The events are not appended. They name someone else's paths and model server, on which no worker here may act.
    """
    bundle = await asyncio.to_thread(read_bundle, content)
    try:
        history = verified(bundle.events)
        tree = fold(history).workspace.tree if history else ""
        if not (len(tree) == 40 and tree.isalnum()):
            raise ValueError("it holds no run")
        _check_contents(history, bundle)
        await trees.store(f"bundle {history[0].hash}", tree, bundle.pack, foreign=True)
    except GitError as error:
        raise BadInput(f"The bundle's snapshot is not whole ({error}); export it again.") from None
    except (ValueError, msgspec.DecodeError) as error:
        raise BadInput(f"The bundle cannot be opened: {error}.") from None
    for stored in bundle.contents.values():
        ledger.keep_bytes(stored)
        if len(stored) > 2**20:
            await ledger.flush()
    await ledger.flush()
    return history


def _check_contents(history: History, bundle: Bundle) -> None:
    """Only the contents of a recorded step may be missing, since retention drops those."""
    for record in history:
        named = () if isinstance(record.event, StepRecorded) else references(record.event)
        if any(digest_in(one) not in bundle.contents for one in named):
            raise ValueError(f"line {record.seq + 1} names an artifact that it does not hold")
