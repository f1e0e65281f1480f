"""Stores each webhook before it is answered, and works on it until it is handled, across failures and restarts."""

import asyncio
import logging
import re
import secrets
from collections.abc import AsyncIterator, Coroutine, Mapping
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import msgspec

from patchtrail_contracts.base import Value
from patchtrail_contracts.errors import BadInput, Unavailable
from patchtrail_forge.port import ForgeError
from patchtrail_gateway.context import GatewayContext
from patchtrail_gateway.webhooks.handler import WebhookHandler
from patchtrail_gateway.webhooks.ignored import Ignored
from patchtrail_workspace.folders import holding

LEASE_S = 6.0
POLL_S = 2.0
#: The pause after each failed attempt. A forge's rate limit is renewed within an hour.
PAUSES_S = (5, 15, 60, 180, 600, 1200, 1800, 3600, 3600, 3600, 3600, 3600)
#: The other headers are not stored, because some forges send the secret itself in one.
_EVENT_HEADER = re.compile(r"x-\w+-(event.*|delivery)")

log = logging.getLogger(__name__)


class Webhook(Value):
    project: str
    headers: dict[str, str]
    body: bytes
    received_at: datetime


class Inbox:
    """Handling a webhook twice starts nothing twice, so a lease that lapses only costs work."""

    def __init__(self, context: GatewayContext) -> None:
        self._context = context
        self._tasks: set[asyncio.Task[None]] = set()

    async def receive(self, project: str, headers: Mapping[str, str], body: bytes, wait_s: float) -> str | None:
        """The run that handled the webhook, or None if that is still to come. Raises Ignored or BadInput."""
        named = {name: value for name, value in headers.items() if _EVENT_HEADER.fullmatch(name)}
        webhook_id, webhook = secrets.token_hex(16), Webhook(project, named, body, datetime.now(UTC))
        await self._context.ledger.put_webhook(webhook_id, msgspec.json.encode(webhook), LEASE_S)
        answer: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
        self._spawn(self._attempt(webhook_id, webhook, 1, answer))
        with suppress(TimeoutError):
            return await asyncio.wait_for(answer, wait_s)
        return None

    @asynccontextmanager
    async def working(self) -> AsyncIterator[None]:
        """Meanwhile, take up the webhooks that failed or whose gateway died."""
        self._spawn(self._keep_taking())
        try:
            yield
        finally:
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _keep_taking(self) -> None:
        while True:
            # The local stack may be told its forge only after it has started.
            forges = self._context.forges
            try:
                while forges and forges.operator.webhook_secret and (due := await self._take()):
                    self._spawn(self._attempt(*due))
            except Exception as error:
                log.warning("the stored webhooks cannot be read just now: %r", error)
            await asyncio.sleep(POLL_S)

    async def _take(self) -> tuple[str, Webhook, int] | None:
        taken = await self._context.ledger.take_webhook(LEASE_S)
        return (taken.id, msgspec.json.decode(taken.content, type=Webhook), taken.attempts) if taken else None

    async def _attempt(
        self, webhook_id: str, webhook: Webhook, attempts: int, answer: asyncio.Future[str | None] | None = None
    ) -> None:
        """`answer` is open for as long as the forge waits."""
        outcome: str | Exception = Unavailable("The gateway died each time.")
        if attempts <= len(PAUSES_S) + 1:
            outcome = await self._handle(webhook_id, webhook)
        waiting = answer if answer and not answer.done() else None
        # A refusal is final only if the forge is told of it. Otherwise the operator may yet mend its cause.
        is_final = isinstance(outcome, str | Ignored) or bool(waiting and _is_refusal(outcome))
        if waiting and is_final and isinstance(outcome, Exception):
            waiting.set_exception(outcome)
        elif waiting:
            waiting.set_result(outcome if isinstance(outcome, str) else None)
        with suppress(Unavailable):  # The lease then lapses, and the webhook is taken again.
            if is_final:
                await self._context.ledger.delete_webhook(webhook_id)
            elif attempts > len(PAUSES_S):
                log.error("a webhook of %s is given up; deliver it again: %r", webhook.project, outcome)
                await self._context.ledger.delete_webhook(webhook_id)
            else:
                log.warning("a webhook of %s failed, and will be tried again: %r", webhook.project, outcome)
                await self._context.ledger.hold_webhook(webhook_id, PAUSES_S[attempts - 1])

    async def _handle(self, webhook_id: str, webhook: Webhook) -> str | Exception:
        renewing = asyncio.create_task(self._keep_holding(webhook_id))
        try:
            with holding():
                handler = WebhookHandler(self._context, webhook.project, webhook.received_at)
                return await handler.receive(webhook.headers, webhook.body)
        except Exception as error:
            return error
        finally:
            renewing.cancel()

    async def _keep_holding(self, webhook_id: str) -> None:
        while True:
            await asyncio.sleep(LEASE_S / 3)
            with suppress(Unavailable):
                await self._context.ledger.hold_webhook(webhook_id, LEASE_S)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def _is_refusal(outcome: object) -> bool:
    """Whether trying again would give the same error."""
    if isinstance(outcome, ForgeError):
        return outcome.status is not None and not outcome.is_transient
    return isinstance(outcome, BadInput)
