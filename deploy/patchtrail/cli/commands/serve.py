"""`patchtrail serve`: run some parts against your own NATS and Postgres, until a signal asks them to drain."""

import argparse
import asyncio
import dataclasses
import gc
import logging
import os
import signal
import socket
from contextlib import AsyncExitStack, suppress

import uvloop

from patchtrail.home import cache_folder
from patchtrail.local.servers import programs
from patchtrail.placement import SANDBOX, Placement
from patchtrail.serve.health import HealthApp
from patchtrail.serve.logs import log_as_json
from patchtrail.serve.variables import ServeVariables, listener_for, placement_of
from patchtrail.serve.wait_for_dependencies import wait_for_dependencies
from patchtrail.wiring import running
from patchtrail_contracts.variables import read_variables
from patchtrail_gateway.api.server import serve_http
from patchtrail_workspace.folders import scratch_folder

log = logging.getLogger(__name__)


def run(arguments: argparse.Namespace) -> int:
    with scratch_folder() as sockets:
        placement = placement_of(arguments.services, os.environ, sockets=sockets, cache=cache_folder())
        given = read_variables(ServeVariables, os.environ)
        with listener_for(placement, given.listen) as listener:
            log_as_json(placement.name)
            if SANDBOX in placement.parts:
                placement = dataclasses.replace(placement, bwrap=programs.bubblewrap())
            with suppress(asyncio.CancelledError):
                uvloop.run(_serve(placement, listener, given.wait_seconds))
    return 0


async def _serve(placement: Placement, listener: socket.socket, timeout_s: float) -> None:
    loop, main, stop = asyncio.get_running_loop(), asyncio.current_task(), asyncio.Event()
    assert main
    signals = (signal.SIGTERM, signal.SIGINT)
    for number in signals:
        loop.add_signal_handler(number, main.cancel)
    await wait_for_dependencies(placement, timeout_s)
    # HTTP is closed last, so that health and metrics answer during the drain.
    async with AsyncExitStack() as http, running(placement) as parts:
        for check in parts.checks.values():
            await check()
        status = HealthApp(parts.checks, parts.gateway)
        await http.enter_async_context(serve_http(status, listener))
        for number in signals:
            loop.add_signal_handler(number, stop.set)
        gc.freeze()  # Objects from start-up are never freed, so the collector need not scan them.
        log.info("serving %s; HTTP is on %s:%s", ", ".join(placement.parts), *listener.getsockname()[:2])
        await stop.wait()
        log.info("draining for up to %g s", placement.drain_s)
        status.draining = True
        for number in signals:
            loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)  # A second signal ends the process; the ledger redelivers its work.
    log.info("stopped")
