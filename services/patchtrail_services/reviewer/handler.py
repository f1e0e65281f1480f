"""Review: the rules first, then a model with fresh context."""

import asyncio
from dataclasses import replace

from patchtrail_contracts.events import Reviewed
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.run import RunKind
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.verdict import Remark, Review
from patchtrail_runtime.job import Handler, Job
from patchtrail_services.reviewer.change import Severity, read_change
from patchtrail_services.reviewer.model_review import ask_model
from patchtrail_services.reviewer.refactor_coverage import tests_that_reach
from patchtrail_services.reviewer.rules import apply_rules


async def review(job: Job) -> Reviewed:
    change = await read_change(job)
    if change.kind == "refactor":
        change = replace(change, reached_by=await tests_that_reach(job, change))
    findings = await asyncio.to_thread(apply_rules, change)
    remarks = tuple(
        Remark(rule.dimension, rule.name, job.redact(found.message), found.severity is not Severity.REMARK, found.path)
        for rule, found in findings
    )
    if blocking := [(rule, found) for rule, found in findings if found.severity is not Severity.REMARK]:
        is_open = all(found.severity is Severity.ASK for _, found in blocking)
        return _rejected(job, Review(remarks), blocking[0][0].redo, FailureClass.PERMISSION if is_open else None)
    if job.run.kind is RunKind.CHECK or not job.run.started.model:
        return Reviewed(job.ledger.keep(Review(remarks)))
    opinion, redo = await ask_model(job, remarks)
    opinion = opinion.replace(reached_by=change.reached_by or ())
    return Reviewed(job.ledger.keep(opinion)) if opinion.approved else _rejected(job, opinion, redo or Stage.CODE)


def _rejected(job: Job, verdict: Review, redo: Stage, kind: FailureClass | None = None) -> Reviewed:
    objections = [
        f"{remark.path}: {remark.message}" if remark.path else remark.message
        for remark in verdict.remarks
        if remark.blocking
    ] or [verdict.summary]
    opening = "The review leaves this to a person." if kind else "The review refused the patch."
    rest = f" (and {len(objections) - 1} more)" if len(objections) > 1 else ""
    detail = "\n".join([*(f"- {objection}" for objection in objections), verdict.summary])
    failure = job.failure(f"{opening} {objections[0]}{rest}", kind, detail=detail, redo=redo)
    return Reviewed(job.ledger.keep(verdict), failure=failure)


HANDLERS: dict[Stage, Handler] = {Stage.REVIEW: review}
