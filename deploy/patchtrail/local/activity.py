"""Tells how long the local stack has been idle."""

import time

from starlette.types import ASGIApp, Receive, Scope, Send

from patchtrail_ledger.client import Ledger


class Activity:
    """Wraps the gateway, to tell how long the stack has had nothing to do."""

    def __init__(self, app: ASGIApp, ledger: Ledger) -> None:
        self._app = app
        self._ledger = ledger
        self._requests = 0
        self._last_busy = time.monotonic()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._requests += 1
        try:
            await self._app(scope, receive, send)
        finally:
            self._requests -= 1
            self._last_busy = time.monotonic()

    async def idle_seconds(self) -> float:
        backlog = await self._ledger.backlog()
        if self._requests or backlog:
            self._last_busy = time.monotonic()
        return time.monotonic() - self._last_busy
