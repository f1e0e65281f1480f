"""Subscribes services to the bus, through FastStream."""

import logging
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from typing import NamedTuple

from fast_depends.msgspec import MsgSpecSerializer
from faststream import AckPolicy
from faststream.exceptions import NackMessage
from faststream.nats import JStream, NatsBroker, PullSub
from faststream.security import BaseSecurity

from patchtrail_contracts.record import Pointer
from patchtrail_contracts.stages import STREAM, subject
from patchtrail_ledger.bus import CONNECT_OPTIONS, ensure_topology
from patchtrail_runtime import telemetry
from patchtrail_runtime.middleware import DropMalformed, Heartbeat

RETRY_AFTER_S = 1.0
# A pull that a restarted NATS has forgotten is made again after this long.
PULL_S = 2.0

log = logging.getLogger(__name__)


class Consumer(NamedTuple):
    handle: Callable[[Pointer], Awaitable[None]]
    #: How many deliveries one process works on at once.
    slots: int


@asynccontextmanager
async def consuming(
    nats_url: str, consumers: Mapping[str, Consumer], *, drain_s: float = 0, tls: ssl.SSLContext | None = None
) -> AsyncIterator[Callable[[], Awaitable[None]]]:
    """Serve until the block ends; then take nothing new, and give work in hand `drain_s` to finish.

    Yields a health check, which raises unless the bus answers and knows every consumer.
    """
    broker = NatsBroker(
        nats_url,
        security=BaseSecurity(tls) if tls else None,
        logger=None,
        serializer=MsgSpecSerializer(),
        middlewares=(DropMalformed, Heartbeat),
        graceful_timeout=drain_s or None,
        **CONNECT_OPTIONS,
    )
    for service, consumer in consumers.items():
        telemetry.register_service(service, consumer.slots)
        # One subscriber per slot, each pulling one message: a batch would hold messages without a heartbeat.
        for _ in range(consumer.slots):
            broker.subscriber(
                subject(service),
                stream=JStream(STREAM, declare=False),
                durable=service,
                pull_sub=PullSub(batch_size=1, timeout=PULL_S),
                ack_policy=AckPolicy.REJECT_ON_ERROR,
                no_reply=True,
            )(_handler(service, consumer))
    jetstream = (await broker.connect()).jetstream()

    async def check() -> None:
        for service in consumers:
            await jetstream.consumer_info(STREAM, service)

    await ensure_topology(jetstream)
    await broker.start()
    try:
        yield check
    finally:
        await broker.stop()


def _handler(service: str, consumer: Consumer) -> Callable[[Pointer], Awaitable[None]]:
    async def receive(pointer: Pointer) -> None:
        try:
            with telemetry.delivery(service, pointer.stream):
                await consumer.handle(pointer)
        except Exception:
            log.exception("event %s will be delivered again", pointer.seq, extra={"run": pointer.stream})
            # Any other exception would end the message for good.
            raise NackMessage(delay=RETRY_AFTER_S) from None

    return receive
