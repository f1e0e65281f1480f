"""Waits for what a process depends on, so that parts can start in any order. Wrong credentials end it at once."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing

import nats
import nats.errors
import psycopg

from patchtrail.placement import LEDGER, Placement
from patchtrail_contracts.errors import BadInput, Unavailable
from patchtrail_ledger.client import Ledger

TRY_S = 5

log = logging.getLogger(__name__)


async def wait_for_dependencies(placement: Placement, timeout_s: float) -> None:
    deadline = time.monotonic() + timeout_s
    if placement.nats_url:
        await _wait("NATS", "PATCHTRAIL_NATS_URL", lambda: _reach_bus(placement), deadline)
    if LEDGER in placement.parts:
        await _wait("Postgres", "PATCHTRAIL_DATABASE_URL", lambda: _reach_database(placement), deadline)
    else:
        await _wait("The ledger-store", "PATCHTRAIL_LEDGER_ADDRESS", lambda: _reach_ledger(placement), deadline)


async def _wait(what: str, variable: str, reach: Callable[[], Awaitable[None]], deadline: float) -> None:
    reported = None
    while True:
        try:
            return await asyncio.wait_for(reach(), TRY_S)
        except (OSError, Unavailable, nats.errors.Error, psycopg.OperationalError) as error:
            cause = " ".join(str(error).split()) or "no answer"
        if "Authorization Violation" in cause or "authentication failed" in cause:
            raise BadInput(f"{what} refused the credentials; correct them in {variable}.")
        if time.monotonic() > deadline:
            raise BadInput(f"{what} cannot be reached ({cause}); start it, or correct {variable}.")
        if cause != reported:
            log.info("%s is not ready: %s", what, reported := cause)
        await asyncio.sleep(0.25)


async def _reach_bus(placement: Placement) -> None:
    async def quietly(_: Exception) -> None:
        """The error is raised as well."""

    bus = await nats.connect(placement.nats_url, tls=placement.nats_tls, allow_reconnect=False, error_cb=quietly)
    async with bus:
        await bus.jetstream().account_info()


async def _reach_database(placement: Placement) -> None:
    try:
        await (await psycopg.AsyncConnection.connect(placement.database_url)).close()
    except psycopg.ProgrammingError:
        # Its message would quote the password.
        raise BadInput("PATCHTRAIL_DATABASE_URL is malformed; give postgresql://USER:PASSWORD@HOST/DATABASE.") from None


async def _reach_ledger(placement: Placement) -> None:
    async with aclosing(Ledger(placement.ledger)) as ledger:
        await ledger.backlog()
