"""The tester: finds how a project is tested, runs the whole suite in shards, and compares with the base."""

import asyncio

from patchtrail_code.snapshot_index import code_index
from patchtrail_contracts.events import Prepared
from patchtrail_contracts.stages import Stage
from patchtrail_runtime.job import Handler, Job
from patchtrail_services.tester.compare import compare
from patchtrail_services.tester.loadable import unloadable_suite
from patchtrail_services.tester.prepare import prepare
from patchtrail_services.tester.select import select
from patchtrail_services.tester.shard import run_shard


async def _prepare_and_index(job: Job) -> Prepared:
    """Selection needs the index later, and it can be built while the smoke run lasts."""
    indexing = asyncio.ensure_future(code_index(job))
    try:
        prepared = await prepare(job)
        await asyncio.wait([indexing])
        return prepared.replace(failure=await unloadable_suite(job, await job.ledger.load(prepared.setup)))
    finally:
        # An indexing error is ignored here, so that the stage that needs the index reports it.
        if not indexing.cancel():
            indexing.exception()


HANDLERS: dict[Stage, Handler] = {
    Stage.PREPARE: _prepare_and_index,
    Stage.SELECT: select,
    Stage.TEST: run_shard,
    Stage.COMPARE: compare,
}
