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

_NEEDS_PROOF = ("bug", "feature")


async def analyze(job: Job) -> Analyzed:
    needed_proof = any(isinstance(r.event, Analyzed) and r.event.kind in _NEEDS_PROOF for r in job.history)

    async def accept(submitted: SubmitAnalysis, _: str) -> Analysis:
        if not any(criterion.strip() for criterion in submitted.success_criteria):
            raise Rejected("give at least one success criterion")
        # Otherwise a failed attempt could shed its red test by calling the issue a refactor.
        if needed_proof and submitted.kind not in _NEEDS_PROOF:
            raise Rejected("this issue changes behaviour, so its kind is bug or feature")
        return msgspec.convert(submitted, Analysis, from_attributes=True)

    analysis = await converse(job, await brief(job), Toolbox(job), Goal(SubmitAnalysis, accept))
    return Analyzed(job.ledger.keep(analysis), analysis.kind)


HANDLERS: dict[Stage, Handler] = {Stage.ANALYZE: analyze}
