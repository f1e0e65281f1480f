"""Review: the rules first, then a model with fresh context."""

import asyncio
from dataclasses import replace

from patchtrail_contracts.events import Reviewed
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.rule_names import allow_hint, flag_name
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.verdict import Remark, Review
from patchtrail_runtime.job import Handler, Job
from patchtrail_services.reviewer.change import Severity, Violation, read_change
from patchtrail_services.reviewer.model_review import ask_model
from patchtrail_services.reviewer.refactor_coverage import tests_that_reach
from patchtrail_services.reviewer.rules import Rule, apply_rules


async def review(job: Job) -> Reviewed:
    change = await read_change(job)
    if change.kind in ("refactor", "maintenance"):
        change = replace(change, reached_by=await tests_that_reach(job, change))
    violations = await asyncio.to_thread(apply_rules, change)
    remarks = tuple(_remark(job, rule, found) for rule, found in violations)
    if blocking := [violation for violation, remark in zip(violations, remarks, strict=True) if remark.blocking]:
        is_open = all(found.severity is Severity.ASK for _, found in blocking)
        return _rejected(job, Review(remarks), blocking[0][0].redo, FailureClass.PERMISSION if is_open else None)
    if job.run.is_check or not job.run.started.model:
        return Reviewed(job.ledger.keep(Review(remarks)))
    opinion, redo = await ask_model(job, remarks)
    opinion = opinion.replace(reached_by=change.reached_by or ())
    return Reviewed(job.ledger.keep(opinion)) if opinion.approved else _rejected(job, opinion, redo or Stage.CODE)


def _remark(job: Job, rule: Rule, found: Violation) -> Remark:
    objects = found.severity is not Severity.REMARK
    allowed = objects and job.run.settings.allows(rule.name)
    message = job.redact(found.message) + (f" A person allowed this (`{flag_name(rule.name)}`)." if allowed else "")
    return Remark(rule.dimension, rule.name, message, objects and not allowed, found.path, found.line, allowed)


def _objection(job: Job, remark: Remark) -> str:
    text = f"{remark.path}: {remark.message}" if remark.path else remark.message
    if remark.source == "model":
        return text
    # In `fix` a model reads this, and must mend the patch rather than ask for the flag.
    return f"{text} {allow_hint(remark.source)}" if job.run.is_check else f"{text} ({remark.source})"


def _rejected(job: Job, verdict: Review, redo: Stage, kind: FailureClass | None = None) -> Reviewed:
    objections = [_objection(job, remark) for remark in verdict.remarks if remark.blocking] or [verdict.summary]
    opening = "The review leaves this to a person." if kind else "The review refused the patch."
    rest = f" (and {len(objections) - 1} more)" if len(objections) > 1 else ""
    detail = "\n".join(f"- {objection}" for objection in objections)
    failure = job.failure(f"{opening} {objections[0]}{rest}", kind, detail=detail, redo=redo)
    return Reviewed(job.ledger.keep(verdict), failure=failure)


HANDLERS: dict[Stage, Handler] = {Stage.REVIEW: review}
