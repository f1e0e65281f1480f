"""The code index of a run's snapshot."""

import asyncio

from patchtrail_code import CodeIndex
from patchtrail_runtime.job import Job


async def code_index(job: Job) -> CodeIndex:
    tree = job.run.workspace.tree
    folder, entries = await job.trees.folder(tree), await job.trees.entries(tree)
    blob_ids = {path: entry.object_id for path, entry in entries.items() if entry.is_file}
    return await asyncio.to_thread(CodeIndex.open, folder, job.resources.cache, blob_ids)
