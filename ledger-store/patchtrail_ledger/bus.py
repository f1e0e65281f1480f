"""The shape of the JetStream bus, which the relay keeps in place and workers subscribe to."""

import logging
from typing import Any

from nats.js import JetStreamContext
from nats.js.api import AckPolicy, ConsumerConfig, RetentionPolicy, StorageType, StreamConfig
from nats.js.errors import NotFoundError

from patchtrail_contracts.stages import SERVICES, STREAM, subject

ACK_WAIT_S = 10
# The ledger refills an empty bus, so JetStream need not write to disk.
_STREAM = StreamConfig(
    name=STREAM,
    subjects=[subject("*")],
    retention=RetentionPolicy.WORK_QUEUE,
    storage=StorageType.MEMORY,
    duplicate_window=30,
)


async def _log_error(error: Exception) -> None:
    logging.getLogger(__name__).warning("NATS: %r", error)


CONNECT_OPTIONS: dict[str, Any] = {
    "max_reconnect_attempts": -1,
    "reconnect_time_wait": 0.2,
    # A server that vanishes is noticed after three of these, which by default would be six minutes.
    "ping_interval": 10,
    "error_cb": _log_error,
}


async def ensure_topology(jetstream: JetStreamContext, *, update: bool = False) -> bool:
    """Create the stream and its consumers if any is missing, or `update` their settings. Says whether it did."""
    try:
        if (await jetstream.stream_info(STREAM)).state.consumer_count >= len(SERVICES) and not update:
            return False
    except NotFoundError:
        await jetstream.add_stream(_STREAM)
    for service in SERVICES:
        consumer = ConsumerConfig(
            durable_name=service,
            filter_subject=subject(service),
            ack_policy=AckPolicy.EXPLICIT,
            ack_wait=ACK_WAIT_S,
            max_waiting=4096,
            # Slots bound the work in hand. The default would stop a service at 1,000, however many replicas it has.
            max_ack_pending=-1,
        )
        await jetstream.add_consumer(STREAM, consumer)
    return True
