"""Understanding follows the calls between what search found."""

import asyncio

from patchtrail_contracts.events import Searched, Understood
from patchtrail_contracts.stages import Stage
from patchtrail_services.shared.indexing import code_index
from patchtrail_services.shared.job import Handler, Job


async def understand(job: Job) -> Understood:
    issue = await job.ledger.load(job.run.started.issue)
    findings = await job.ledger.load(job.run.result(Searched).findings)
    index = await code_index(job)
    return Understood(job.ledger.keep(await asyncio.to_thread(index.understand, issue.text, findings)))


HANDLERS: dict[Stage, Handler] = {Stage.UNDERSTAND: understand}
