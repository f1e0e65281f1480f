"""How each event changes a run: a pure fold, which the orchestrator, the workers and every view share."""

from collections.abc import Iterable
from typing import cast

from patchtrail_contracts.events import (
    Accepted,
    Answered,
    Asked,
    CancelRequested,
    Classified,
    Event,
    FilesWritten,
    PatchApplied,
    PatchesReverted,
    PersonsEvent,
    PullRequestClosed,
    Reopened,
    Requested,
    Result,
    Retried,
    RunEnded,
    RunStarted,
    SentBack,
    ShardTested,
    StageFailed,
    StatusChanged,
    StatusPosted,
    StepRecorded,
    Stopped,
    TestsSelected,
    WriteRequested,
)
from patchtrail_contracts.failure import Failure
from patchtrail_contracts.record import Record
from patchtrail_contracts.run import Action, FailedAttempt, Run
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.workspace import Workspace


def fold(records: Iterable[Record[Event]]) -> Run:
    rest = iter(records)
    first = next(rest)
    started = first.event
    if not isinstance(started, RunStarted):
        raise ValueError(f"{first.stream} is not a run")
    base = Workspace(started.snapshot.tree)
    hints = (started.parent.hint,) if started.parent and started.parent.hint else ()
    run = Run(first.stream, started, first.seq, started.settings, workspace=base, written=base, guidance=hints)
    run = run.replace(owes_approval=bool(started.parent and started.parent.owes_approval))
    run = _with_action(run, first)
    for record in rest:
        run = evolve(run, record)
    return run


def evolve(run: Run, record: Record[Event]) -> Run:
    run = _with_action(run, record).replace(version=record.seq)
    match event := record.event:
        case StepRecorded():
            usage = run.usage + event.usage if event.usage else run.usage
            return run.replace(usage=usage, seconds=run.seconds + event.seconds)
        case WriteRequested():
            run = run.replace(applied_to=event.checkout or run.applied_to)
            return run.replace(open={**run.open, record.seq: event}, unconfirmed=run.unconfirmed + event.writes)
        case Requested():
            return run.replace(open={**run.open, record.seq: event})
        case RunEnded() if run.stopped and not run.ended:
            return run.replace(ended=event, open={})
        case Result() if record.cause in run.open:
            still_open = dict(run.open)
            request = still_open.pop(record.cause)
            return _answered(run.replace(open=still_open), request, cast(Record[Result], record))
        case Reopened():
            dropped = (*event.stages, Stage.CLASSIFY)
            results = {
                slot: result
                for slot, result in run.results.items()
                if slot[0] not in dropped and not result.event.failure
            }
            approved = frozenset() if Stage.PLAN in dropped else run.approved
            attempt = run.attempt + event.new_attempt
            run = run.replace(has_new_command=run.has_new_command and Stage.PREPARE not in dropped)
            return run.replace(
                results=results, open=_writes(run), asked=None, answer=None, approved=approved, attempt=attempt
            )
        case Asked():
            run = run.replace(owes_approval=run.owes_approval or bool(event.approval))
            return run.replace(asked=event, answer=None, questions=run.questions + 1, open=_writes(run), announced=None)
        case Answered() if run.asked:
            guidance = (*run.guidance, event.message) if event.message else run.guidance
            commands = {"test": event.test or None, "setup": event.setup, "build": event.build}
            settings = run.settings.replace(**{name: given for name, given in commands.items() if given is not None})
            settings = settings.replace(**event.commit_rules)
            run = run.replace(guidance=guidance, settings=settings, search_path=event.search_path or run.search_path)
            run = run.replace(has_new_command=run.has_new_command or bool(event.test))
            if run.asked and (rule := run.asked.failure.rule) and event.agreed:
                run = run.replace(settings=run.settings.replace(allow=(*run.settings.allow, rule)))
            if run.asked and run.asked.approval and event.agreed:
                return run.replace(asked=None, approved=run.approved.union(run.asked.approval), owes_approval=False)
            return run.replace(answer=event)
        case Retried():
            return _retried(run, event)
        case StatusChanged():
            return run.replace(announced=event.status, announcing=True)
        case StatusPosted():
            return run.replace(announcing=False, post_error=event.error)
        case CancelRequested() if not (run.stopped or run.publishing):
            return run.replace(cancelled=True)
        case Accepted():
            return run.replace(verdict="accepted")
        case SentBack():
            return run.replace(verdict="sent_back", redone_by=event.child)
        case PullRequestClosed():
            return run.replace(verdict="merged" if event.merged else "closed")
        case Stopped() if not run.stopped:
            return run.replace(stopped=event, open=_writes(run))
    return run


