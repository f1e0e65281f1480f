"""What happens next in a run: a pure function of its state."""

from collections.abc import Sequence

from patchtrail_contracts import events as e
from patchtrail_contracts.checkout_writes import writes_towards
from patchtrail_contracts.failure import Failure, FailureClass, StopReason
from patchtrail_contracts.report import unmet_gates
from patchtrail_contracts.run import Run, RunKind
from patchtrail_contracts.stages import ORCHESTRATOR, Stage
from patchtrail_services.orchestrator import advice
from patchtrail_services.orchestrator.approval import approval_to_ask
from patchtrail_services.orchestrator.route import MEND, OFF_ROUTE, RECOVERY_POLICY, UNCLEAR, Phase, route_of, stages_of

Decision = Sequence[e.Event]


def decide(run: Run) -> Decision:
    """The next events. Deciding again after they are applied gives the ones after that, until there are none."""
    if run.comment_is_behind and not run.announcing:
        return [e.StatusChanged(run.status)]
    if run.ended:
        return []
    if run.stopped:
        return _finish(run, run.stopped)
    if run.cancelled:
        return [e.Stopped("aborted")]
    if pause := _pause(run):
        return [e.Reopened((), new_attempt=False)] if run.answer else [] if run.asked else [e.Asked(pause)]
    if fatal := _fatal(run):
        # Other coders meet a spent limit at their next call. Stopping now would lose the calls that are under way.
        return [] if fatal.stop_reason == "max_iterations" and _is_open(run, Stage.CODE) else [fatal]
    if run.asked:
        return [_resume(run, run.asked, run.answer)] if run.answer else []
    if run.has_new_command:
        return [e.Reopened((Stage.PREPARE, *_reopen(run, Stage.SELECT).stages), new_attempt=False)]
    if run.failed:
        return _recover(run, run.failed[0], run.failed[1].event)
    if run.stale_patches:
        return _request(run, Stage.REVERT)
    if _is_open(run, Stage.WRITE):
        return []
    if run.started.delivery.mode == "in_place" and (writes := writes_towards(run, run.workspace)):
        return [e.WriteRequested(Stage.WRITE, purpose="sync", writes=writes)]
    return _advance(run)


def _advance(run: Run) -> Decision:
    for phase in route_of(run):
        nodes = phase.nodes(run)
        unfinished = {node: stage for node in nodes if (stage := _next_stage(run, phase, node))}
        if not unfinished:
            continue
        if Stage.FREEZE in phase.result_types and run.result(e.Diagnosed).has_answer:
            return [e.Stopped("answered")]
        if Stage.CODE in phase.result_types and (question := approval_to_ask(run)):
            return [question]
        if Stage.PUBLISH in phase.result_types and unmet_gates(run):
            break
        ready = {node: stage for node, stage in unfinished.items() if not unfinished.keys() & set(nodes[node])}
        if not ready:
            return [_internal_error(run, "planner", "The plan's nodes wait for each other.")]
        return [request for node, stage in ready.items() for request in _request(run, stage, node)]
    if unmet := unmet_gates(run):
        return [_internal_error(run, "evaluator", f"These gates have not passed: {', '.join(unmet)}.")]
    return [e.Stopped("completed")]


def _next_stage(run: Run, phase: Phase, node: str | None) -> Stage | None:
    return next((stage for stage in phase.result_types if (stage, node) not in run.results), None)


def _pause(run: Run) -> Failure | None:
    results = (record.event for record in run.results.values())
    return next((result.failure for result in results if isinstance(result, e.StageFailed) and result.paused), None)


def _fatal(run: Run) -> e.Stopped | None:
    """A result after which no other attempt could help."""
    expected = stages_of(run) | OFF_ROUTE
    for (stage, _), record in run.results.items():
        match result := record.event:
            case e.StageFailed() if result.stop_reason:
                stop_reason: StopReason = "max_iterations" if result.stop_reason == "max_iterations" else "error"
                stopped = e.Stopped(stop_reason, _with_class(result.failure, FailureClass.ENVIRONMENT))
            case e.Result() if result.failure and stage in OFF_ROUTE:
                stopped = e.Stopped("error", _with_class(result.failure, FailureClass.ENVIRONMENT))
            case e.FilesWritten() if result.conflicts:
                reason = " ".join(f"{each.path} was left as it is: {each.reason}." for each in result.conflicts[:10])
                reason += " To build on a change of your own there, start a new run."
                stopped = e.Stopped("error", Failure(stage.service, reason, FailureClass.ENVIRONMENT))
            case e.Planned(nodes=()) | e.TestsSelected(shards=()) if not result.failure:
                return _internal_error(run, stage.service, f"The {stage} stage left nothing for the next one to do.")
            case _ if not (result.failure or isinstance(result, expected[stage])):
                return _internal_error(run, stage.service, f"The {stage} stage answered with {type(result).__name__}.")
            case _:
                continue
        return advice.with_next_step(run, stopped, stage, result)
    return None


