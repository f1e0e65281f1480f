"""The classifier gives a failure one of six classes. Rules decide what they can, and a model the rest."""

from collections.abc import Sequence
from itertools import takewhile

from patchtrail_agent.context.prompt import build_prompt, diff_text, frozen_tests, section
from patchtrail_agent.context.workspace_reader import shortened
from patchtrail_agent.editing import display
from patchtrail_agent.loop import Goal, run_model_loop
from patchtrail_agent.tools.submissions import SubmitCause
from patchtrail_agent.tools.toolbox import Toolbox
from patchtrail_contracts.artifacts import Note
from patchtrail_contracts.base import digest
from patchtrail_contracts.events import Classified, Planned, Remembered, Requested, Result, TestsCompared
from patchtrail_contracts.failure import Failure, FailureClass
from patchtrail_contracts.record import Record
from patchtrail_contracts.run import FailedAttempt
from patchtrail_contracts.stages import Stage
from patchtrail_ledger import memory
from patchtrail_runtime.job import Handler, Job
from patchtrail_services.classifier.work_out_commands import work_out_commands

#: The same test or node failing this many times in a row goes to a person.
REPEATS = 3
MOST_SUBJECTS = 200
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
    # Once in a run: after that, a person has been asked and is in charge of the commands.
    is_first = all(attempt.stage is not Stage.PREPARE for attempt in job.run.failed_attempts)
    if failure.redo is Stage.PREPARE and is_first and await work_out_commands(job, failure, detail):
        lesson = Note("Other commands have been found since, and the tests now run.")
        return Classified(FailureClass.ENVIRONMENT, job.ledger.keep(lesson), mended=True)
    subjects = await _subjects(job, failed[1])
    kind = by_rule(failed[0], failure, job.run.failed_attempts, subjects)
    if kind is None:
        return (await _by_model(job, failure, detail)).replace(subjects=subjects)
    if kind is FailureClass.REPEATED:
        await _remember_pattern(job, failure)
    # A reviewer's words are the lesson; a log is not, and may quote the patch.
    lesson = Note(shortened(detail, 3000) if failure.redo and detail else failure.reason)
    return Classified(kind, job.ledger.keep(lesson), subjects=subjects)


async def _subjects(job: Job, failed: Record[Result]) -> tuple[str, ...]:
    """What failed, where that is known: tests, or a node, which its files identify from one plan to the next."""
    names: Sequence[str] = ()
    request = job.history[failed.cause - 1].event if failed.cause else None
    if isinstance(failed.event, TestsCompared):
        report = await job.ledger.load(failed.event.report)
        names = sorted({*report.still_red, *report.broken})
    elif isinstance(request, Requested) and request.stage in (Stage.CODE, Stage.PATCH):
        nodes = (await job.ledger.load(job.run.result(Planned).plan)).nodes
        names = [" ".join(sorted(node.files)) for node in nodes if node.id == request.node]
    return tuple(digest(name.encode())[:12] for name in names[:MOST_SUBJECTS])


def by_rule(
    stage: Stage, failure: Failure, before: tuple[FailedAttempt, ...], subjects: Sequence[str] = ()
) -> FailureClass | None:
    shared = set(subjects)

    def same(attempt: FailedAttempt) -> bool:
        """Whether one subject has failed in every attempt since. Only where there is none do the words decide."""
        shared.intersection_update(attempt.classified.subjects)
        alike = bool(shared) if subjects else (attempt.stage, attempt.failure.reason) == (stage, failure.reason)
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
