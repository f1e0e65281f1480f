"""The one place that knows all the parts and joins them."""

import importlib
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, nullcontext, suppress
from typing import NamedTuple

from starlette.types import ASGIApp

from patchtrail.placement import GATEWAY, LEDGER, SANDBOX, Placement
from patchtrail.tracing import exporting_spans
from patchtrail_agent.providers.port import load_ahead
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.settings import ModelChoice
from patchtrail_contracts.stages import MODEL_SERVICES, ORCHESTRATOR
from patchtrail_forge.access import ForgeAccess
from patchtrail_forge.account import GITHUB, account_in
from patchtrail_forge.port import Account
from patchtrail_gateway.api.app import create_app
from patchtrail_gateway.context import GatewayContext, LocalCredentials
from patchtrail_gateway.model_settings import keys_in, model_in
from patchtrail_ledger.client import Ledger
from patchtrail_ledger.daily_budget import set_budget
from patchtrail_ledger.server.service import serve_ledger
from patchtrail_runtime.consumers import Consumer, consuming
from patchtrail_runtime.job import Resources
from patchtrail_runtime.keyring import Keyring
from patchtrail_runtime.worker import Worker
from patchtrail_sandbox.client import Sandbox
from patchtrail_sandbox.service import serve_sandbox
from patchtrail_services.orchestrator.handler import Orchestrator
from patchtrail_services.publisher import handler as publisher
from patchtrail_services.publisher.status_comment import StatusCommenter
from patchtrail_workspace.checkout import perform
from patchtrail_workspace.trees import Trees

# Model stages mostly wait for a server, so one process can hold many.
MODEL_SLOTS = 8
SLOTS = 4


def consumers(
    services: Iterable[str], resources: Resources, slots: int | None = None, forges: ForgeAccess | None = None
) -> dict[str, Consumer]:
    """A service is the package of its name in `patchtrail_services`, with its `HANDLERS`."""

    def consumer(service: str) -> Consumer:
        if service == ORCHESTRATOR:
            return Consumer(Orchestrator(resources.ledger), slots or SLOTS)
        if service == "publisher":
            worker = Worker(resources, publisher.handlers(perform, forges))
            return Consumer(StatusCommenter(resources.ledger, forges, worker) if forges else worker, slots or SLOTS)
        handlers = importlib.import_module(f"patchtrail_services.{service.replace('-', '_')}.handler").HANDLERS
        return Consumer(Worker(resources, handlers), slots or (MODEL_SLOTS if service in MODEL_SERVICES else SLOTS))

    return {service: consumer(service) for service in services}


def operator_model(placement: Placement, keys: Keyring) -> ModelChoice | None:
    """The model that this process's environment names. Only where model stages run does its key go on the keyring."""
    if set(placement.parts).isdisjoint(MODEL_SERVICES):
        return model_in(os.environ, with_keys=False)
    if model := model_in(os.environ):
        for url, credential in keys_in(os.environ, model).items():
            keys.add_for_server(url, credential)
    return model


class Running(NamedTuple):
    ledger: Ledger
    gateway: ASGIApp | None
    #: By what each is about. A check raises if this process cannot do its work.
    checks: dict[str, Callable[[], Awaitable[object]]]


@asynccontextmanager
async def running(placement: Placement) -> AsyncIterator[Running]:
    """Some parts, in this process. Wherever they run, they meet only through the bus and gRPC."""
    here, cache, nats_url, tls = placement.parts, placement.cache, placement.nats_url, placement.nats_tls
    keys, model, account = Keyring(), None, Account(GITHUB)
    # On the local stack, a command that needs the model says what is wrong with its variables.
    with suppress(BadInput) if placement.local else nullcontext():
        model = operator_model(placement, keys)
    with suppress(BadInput) if placement.local else nullcontext():
        account = account_in(os.environ)
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        await enter(exporting_spans(placement.name))
        checks: dict[str, Callable[[], Awaitable[object]]] = {}
        if LEDGER in here:
            database_url, alone = placement.database_url, placement.local
            checks["bus"] = await enter(
                serve_ledger(placement.ledger, database_url, nats_url, alone=alone, nats_tls=tls)
            )
        ledger = await enter(aclosing(Ledger(placement.ledger)))
        trees = Trees(ledger, cache)
        forges = ForgeAccess(keys, trees, account)
        sandbox = await enter(aclosing(Sandbox(placement.sandbox)))
        parts = Running(ledger, None, checks | {LEDGER: ledger.backlog})
        if SANDBOX in here:
            await enter(serve_sandbox(placement.sandbox, trees, cache, bwrap=placement.bwrap))
            parts.checks[SANDBOX] = sandbox.probe
        if placement.services:
            served = consumers(
                placement.services, Resources(ledger, trees, sandbox, cache, keys), placement.slots, forges
            )
            parts.checks["bus"] = await enter(consuming(nats_url, served, drain_s=placement.drain_s, tls=tls))
        if GATEWAY in here:
            context = GatewayContext(
                ledger, trees, cache, placement.token, model, allowed=placement.allowed, forges=forges
            )
            context.limits, context.held_secrets = placement.limits, keys.secrets
            context.sandbox = sandbox if SANDBOX in here else None
            if not set(here).isdisjoint(MODEL_SERVICES):
                context.preload_model = load_ahead
            context.local = (
                LocalCredentials(keys.add_for_run, keys.add_for_server, keys.copy_to_child, keys.add_variables)
                if placement.local
                else None
            )
            await set_budget(ledger, placement.limits.daily_budget_usd, producer=GATEWAY)
            app = create_app(context)
            await enter(app.state.inbox.working())
            parts = parts._replace(gateway=app)
        yield parts
