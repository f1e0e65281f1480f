"""Restores the previous diagnosis when its tests were found wrong, so that they only have to be corrected."""

from typing import Any, NamedTuple

import msgspec

from patchtrail_agent.context.challenged_patch import challenged_patch
from patchtrail_agent.context.prompt import diff_text, section
from patchtrail_agent.editing import Drafts
from patchtrail_agent.tools.submissions import SubmitDiagnosis, SubmittedHypothesis
from patchtrail_contracts.events import Diagnosed, Result, Reviewed
from patchtrail_contracts.stages import Stage
from patchtrail_runtime.job import Job


class PreviousAnswer(NamedTuple):
    #: What the model is told of its earlier answer, and that answer's fields.
    prompt_section: str
    fields: dict[str, Any]


async def with_counterexample(job: Job) -> Diagnosed | None:
    """The last diagnosis with the reviewer's or the challenger's test added, if that ended the last attempt."""
    if kept := await challenged_patch(job):
        return kept.diagnosed
    attempt = job.run.last_failed_attempt
    if not (attempt and attempt.stage is Stage.REVIEW and attempt.blames_tests):
        return None
    events = [record.event for record in job.history]
    failed = [event for event in events if isinstance(event, Result) and event.failure][-1]
    if not (isinstance(failed, Reviewed) and (extended := (await job.ledger.load(failed.review)).extended)):
        return None
    return [event for event in events if isinstance(event, Diagnosed)][-1].replace(diagnosis=extended)


async def previous_answer(job: Job, drafts: Drafts) -> PreviousAnswer:
    """Puts the earlier tests into `drafts`, if the classifier blamed them and not the cause."""
    analyzed = job.run.results[Stage.ANALYZE, None].seq
    results = [each.event for each in job.history if isinstance(each.event, Diagnosed) and each.seq > analyzed]
    if not (results and (attempt := job.run.last_failed_attempt) and attempt.blames_tests):
        return PreviousAnswer("", {})
    diagnosis = await job.ledger.load(results[-1].diagnosis)
    if not diagnosis.changes:
        return PreviousAnswer("", {})
    await drafts.adopt(diagnosis.changes)
    guesses = tuple(
        SubmittedHypothesis(
            each.claim, tuple(f"{span.path}:{span.start}-{span.end}" for span in each.evidence), each.check
        )
        for each in diagnosis.hypotheses
    )
    answer = SubmitDiagnosis(guesses, diagnosis.checked_by, notes=diagnosis.notes)
    if fix := diagnosis.small_fix:
        answer = answer.replace(title=fix.title, files=fix.files, risk=fix.risk)
    prompt_section = section(
        "Your earlier answer, which stands: mend these tests, and submit only the fields that change",
        *(f"Claim: {each.claim}" for each in diagnosis.hypotheses if each.confirmed),
        await diff_text(job, job.run.workspace.base, drafts.workspace),
    )
    return PreviousAnswer(prompt_section, msgspec.to_builtins(answer))
