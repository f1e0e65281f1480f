"""The classifier gives a failure one of six classes. Rules decide what they can, and a model the rest."""

from itertools import takewhile

from patchtrail_agent.context.prompt import build_prompt, diff_text, frozen_tests, section
from patchtrail_agent.context.workspace_reader import shortened
from patchtrail_agent.editing import display
from patchtrail_agent.loop import Goal, run_model_loop
from patchtrail_agent.tools.schemas import SubmitCause
from patchtrail_agent.tools.toolbox import Toolbox
from patchtrail_contracts.artifacts import Note
from patchtrail_contracts.events import Classified, Remembered
from patchtrail_contracts.failure import Failure, FailureClass
from patchtrail_contracts.run import FailedAttempt
from patchtrail_contracts.stages import Stage
from patchtrail_ledger import memory
from patchtrail_runtime.job import Handler, Job

#: The same failure this many times in a row goes to a person.
REPEATS = 3
_FOR_A_PERSON = (FailureClass.ENVIRONMENT, FailureClass.PERMISSION)
_BY_REDO = {
    Stage.ANALYZE: FailureClass.ROOT_CAUSE,
    Stage.DIAGNOSE: FailureClass.ROOT_CAUSE,
    Stage.FREEZE: FailureClass.TEST_SELECTION,
    Stage.SELECT: FailureClass.TEST_SELECTION,
}


async def classify(job: Job) -> Classified:
    failed = job.run.failed
    if not failed or not (failure := failed[1].event.failure):
        raise LookupError("there is no failure to classify")
    detail = display(await job.ledger.read(failure.detail)) if failure.detail else ""
    kind = by_rule(failed[0], failure, job.run.failed_attempts)
    if kind is None:
        return await _by_model(job, failure, detail)
    if kind is FailureClass.REPEATED:
        await _remember_pattern(job, failure)
    # A reviewer's words are the lesson; a log is not, and may quote the patch.
    return Classified(
        kind, job.ledger.keep(Note(shortened(detail, 1500) if failure.redo and detail else failure.reason))
    )


def by_rule(stage: Stage, failure: Failure, before: tuple[FailedAttempt, ...]) -> FailureClass | None:
    def same(attempt: FailedAttempt) -> bool:
        alike = (attempt.stage, attempt.failure.reason) == (stage, failure.reason)
        return alike and attempt.classified.kind is not FailureClass.REPEATED

    if failure.kind in _FOR_A_PERSON:
        return failure.kind
    if len(list(takewhile(same, reversed(before)))) >= REPEATS - 1:
        return FailureClass.REPEATED
    if failure.redo:
        return failure.kind or _BY_REDO.get(failure.redo, FailureClass.IMPLEMENTATION)
    return failure.kind


async def _by_model(job: Job, failure: Failure, detail: str) -> Classified:
    async def accept(submitted: SubmitCause, _: str) -> Classified:
        sure = submitted.verdict != "unclear"
        kind = FailureClass(submitted.verdict) if sure else FailureClass.TEST_SELECTION
        return Classified(kind, job.ledger.keep(Note(submitted.reason)), sure)

    prompt = await build_prompt(
        job,
        section("The patch", await diff_text(job, frozen_tests(job), job.run.workspace)),
        section(f"The failure, in the {failure.service}", failure.reason, shortened(detail, 6000)),
    )
    return await run_model_loop(job, prompt, Toolbox(job), Goal(SubmitCause, accept))


async def _remember_pattern(job: Job, failure: Failure) -> None:
    issue = await job.ledger.load(job.run.started.issue)
    note = job.ledger.keep(Note(f"{issue.title}: failed {REPEATS} times in a row. {failure.reason}"))
    pattern = Remembered("failure_pattern", note, run=job.run.id)
    key = f"{job.run.id}/{job.record.seq}"
    await memory.remember(job.ledger, job.run.started.repo, [pattern], key=key, producer="classifier")


HANDLERS: dict[Stage, Handler] = {Stage.CLASSIFY: classify}
