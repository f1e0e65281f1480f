"""Runs plans on threads, and kills a command when its caller is cancelled."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from patchtrail_contracts.sandbox import Outcome
from patchtrail_sandbox.directory_cache import use_mounted
from patchtrail_sandbox.plan import Backend, Plan
from patchtrail_workspace.folders import holding


class Executor:
    def __init__(self, backend: Backend, at_once: int) -> None:
        self._backend = backend
        # Its own threads, so that long commands never starve the loop's shared ones.
        self._threads = ThreadPoolExecutor(at_once, "sandbox")

    async def run(self, plan: Plan) -> Outcome:
        with holding():
            use_mounted(plan.view)
            return await self._run(plan)

    async def _run(self, plan: Plan) -> Outcome:
        cancelled = Event()
        work = self._threads.submit(self._backend.run, plan, cancelled)
        result = asyncio.wrap_future(work)
        try:
            return await asyncio.shield(result)
        except asyncio.CancelledError:
            cancelled.set()
            work.cancel()
            # The caller may go on to delete folders that the command writes to.
            await asyncio.gather(result, return_exceptions=True)
            raise

    async def aclose(self) -> None:
        await asyncio.to_thread(self._threads.shutdown)
