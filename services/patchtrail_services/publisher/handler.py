"""The publisher is the only service that acts on the world outside: it writes to checkouts and delivers commits."""

import asyncio

from patchtrail_contracts.errors import Refused
from patchtrail_contracts.events import Published, Result
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.stages import Stage
from patchtrail_forge.access import ForgeAccess
from patchtrail_runtime.job import Handler, Job, StageFailure
from patchtrail_services.publisher.pull_requests import PullRequestDelivery
from patchtrail_services.publisher.sign_commit import PerformOperation
from patchtrail_workspace.checkout_operations import operation_for, require_gates, result_of


def handlers(perform: PerformOperation, forges: ForgeAccess | None = None) -> dict[Stage, Handler]:
    async def run_checkout_operation(job: Job) -> Result:
        # The request is the recorded intent, and an operation skips what is done, so a redelivery is harmless.
        operation = await operation_for(job.ledger, job.trees, job.run, job.request)
        outcome = await asyncio.to_thread(perform, job.run.started.repo, operation)
        return await result_of(job.ledger, job.trees, job.run, job.request, outcome)

    async def publish(job: Job) -> Result:
        try:
            require_gates(job.run)
        except Refused as error:
            raise StageFailure(str(error), FailureClass.IMPLEMENTATION, stop_reason="error") from None
        mode = job.run.started.delivery.mode
        if mode in ("in_place", "none"):
            return Published()
        if mode == "branch":
            return await run_checkout_operation(job)
        return await PullRequestDelivery(job, forges).publish(perform)

    async def authorize(job: Job) -> Result:
        return await PullRequestDelivery(job, forges).authorize()

    return {Stage.AUTHORIZE: authorize, Stage.WRITE: run_checkout_operation, Stage.PUBLISH: publish}
