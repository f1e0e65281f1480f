"""Subscribes services to the bus, through FastStream."""

import logging
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

import msgspec
import nats.errors
from faststream import AckPolicy, StreamMessage
from faststream.nats import JStream, NatsBroker, PullSub
from faststream.security import BaseSecurity
from nats.aio.msg import Msg

from patchtrail_contracts.record import Pointer
from patchtrail_contracts.stages import STREAM, subject
from patchtrail_ledger.bus import CONNECT_OPTIONS, ensure_topology
from patchtrail_runtime import telemetry
from patchtrail_runtime.worker import Heartbeat

RETRY_AFTER_S = 1.0
# A pull that a restarted NATS has forgotten is made again after this long.
PULL_S = 2.0

log = logging.getLogger(__name__)


class Consumer(NamedTuple):
    handle: Callable[[Pointer, Heartbeat], Awaitable[None]]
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
        apply_types=False,
        graceful_timeout=drain_s or None,
        **CONNECT_OPTIONS,
    )
    for service, consumer in consumers.items():
        telemetry.expect(service, consumer.slots)
        # One subscriber per slot, each pulling one message: a batch would hold messages without a heartbeat.
        for _ in range(consumer.slots):
            broker.subscriber(
                subject(service),
                stream=JStream(STREAM, declare=False),
                durable=service,
                pull_sub=PullSub(batch_size=1, timeout=PULL_S),
                ack_policy=AckPolicy.MANUAL,
                decoder=_raw_message,
                no_reply=True,
            )(_acknowledging(service, consumer))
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


async def _raw_message(message: StreamMessage[Any]) -> Any:
    return message.raw_message


def _acknowledging(service: str, consumer: Consumer) -> Callable[[Msg], Awaitable[None]]:
    async def receive(message: Msg) -> None:
        async def heartbeat() -> None:
            with suppress(nats.errors.Error):
                await message.in_progress()

        try:
            pointer = msgspec.json.decode(message.data, type=Pointer)
        except msgspec.DecodeError:
            log.error("dropped a message on %s that points at no event", message.subject)
            await message.term()
            return
        try:
            with telemetry.delivery(service, pointer.stream):
                await consumer.handle(pointer, heartbeat)
        except Exception:
            log.exception("event %s will be delivered again", pointer.seq, extra={"run": pointer.stream})
            await message.nak(delay=RETRY_AFTER_S)
        else:
            await message.ack()

    return receive
