"""The analyzer turns an issue into the facts that every later stage shares."""

import msgspec

from patchtrail_contracts.events import Analyzed
from patchtrail_contracts.reasoning import Analysis
from patchtrail_contracts.stages import Stage
from patchtrail_services.shared.job import Handler, Job
from patchtrail_services.shared.model.briefing import brief
from patchtrail_services.shared.model.loop import Goal, converse
from patchtrail_services.shared.model.schemas import SubmitAnalysis
from patchtrail_services.shared.model.tools import Rejected, Toolbox


async def analyze(job: Job) -> Analyzed:
    analysis = await converse(job, await brief(job), Toolbox(job), Goal(SubmitAnalysis, _accept))
    return Analyzed(job.ledger.keep(analysis), analysis.kind)


async def _accept(submitted: SubmitAnalysis, _: str) -> Analysis:
    if not any(criterion.strip() for criterion in submitted.success_criteria):
        raise Rejected("give at least one success criterion")
    return msgspec.convert(submitted, Analysis, from_attributes=True)


HANDLERS: dict[Stage, Handler] = {Stage.ANALYZE: analyze}
