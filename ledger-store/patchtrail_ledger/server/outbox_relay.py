"""Publishes outbox rows to JetStream, and again whenever the bus or a worker has lost one."""

import asyncio
import logging
from collections.abc import Iterable
from contextlib import suppress

import msgspec
import nats.errors
import psycopg
from nats.aio.client import Client
from nats.js.errors import NotFoundError
from prometheus_client import Gauge

from patchtrail_contracts.record import Pointer
from patchtrail_contracts.stages import SERVICES, STREAM, subject
from patchtrail_ledger.bus import ensure_topology
from patchtrail_ledger.server.database import Database, Due

SWEEP_S = 1.0
REPUBLISH_AFTER_S = 3.0

_DEPTH = Gauge("patchtrail_queue_depth", "Deliveries that no worker holds", ["service"])
_AGE = Gauge("patchtrail_queue_oldest_seconds", "How long the oldest of them has waited", ["service"])

log = logging.getLogger(__name__)


class Relay:
    def __init__(self, database: Database, bus: Client) -> None:
        self._database = database
        self._bus = bus
        self._jetstream = bus.jetstream(timeout=2)

    async def publish(self, rows: Iterable[Due], *, even_if_seen: bool = False) -> None:
        """Send without waiting for JetStream's answer: the outbox row stays, so the sweep covers any loss."""
        if not self._bus.is_connected:
            return
        for row in rows:
            # JetStream drops a copy whose id it saw within the duplicate window. A lapsed claim changes the id.
            headers = None if even_if_seen else {"Nats-Msg-Id": f"{row.stream}:{row.seq}:{row.attempts}"}
            with suppress(nats.errors.Error):
                pointer = msgspec.json.encode(Pointer(row.stream, row.seq))
                await self._bus.publish(subject(row.service), pointer, headers=headers)

    async def start_afresh(self) -> None:
        """Forget all leases and queued messages, which is right when no earlier worker can be alive."""
        await self._database.drop_leases()
        with suppress(NotFoundError):
            await self._jetstream.delete_stream(STREAM)

    async def sweep(self, *, starting: bool = False) -> None:
        queues = await self._database.queues()
        for service in SERVICES:
            _DEPTH.labels(service).set(queues[service].waiting)
            _AGE.labels(service).set(queues[service].oldest_s)
        refilling = await ensure_topology(self._jetstream, update=starting)
        rows = await self._database.unattended(0 if refilling else REPUBLISH_AFTER_S)
        # Where the bus holds as many as the outbox, none was lost, and copies would only lengthen the queue.
        services = {row.service for row in rows}.intersection(SERVICES)
        whole = {service for service in services if await self._on_bus(service) >= queues[service].unfinished}
        await self.publish(row for row in rows if refilling or row.attempts or row.service not in whole)

    async def check(self) -> None:
        """Raises unless the bus answers and has the stream."""
        await self._jetstream.stream_info(STREAM)

    async def _on_bus(self, service: str) -> int:
        consumer = await self._jetstream.consumer_info(STREAM, service)
        return (consumer.num_pending or 0) + (consumer.num_ack_pending or 0)

    async def keep_sweeping(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_S)
            try:
                await self.sweep()
            except (nats.errors.Error, psycopg.Error, TimeoutError) as error:
                log.warning("the outbox sweep failed and will be repeated: %r", error)
