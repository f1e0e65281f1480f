"""The challenger tries to break a patch that has passed its tests, and a second opinion weighs what it finds."""

from patchtrail_agent.context.prompt import frozen_tests
from patchtrail_agent.tools.rejected import Rejected
from patchtrail_code.languages.file_roles import is_prose
from patchtrail_contracts.challenge import Challenge, Finding
from patchtrail_contracts.events import Challenged, Diagnosed, Weighed
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.workspace import FileChange
from patchtrail_runtime.job import Handler, Job, StageFailure
from patchtrail_services.challenger.attack import attack
from patchtrail_services.challenger.confirm import on_this_patch
from patchtrail_services.challenger.effort import effort_of
from patchtrail_services.challenger.finding_tests import with_tests
from patchtrail_services.challenger.second_opinion import described, ruled_on


async def challenge(job: Job) -> Challenged:
    found = await _earlier_findings(job)
    rounds = sum(attempt.stage is Stage.WEIGH for attempt in job.run.failed_attempts)
    if all(map(is_prose, job.run.workspace.paths)):
        found = found.replace(attack="only_prose")
    elif rounds < effort_of(job).rounds and not (_refuses(job, found) and not job.run.guidance):
        try:
            found = await attack(job, found)
        except StageFailure as failure:
            raise _final(failure) from None
    return Challenged(job.ledger.keep(found), has_findings=bool(found.findings))


async def weigh(job: Job) -> Weighed:
    found = await job.ledger.load(job.run.result(Challenged).challenge)
    # What a person has said since may change a ruling.
    unruled = [it for it in found.findings if not it.ruling or (it.ruling == "matters" and job.run.guidance)]
    try:
        ruled = await ruled_on(job, unruled) if unruled else []
    except StageFailure as failure:
        raise _final(failure) from None
    found = found.replace(findings=(*(it for it in found.findings if it not in unruled), *ruled))
    if not _refuses(job, found):
        return Weighed(job.ledger.keep(found))
    if job.run.is_check:
        found = found.replace(tests=await with_tests(job, [it for it in found.serious if it.test_path]))
    else:
        found = await _with_frozen_tests(job, found)
    first, *others = found.serious
    reason = f"The challenger found a {first.kind}{f', and {len(others)} more' if others else ''}: {first.summary}"
    detail = "\n\n".join(described(it.replace(test_path="")) for it in found.serious)
    refusal = job.failure(reason, FailureClass.IMPLEMENTATION, detail=detail, redo=Stage.CODE)
    return Weighed(job.ledger.keep(found), failure=refusal)


def _final(failure: StageFailure) -> StageFailure:
    """A model that gives up here says nothing of the patch, so no other attempt would help."""
    if failure.kind is None:
        return StageFailure(f"The challenger gave up: {failure}", stop_reason="error")
    return failure


def _refuses(job: Job, found: Challenge) -> bool:
    """A regression that matters always does. A fix that has no attempt left is delivered with its known gaps."""
    run = job.run
    can_mend = run.attempt - run.earlier_attempts < run.settings.max_iterations
    return any(it.kind == "regression" or run.is_check or can_mend for it in found.serious)


async def _earlier_findings(job: Job) -> Challenge:
    """Whatever an earlier patch of the run was found to do is run again on this one, with no model."""
    events = [record.event for record in job.history[: job.record.seq]]
    latest = next((it for it in reversed(events) if isinstance(it, Challenged | Weighed)), None)
    earlier = await job.ledger.load(latest.challenge) if latest else Challenge("")
    standing, mended = list[Finding](), list[Finding]()
    for number, finding in enumerate((*earlier.mended, *earlier.findings), 1):
        if again := await on_this_patch(job, finding, f"earlier-{number}"):
            standing.append(again)
        elif finding.ruling == "matters":
            mended.append(finding)
    return Challenge(earlier.tried, tuple(standing), tuple(mended), attack="no_rounds_left")


async def _with_frozen_tests(job: Job, found: Challenge) -> Challenge:
    diagnosis = await job.ledger.load(job.run.result(Diagnosed).diagnosis)
    new: list[Finding] = []
    tests: tuple[FileChange, ...] = ()
    for finding in found.serious:
        if finding.test_path and not set(finding.test_ids) <= set(diagnosis.counterexamples):
            try:
                tests = await with_tests(job, [*new, finding])
            except Rejected:
                continue  # An earlier patch's test may have lost its place. It is still run on every later patch.
            new.append(finding)
    ids = [test for finding in new for test in finding.test_ids]
    diagnosis = diagnosis.replace(
        changes=frozen_tests(job).edited(tests).changes,
        targets=tuple(dict.fromkeys([*diagnosis.targets, *ids])),
        counterexamples=(*diagnosis.counterexamples, *ids),
        trial=(),
    )
    return found.replace(tests=tests, extended=job.ledger.keep(diagnosis))


HANDLERS: dict[Stage, Handler] = {Stage.CHALLENGE: challenge, Stage.WEIGH: weigh}
