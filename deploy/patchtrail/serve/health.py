"""The HTTP application of a served process: `/healthz`, plus the gateway if it runs here, or else `/metrics`."""

import asyncio
from collections.abc import Awaitable, Callable

from prometheus_client import make_asgi_app
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

CHECK_S = 3
Check = Callable[[], Awaitable[object]]


class _Metrics:
    def __init__(self) -> None:
        self._app = make_asgi_app()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)


class HealthApp:
    def __init__(self, checks: dict[str, Check], gateway: ASGIApp | None) -> None:
        self.draining = False
        self._checks = checks
        self._rest = gateway or Starlette(routes=[Route("/metrics", _Metrics())])
        self._health_route = Router([Route("/healthz", self._health)])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await (self._health_route if scope["path"] == "/healthz" else self._rest)(scope, receive, send)

    async def _health(self, _: Request) -> JSONResponse:
        if self.draining:
            return JSONResponse({"status": "draining"}, 503)
        calls = (asyncio.wait_for(check(), CHECK_S) for check in self._checks.values())
        answers = await asyncio.gather(*calls, return_exceptions=True)
        if failing := [name for name, one in zip(self._checks, answers, strict=True) if isinstance(one, Exception)]:
            return JSONResponse({"status": "unhealthy", "failing": failing}, 503)
        return JSONResponse({"status": "ok"})
