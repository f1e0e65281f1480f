"""Keep the servers up while the services run, and decide when the stack ends."""

import asyncio
import logging
import signal
from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, suppress
from typing import Protocol

from patchtrail.home import cap_log
from patchtrail.local.registration import Registration
from patchtrail.local.servers.server import Server
from patchtrail_contracts.errors import BadInput

log = logging.getLogger(__name__)

TICK_SECONDS = 0.25
IDLE_CHECK_SECONDS = 15
READY_SECONDS = 120
SHUTDOWN_SECONDS = 10
RESTART_PAUSES = (0.5, 1, 2, 5, 10)


class Services(Protocol):
    async def idle_seconds(self) -> float: ...


class Supervisor:
    def __init__(self, registration: Registration, servers: Sequence[Server], idle_limit: float) -> None:
        self._registration = registration
        self._servers = servers
        self._idle_limit = idle_limit
        self._ending = asyncio.Event()

    async def run(self, services: AbstractAsyncContextManager[Services]) -> None:
        loop = asyncio.get_running_loop()
        serving = asyncio.create_task(self._serve(services))
        restarters = [asyncio.create_task(self._restart_on_exit(server)) for server in self._servers]
        endings = [asyncio.create_task(self._ending.wait()), asyncio.create_task(self._watch_home())]
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            loop.add_signal_handler(number, self._ending.set)
        finished, _ = await asyncio.wait([serving, *restarters, *endings], return_when=asyncio.FIRST_COMPLETED)

        log.info("Stopping")
        if self._registration.state.status == "starting":
            serving.cancel()
        self._ending.set()
        await asyncio.to_thread(self._registration.publish, status="stopping")
        # With no home there is nothing to save, and a new stack may be about to use the same paths.
        if self._registration.has_home():
            done, late = await asyncio.wait([serving], timeout=SHUTDOWN_SECONDS)
            finished |= done
            if late:
                log.warning("The services did not stop within %d s", SHUTDOWN_SECONDS)
        for task in finished:
            if not task.cancelled():
                task.result()

    async def _serve(self, services: AbstractAsyncContextManager[Services]) -> None:
        async with asyncio.timeout(READY_SECONDS) as deadline, services as running:
            deadline.reschedule(None)
            await asyncio.to_thread(self._registration.publish, status="ready")
            log.info("Ready on port %s", self._registration.state.port)
            watch = asyncio.create_task(self._end_when_idle(running))
            await self._ending.wait()
            watch.cancel()

    async def _end_when_idle(self, services: Services) -> None:
        while not self._ending.is_set():
            await asyncio.sleep(max(TICK_SECONDS, min(IDLE_CHECK_SECONDS, self._idle_limit / 4)))
            try:
                idle = await services.idle_seconds() >= self._idle_limit
                if idle and await asyncio.to_thread(self._registration.stop_if_unused, self._idle_limit):
                    log.info("Idle for %g s", self._idle_limit)
                    self._ending.set()
            except Exception as error:
                log.warning("Cannot tell whether the stack is idle: %r", error)

    async def _restart_on_exit(self, server: Server) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            if not server.alive and not self._ending.is_set() and self._registration.has_home():
                log.warning("%s has died; starting it again", server.name)
                await self._restart(server)

    async def _restart(self, server: Server) -> None:
        """The last failure ends the stack, so that the next command starts afresh and reports the cause."""
        for pause in RESTART_PAUSES:
            with suppress(BadInput):
                return await asyncio.to_thread(server.start)
            await asyncio.sleep(pause)
        return await asyncio.to_thread(server.start)

    async def _watch_home(self) -> None:
        """Cap the logs, and return once the home is gone."""
        while await asyncio.to_thread(self._cap_logs):
            await asyncio.sleep(TICK_SECONDS)

    def _cap_logs(self) -> bool:
        for file in (self._registration.files.log, *(server.log for server in self._servers)):
            cap_log(file)
        return self._registration.has_home()
