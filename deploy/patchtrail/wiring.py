"""The one place that knows all the parts and joins them."""

import asyncio
import importlib
import os
import socket
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from pathlib import Path

from starlette.types import ASGIApp, Receive, Scope, Send

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.settings import ModelChoice
from patchtrail_contracts.stages import MODEL_SERVICES, ORCHESTRATOR, SERVICES
from patchtrail_gateway.api.app import create_app
from patchtrail_gateway.api.server import serve_http
from patchtrail_gateway.checkout import carry_out
from patchtrail_gateway.desk import Desk, LocalPowers
from patchtrail_gateway.settings import key_in, model_in
from patchtrail_ledger.client import Ledger
from patchtrail_ledger.rpc import Endpoint
from patchtrail_ledger.server.service import serve_ledger
from patchtrail_ledger.trees import Trees
from patchtrail_sandbox.client import Sandbox
from patchtrail_sandbox.service import serve_sandbox
from patchtrail_services import publisher
from patchtrail_services.orchestrator import Orchestrator
from patchtrail_services.shared.consumers import Consumer, consuming
from patchtrail_services.shared.job import Resources
from patchtrail_services.shared.keyring import Keyring
from patchtrail_services.shared.worker import Worker

# Model stages mostly wait for a server, so one process can hold many.
MODEL_SLOTS = 8
SLOTS = 4


def consumers(services: Iterable[str], resources: Resources) -> dict[str, Consumer]:
    """A service is the package of its name in `patchtrail_services`, with its `HANDLERS`."""

    def consumer(service: str) -> Consumer:
        if service == ORCHESTRATOR:
            return Consumer(Orchestrator(resources.ledger), SLOTS)
        if service == "publisher":
            handlers = publisher.handlers(carry_out)
        else:
            handlers = importlib.import_module(f"patchtrail_services.{service.replace('-', '_')}").HANDLERS
        return Consumer(Worker(resources, handlers), MODEL_SLOTS if service in MODEL_SERVICES else SLOTS)

    return {service: consumer(service) for service in services}


def operator_model(keys: Keyring) -> ModelChoice | None:
    """The model that this process's environment names. Its key goes on the keyring."""
    model = model_in(os.environ)
    if model and (key := key_in(os.environ)):
        keys.trust(model.base_url, key)
    return model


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
        backlog = await self._ledger.query("backlog", None, dict[str, int])
        if self._requests or backlog:
            self._last_busy = time.monotonic()
        return time.monotonic() - self._last_busy


@asynccontextmanager
async def local_services(
    *,
    database_url: str,
    nats_url: str,
    sockets: Path,
    cache: Path,
    listener: socket.socket,
    token: str,
    bwrap: Path | None,
) -> AsyncIterator[Activity]:
    """Every service in this process. They still meet only through the bus and gRPC."""
    ledger_at, sandbox_at = Endpoint(f"unix:{sockets}/ledger", token), Endpoint(f"unix:{sockets}/sandbox", token)
    keys, model = Keyring(), None
    with suppress(BadInput):  # A command that needs the model says what is wrong with its variables.
        model = operator_model(keys)
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(serve_ledger(ledger_at, database_url, nats_url, alone=True))
        ledger = await stack.enter_async_context(aclosing(Ledger(ledger_at)))
        trees = await asyncio.to_thread(Trees, ledger, cache)
        await stack.enter_async_context(serve_sandbox(sandbox_at, trees, cache, bwrap=bwrap))
        sandbox = await stack.enter_async_context(aclosing(Sandbox(sandbox_at)))
        resources = Resources(ledger, trees, sandbox, cache, keys)
        await stack.enter_async_context(consuming(nats_url, consumers(SERVICES, resources)))
        desk = Desk(ledger, trees, cache, token, model, sandbox, LocalPowers(keys.lend, keys.trust))
        activity = Activity(create_app(desk), ledger)
        await stack.enter_async_context(serve_http(activity, listener))
        yield activity
