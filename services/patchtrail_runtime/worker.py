"""The worker runtime: leases, cancellation, retries and error attribution, written once."""

import asyncio
import logging
import secrets
import time
import traceback
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress

from opentelemetry.trace import INVALID_SPAN, use_span

from patchtrail_contracts.errors import BadInput, NotFound, Unavailable
from patchtrail_contracts.events import Result, RunEnded, StageFailed
from patchtrail_contracts.failure import DISK_FULL, FailureClass
from patchtrail_contracts.record import Pointer
from patchtrail_contracts.stages import ORCHESTRATOR, Stage
from patchtrail_ledger.client import Entry
from patchtrail_runtime import telemetry
from patchtrail_runtime.job import Handler, Job, Paused, Resources, StageFailure
from patchtrail_workspace.folders import holding

LEASE_S = 6.0
RENEW_S = 2.0
#: How soon a worker notices that its request was cancelled or superseded.
WATCH_S = 0.4
#: A request that this many workers took and never finished is poison.
MAX_ATTEMPTS = 8

log = logging.getLogger(__name__)


class Worker:
    """Turns deliveries to one service into calls of its handlers, and their results into events."""

    def __init__(self, resources: Resources, handlers: Mapping[Stage, Handler]) -> None:
        self._resources = resources
        self._ledger = resources.ledger
        self._handlers = handlers

    async def __call__(self, pointer: Pointer) -> None:
        name = secrets.token_hex(8)

        async def claim(lease_s: float) -> int:
            return await self._ledger.claim(pointer.stream, pointer.seq, name, lease_s)

        attempts, history = await asyncio.gather(claim(LEASE_S), self._ledger.history(pointer.stream))
        if not attempts:
            return  # Settled, or in other hands; if those die, the ledger publishes it again.
        job = Job(self._resources, history, pointer.seq)
        stage = telemetry.StageTelemetry(job.record, attempts)
        with stage.span():
            try:
                result = await self._supervise(job, attempts, claim) if job.latest.wants(pointer.seq) else None
            except (asyncio.CancelledError, Unavailable):
                with suppress(Exception):
                    await asyncio.wait_for(claim(0), 1)
                raise
            entries = [Entry(result, f"{pointer.seq}/result", ORCHESTRATOR, pointer.seq)] if result else []
            await job.append(*entries, settles=(pointer.seq,))
            stage.answered(result)
            if isinstance(result, RunEnded):
                telemetry.run_ended(job.latest, job.history)

    async def _supervise(self, job: Job, attempts: int, claim: Callable[[float], Awaitable[int]]) -> Result | None:
        """Run the handler for as long as the run wants its result."""
        work = asyncio.create_task(self._attempt(job, attempts))
        next_renewal = time.monotonic() + RENEW_S
        try:
            with use_span(INVALID_SPAN):  # Watching is no part of the trace.
                while not (await asyncio.wait([work], timeout=WATCH_S))[0]:
                    job.catch_up(await self._ledger.history(job.run.id))
                    if not job.latest.wants(job.record.seq):
                        return None
                    if time.monotonic() > next_renewal:
                        await claim(LEASE_S)
                        next_renewal = time.monotonic() + RENEW_S
            return work.result()
        finally:
            work.cancel()

    async def _attempt(self, job: Job, attempts: int) -> Result:
        stage = job.request.stage
        try:
            await job.record_held_steps()
            if attempts > MAX_ATTEMPTS:
                reason = f"{MAX_ATTEMPTS} workers died on the {stage} request, so it was given up; their logs say why."
                raise StageFailure(reason, FailureClass.REPEATED, stop_reason="error")
            with holding():
                return await self._handle(job)
        except StageFailure as error:
            failure = job.failure(str(error), error.kind, detail=error.detail, redo=error.redo)
            return StageFailed(error.stop_reason, retryable=error.retryable, failure=failure)
        except Paused as error:
            return StageFailed(paused=True, failure=job.failure(str(error), FailureClass.ENVIRONMENT))
        except Unavailable:
            raise
        except Exception as error:
            if DISK_FULL.search(str(error)):
                reason = "The disk is full; free some space on it."
            elif isinstance(error, BadInput):
                return StageFailed(failure=job.failure(str(error), FailureClass.ENVIRONMENT))
            else:
                log.exception("the %s handler failed", stage, extra={"run": job.run.id})
                reason = f"The {stage.service} met an error that it did not expect ({type(error).__name__}: {error})."
            detail = "".join(traceback.format_exception(error))
            return StageFailed("error", failure=job.failure(reason, FailureClass.ENVIRONMENT, detail=detail))

    async def _handle(self, job: Job) -> Result:
        """Inherited steps are given up if they alone end the run again, or if retention has dropped them."""
        handler = self._handlers[job.request.stage]
        try:
            return await handler(job)
        except (StageFailure, NotFound) as error:
            if not (job.only_replayed and (isinstance(error, NotFound) or error.stop_reason == "error")):
                raise
        await job.start_over()
        return await handler(job)
