"""Builds the FastAPI application from its routers and middleware."""

import functools
from typing import Any

from fastapi import FastAPI, Response

from patchtrail_gateway import web
from patchtrail_gateway.api import (
    artifacts,
    checkout_operations,
    child_runs,
    history,
    ledger,
    local_defaults,
    memory,
    metrics,
    new_runs,
    problems,
    run_actions,
    runs,
    stats,
    tokens,
    uploads,
    verdicts,
)
from patchtrail_gateway.api.middleware import DEFAULT_RATE, AccessMiddleware, Rate
from patchtrail_gateway.api.msgspec_bridge import as_json
from patchtrail_gateway.api.openapi import describe
from patchtrail_gateway.api.webhooks import router as webhooks
from patchtrail_gateway.context import GatewayContext
from patchtrail_gateway.webhooks.inbox import Inbox

ROUTERS = (
    new_runs.router,
    uploads.router,
    local_defaults.router,
    runs.router,
    history.router,
    child_runs.router,
    ledger.router,
    artifacts.router,
    run_actions.router,
    checkout_operations.router,
    memory.router,
    verdicts.router,
    stats.router,
    tokens.router,
)
SUMMARY = "An issue goes in, and a pull request comes out with its own proof."


def create_app(context: GatewayContext, rate: Rate = DEFAULT_RATE) -> FastAPI:
    app = FastAPI(title="Patchtrail", summary=SUMMARY, version="1", openapi_url=None, redirect_slashes=False)
    app.state.context, app.state.inbox = context, Inbox(context)
    app.add_middleware(AccessMiddleware, context=context, rate=rate)
    for router in ROUTERS:
        app.include_router(router, prefix="/v1")
    app.include_router(webhooks)
    app.include_router(metrics.router)
    app.include_router(web.router)
    for kind in problems.HANDLED:
        app.add_exception_handler(kind, problems.answer_error)
    description = functools.cache(lambda: describe(app))

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        """Answers while the gateway is up."""
        return {"status": "ok"}

    @app.get("/openapi.json", response_model=dict[str, Any])
    def get_description() -> Response:
        """The API's description."""
        return as_json(description())

    return app
