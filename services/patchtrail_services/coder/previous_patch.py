"""When only the tests were at fault, the earlier patch is tried on the mended ones before a model writes another."""

from patchtrail_agent.editing import EditRefused
from patchtrail_agent.tools.test_tool import required_tests, tested
from patchtrail_agent.tools.toolbox import Toolbox
from patchtrail_contracts.artifacts import Draft
from patchtrail_contracts.base import Ref
from patchtrail_contracts.events import Drafted, Planned
from patchtrail_contracts.stages import Stage
from patchtrail_runtime.job import Job


async def draft_that_still_holds(job: Job, toolbox: Toolbox) -> Ref[Draft] | None:
    attempt = job.run.last_failed_attempt
    if not (attempt and attempt.blames_tests and attempt.stage in (Stage.CODE, Stage.REVIEW)) or job.run.guidance:
        return None
    earlier = [record for record in job.history if record.seq < job.record.seq]
    plans = [(record.seq, record.event) for record in earlier if isinstance(record.event, Planned)][-2:]
    drafts = [each.event.draft for each in earlier if isinstance(each.event, Drafted) and each.seq > plans[0][0]]
    is_whole = drafts and all(len(plan.nodes) == 1 for _, plan in plans)
    if not (is_whole and (required := await required_tests(job))):
        return None
    draft = await job.ledger.load(drafts[-1])
    for widening in draft.widened:
        toolbox.scope.widen(widening.paths, widening.reason)
    try:
        await toolbox.drafts.adopt(draft.changes)
    except EditRefused:
        return None
    if toolbox.drafts.changes != draft.changes:
        return None  # A file is no longer what the patch was made for.
    return drafts[-1] if (await tested(job, "earlier-draft", toolbox.drafts.workspace, required)).is_green else None
