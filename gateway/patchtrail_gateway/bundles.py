"""Takes a run out of the ledger as a bundle, and opens one that was made elsewhere."""

import asyncio
from contextlib import suppress

import msgspec

from patchtrail_contracts.base import Blob, Ref, decode_artifact, references
from patchtrail_contracts.bundle import Bundle, read_bundle, write_bundle
from patchtrail_contracts.errors import BadInput, NotFound
from patchtrail_contracts.record import verified
from patchtrail_contracts.run import fold
from patchtrail_ledger.client import History, Ledger
from patchtrail_ledger.git import GitError
from patchtrail_ledger.trees import Trees


async def export(ledger: Ledger, trees: Trees, run_id: str) -> bytes:
    rows = await ledger.rows(run_id)
    history = verified(rows)
    contents: dict[str, bytes] = {}
    wanted = list(references([record.event for record in history]))
    while wanted:
        reference = wanted.pop()
        name = reference.artifact if isinstance(reference, Ref) else reference.blob
        if name not in contents:
            with suppress(NotFound):  # Retention drops transcripts, and a replay needs none.
                contents[name] = await ledger.read(Blob(name))
                wanted += references(decode_artifact(contents[name])) if isinstance(reference, Ref) else ()
    pack = await trees.snapshot_pack(fold(history).workspace.tree)
    return await asyncio.to_thread(write_bundle, Bundle(rows, contents, pack))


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
        await trees.store(f"bundle {history[0].hash}", tree, bundle.pack)
    except (ValueError, msgspec.DecodeError, GitError) as error:
        raise BadInput(f"The bundle cannot be opened: {error}.") from None
    for stored in bundle.contents.values():
        ledger.keep_bytes(stored)
        if len(stored) > 2**20:
            await ledger.flush()
    await ledger.flush()
    return history