def _with_action(run: Run, record: Record[Event]) -> Run:
    """`run` is as it stood before the event."""
    event = record.event
    if not (isinstance(event, PersonsEvent) and event.by):
        return run
    action = Action("started", event.by, record.seq)
    match event:
        case Answered():
            approves = event.agreed and run.asked and (run.asked.approval or run.asked.failure.rule)
            action = action.replace(what="approved" if approves else "answered")
        case CancelRequested():
            action = action.replace(what="cancelled")
        case Accepted():
            action = action.replace(what="accepted")
        case SentBack():
            action = action.replace(what="sent_back")
        case PullRequestClosed():
            action = action.replace(what="merged" if event.merged else "closed")
    return run.replace(actions=(*run.actions, action))


def _retried(run: Run, event: Retried) -> Run:
    """What ended the earlier run no longer stands. A failure that the route recovers from still does."""
    results = {slot: record for slot, record in run.results.items() if not _is_redone(slot[0], record.event)}
    is_recovering = any(record.event.failure for record in results.values())
    if not is_recovering:
        # The commit and the gates name their run.
        results = {slot: record for slot, record in results.items() if slot[0] not in (Stage.DESCRIBE, Stage.EVALUATE)}
    return run.replace(
        results=results,
        open={},
        written=event.written,
        unconfirmed=event.unconfirmed,
        earlier_attempts=run.attempt if is_recovering else run.attempt - 1,
        earlier_usage=event.spent,
        asked=None,
        answer=None,
        questions=0,
        cancelled=False,
        announced=None,
        announcing=False,
    )


def _is_redone(stage: Stage, result: Result) -> bool:
    if stage in (Stage.AUTHORIZE, Stage.WRITE):
        return True  # The token and the checkout may have changed since.
    if isinstance(result, StageFailed) and (result.stop_reason or result.paused):
        return True
    return bool(result.failure) and stage in (Stage.CLASSIFY, Stage.REVERT)


def _writes(run: Run) -> dict[int, Requested]:
    """A write to a checkout is never superseded: it must be known to be over before the next one starts."""
    return {seq: request for seq, request in run.open.items() if isinstance(request, WriteRequested)}


def _answered(run: Run, request: Requested, record: Record[Result]) -> Run:
    match event := record.event:
        case PatchApplied():
            patches = (*run.patches, cast(Record[PatchApplied], record))
            run = run.replace(workspace=run.workspace.edited(event.changes), patches=patches)
        case PatchesReverted():
            patches = tuple(patch for patch in run.patches if patch.seq not in event.patches)
            run = run.replace(workspace=run.workspace.edited(event.changes), patches=patches)
        case ShardTested(refuses=True) if selected := run.find(TestsSelected):
            # The first shard is short and holds the new tests, which say whether a person should decide.
            kept = {
                seq: it for seq, it in run.open.items() if it.stage is not Stage.TEST or it.node in selected.shards[:1]
            }
            run = run.replace(open=kept)
        case FilesWritten() if isinstance(request, WriteRequested):
            run = _confirmed(run, request, event)
        case Classified() if failed := run.failed:
            stage, result = failed
            failure = cast(Failure, result.event.failure).replace(kind=event.kind)
            run = run.replace(failed_attempts=(*run.failed_attempts, FailedAttempt(stage, failure, event)))
    # A write is filed under its purpose, so that a restore is never mistaken for the sync before it.
    node = request.purpose if isinstance(request, WriteRequested) else request.node
    return run.replace(results={**run.results, (request.stage, node): record})


def _confirmed(run: Run, request: WriteRequested, outcome: FilesWritten) -> Run:
    done = [write for write in request.writes if write.path in outcome.written]
    return run.replace(
        written=run.written.edited(write.change for write in done),
        unconfirmed=tuple(
            write for write in run.unconfirmed if write not in request.writes and write.path not in outcome.written
        ),
    )