def _recover(run: Run, stage: Stage, result: e.Result) -> Decision:
    """Nothing is retried before it is classified."""
    failure = result.failure or Failure(ORCHESTRATOR, "")
    if run.kind is not RunKind.FIX:
        # Nobody can mend someone else's patch: the gates say what held, and the run ends.
        for phase in route_of(run):
            if phase.despite_refusal and phase.nodes(run) and (next_stage := _next_stage(run, phase, None)):
                return _request(run, next_stage)
        return [advice.refused(e.Stopped("error", _with_class(failure, FailureClass.IMPLEMENTATION)))]
    classified = run.find(e.Classified)
    if not classified:
        return _request(run, Stage.CLASSIFY)
    if (
        classified.mended
        and stage is Stage.PREPARE
        and sum(each.classified.mended for each in run.failed_attempts) == 1
    ):
        return [e.Reopened((stage,), new_attempt=False)]
    failure = failure.replace(kind=classified.kind)
    recovery = RECOVERY_POLICY[classified.kind] if classified.sure else UNCLEAR
    if isinstance(result, e.Weighed) and classified.kind is FailureClass.IMPLEMENTATION:
        recovery = MEND
    if recovery.ask_first:
        # A stage that asks a question of its own gets no second one.
        asks = classified.kind is FailureClass.ENVIRONMENT and failure.reason.rstrip().endswith(("?", "？"))
        return [e.Asked(failure if asks else failure.replace(reason=f"{failure.reason} {_QUESTIONS[classified.kind]}"))]
    if run.attempt - run.earlier_attempts >= run.settings.max_iterations:
        return [advice.out_of_attempts(run, e.Stopped("max_iterations", failure))]
    return [_reopen(run, stage, recovery.restart)]


_QUESTIONS = {
    FailureClass.ENVIRONMENT: "Can you supply what is missing, and then resume the run?",
    FailureClass.PERMISSION: "Can you allow it, or say how to do without it?",
    FailureClass.REPEATED: "It keeps failing this way. What should the next attempt do differently?",
}


def _resume(run: Run, asked: e.Asked, answer: e.Answered) -> e.Reopened:
    """A person's answer always buys one more try."""
    if not run.failed:
        return _reopen(run, Stage.PLAN).replace(new_attempt=False)
    restart = RECOVERY_POLICY[asked.failure.kind or FailureClass.ENVIRONMENT].restart
    if asked.failure.kind is FailureClass.PERMISSION and answer.message and run.failed[0] is not Stage.PUBLISH:
        restart = Stage.PLAN  # The person says how to do without it, and only a new patch can.
    changes_commands = answer.test or answer.setup is not None or answer.build is not None
    redone = Stage.SELECT if changes_commands else Stage.DESCRIBE if answer.commit_rules else None
    reopened = _reopen(run, run.failed[0], restart, redone)
    if run.failed[0] is not Stage.PUBLISH:
        # The person may have changed the test command or installed something.
        reopened = reopened.replace(stages=tuple(dict.fromkeys((Stage.PREPARE, *reopened.stages))))
    return reopened.replace(new_attempt=restart is not None)


def _reopen(run: Run, *candidates: Stage | None) -> e.Reopened:
    """Drop every result from the earliest of `candidates` on."""
    order = list(stages_of(run))
    first = min(order.index(stage) for stage in candidates if stage)
    if order[first] in (Stage.TEST, Stage.COMPARE):
        first = order.index(Stage.SELECT)  # A verdict is never built on the runs that it failed on.
    return e.Reopened(tuple(order[first:]))


def _finish(run: Run, stopped: e.Stopped) -> Decision:
    """The one exit: put the user's files back if that is due, then finalize."""
    if run.open:
        return []
    if finalized := run.results.get((Stage.FINALIZE, None)):
        # The finalizer itself failed. The task's result stands, and the run must still end.
        failure = finalized.event.failure
        issue = failure.reason if failure else "The finalizer gave no result."
        return [e.RunEnded(run.rollback, (issue,))]
    must_restore = stopped.stop_reason != "completed" and run.settings.rollback_on_failure
    if must_restore and (Stage.WRITE, "restore") not in run.results:
        writes = writes_towards(run, run.workspace.base)
        if writes:
            return [e.WriteRequested(Stage.WRITE, purpose="restore", writes=writes)]
    return [e.Requested(Stage.FINALIZE)]


def _request(run: Run, stage: Stage, node: str | None = None) -> Decision:
    request = e.Requested(stage, node)
    return [] if request in run.open.values() else [request]


def _is_open(run: Run, stage: Stage) -> bool:
    return any(request.stage is stage for request in run.open.values())


def _with_class(failure: Failure | None, default: FailureClass) -> Failure | None:
    return failure and failure.replace(kind=failure.kind or default)


def _internal_error(run: Run, service: str, reason: str) -> e.Stopped:
    return advice.start_again(run, e.Stopped("error", Failure(service, reason, FailureClass.IMPLEMENTATION)))
