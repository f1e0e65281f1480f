"""FastStream middleware that every consumer shares: the heartbeat, and the end of a malformed message."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import nats.errors
from faststream import BaseMiddleware, StreamMessage
from faststream.exceptions import RejectMessage
from nats.aio.msg import Msg

HEARTBEAT_S = 2.0

CallNext = Callable[[Any], Awaitable[Any]]

log = logging.getLogger(__name__)


class Heartbeat(BaseMiddleware):
    """Tells JetStream that a handler is still working, so that its message is not delivered a second time."""

    async def consume_scope(self, call_next: CallNext, msg: StreamMessage[Any]) -> Any:
        beating = asyncio.create_task(self._beat(msg.raw_message))
        try:
            return await call_next(msg)
        finally:
            beating.cancel()

    async def _beat(self, message: Msg) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_S)
            with suppress(nats.errors.Error):
                await message.in_progress()


class DropMalformed(BaseMiddleware):
    """Logs and drops a message that cannot be decoded. A handler that fails raises NackMessage, which passes."""

    async def consume_scope(self, call_next: CallNext, msg: StreamMessage[Any]) -> Any:
        try:
            return await call_next(msg)
        except ValueError:
            log.error("dropped a message on %s that points at no event", msg.raw_message.subject)
            raise RejectMessage from None
