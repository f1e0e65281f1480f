"""The finalizer is the one exit. Nothing that goes wrong here changes the task's result."""

import os

from patchtrail_contracts.artifacts import MemoryKind, Note
from patchtrail_contracts.errors import Unavailable
from patchtrail_contracts.events import Diagnosed, PatchApplied, Planned, Prepared, Remembered, RunEnded
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.run import RunKind
from patchtrail_contracts.stages import Stage
from patchtrail_ledger import memory
from patchtrail_runtime.job import Handler, Job


async def finalize(job: Job) -> RunEnded:
    issues = []
    try:
        if learned := await _learned(job):
            await memory.remember(job.ledger, job.run.started.repo, learned, key=job.run.id, producer="finalizer")
    except Unavailable:
        raise
    except Exception as error:
        issues.append(job.redact(f"Memory was not saved: {error}"))
    return RunEnded(job.run.rollback, tuple(issues))


async def _learned(job: Job) -> list[Remembered]:
    run, load = job.run, job.ledger.load
    if run.kind is not RunKind.FIX or not run.stopped:
        return []

    def entry(kind: MemoryKind, text: str, paths: tuple[str, ...] = ()) -> Remembered:
        return Remembered(kind, job.ledger.keep(Note(text)), paths, run.id)

    issue = await load(run.started.issue)
    if run.stopped.stop_reason != "completed":
        mistakes = [
            s for s in run.failed_attempts if s.failure.kind in (FailureClass.IMPLEMENTATION, FailureClass.ROOT_CAUSE)
        ]
        lessons = [await load(attempt.classified.lesson) for attempt in mistakes[-1:]]
        return [entry("failure_pattern", f"{issue.title}: {lesson.text}") for lesson in lessons]
    setup, plan = await load(run.result(Prepared).setup), await load(run.result(Planned).plan)
    diagnosis = await load(run.result(Diagnosed).diagnosis)
    cause = " ".join(hypothesis.claim for hypothesis in diagnosis.confirmed)
    patches = run.records(PatchApplied, Stage.PATCH).values()
    paths = tuple(sorted({change.path for patch in patches for change in patch.event.changes}))
    folders = sorted({os.path.dirname(path) for path in paths} - {""})
    return [
        entry("test_command", setup.command),
        entry("past_fix", f"{issue.title}: {plan.title}. {cause}".strip(), paths),
        *(entry("module_path", f"{issue.title}: in {folder}/") for folder in folders),
    ]


HANDLERS: dict[Stage, Handler] = {Stage.FINALIZE: finalize}
