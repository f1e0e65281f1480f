"""Serves the application inside a process that also runs other things."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import AbstractContextManager, asynccontextmanager, nullcontext

import uvicorn
from starlette.types import ASGIApp

from patchtrail_contracts.errors import BadInput


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """The process installs its own signal handlers."""
        return nullcontext()


@asynccontextmanager
async def serve_http(app: ASGIApp, listener: socket.socket) -> AsyncIterator[None]:
    # Event streams never end by themselves, so shutting down does not wait for them.
    config = uvicorn.Config(
        app, log_config=None, access_log=False, lifespan="off", ws="none", timeout_graceful_shutdown=0
    )
    # Connections inherit this. Without it a short body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    try:
        listener.listen()  # uvloop would close the socket and say nothing.
    except OSError as error:
        raise BadInput(
            f"Cannot listen on port {listener.getsockname()[1]} ({error.strerror}); choose another."
        ) from None
    server = _Server(config)
    serving = asyncio.create_task(server.serve([listener]))
    while not (server.started or serving.done()):
        await asyncio.sleep(0.005)
    try:
        yield
    finally:
        server.should_exit = True
        await serving
