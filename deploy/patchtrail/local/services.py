"""The services of the local stack."""

import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from patchtrail.local.activity import Activity
from patchtrail.placement import PARTS, Placement
from patchtrail.wiring import running
from patchtrail_gateway.api.server import serve_http
from patchtrail_ledger.rpc import Endpoint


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
    """Every part in this process, for one user."""
    ledger_at, sandbox_at = Endpoint(f"unix:{sockets}/ledger", token), Endpoint(f"unix:{sockets}/sandbox", token)
    placement = Placement(
        "local-stack", PARTS, ledger_at, sandbox_at, cache, database_url, nats_url, token=token, bwrap=bwrap, local=True
    )
    async with running(placement) as parts:
        assert parts.gateway
        activity = Activity(parts.gateway, parts.ledger)
        async with serve_http(activity, listener):
            yield activity
