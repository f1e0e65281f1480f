"""What users are told about a run: the object of `--json` and of `GET /v1/runs/{id}`."""

from datetime import datetime

from patchtrail_contracts.artifacts import IssueAnswer
from patchtrail_contracts.base import Value
from patchtrail_contracts.challenge import Finding
from patchtrail_contracts.events import Described, Evaluated, Published, Usage
from patchtrail_contracts.failure import KEY_LOST, Failure, FailureClass, StopReason
from patchtrail_contracts.lint_results import LintResult
from patchtrail_contracts.run import Action, Run, RunKind, Status, Verdict
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.verdict import CHECK_GATES, FIX_GATES, Gate, GateName, Remark, Rollback

_GATES: dict[RunKind, tuple[GateName, ...]] = {
    RunKind.FIX: FIX_GATES,
    RunKind.CHECK: CHECK_GATES,
    RunKind.REVIEW: CHECK_GATES,
    RunKind.INIT: (),
}


class Task(Value):
    status: Status
    stage: Stage | None
    attempt: int
    #: What a waiting run asks.
    question: str | None
    #: Whether it waits for `resume --approve`, which no answer can stand in for.
    needs_approval: bool = False
    #: Whether it waits for the model's key, which must not be given as an answer.
    needs_key: bool = False


class Finalization(Value):
    rollback: Rollback | None
    issues: tuple[str, ...]


class Spending(Value):
    model_calls: int
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    #: None if any call's price is unknown.
    cost_usd: float | None


class TestLists(Value):
    ran: tuple[str, ...] = ()
    fixed: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()
    failing_on_base: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    still_red: tuple[str, ...] = ()
    changed_expectations: tuple[str, ...] = ()
    #: Test files that cannot load in the sandbox, and those that are `too_slow` for the suite's budget.
    not_run: tuple[str, ...] = ()
    too_slow: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    #: Whether a refusal stopped the tests that were still to run.
    ended_early: bool = False


class RunReport(Value):
    run_id: str
    #: The sequence number of its last event.
    version: int
    repo: str
    mode: str
    parent: str | None
    branch: str | None
    commit: str | None
    pull_request: str | None
    left_out: tuple[str, ...]
    stop_reason: StopReason | None
    task: Task
    failure: Failure | None
    finalization: Finalization
    gates: dict[GateName, Gate]
    usage: Spending
    #: For a retry, what the runs before it spent, which `usage` leaves out.
    earlier_usage: Spending | None = None
    verdict: Verdict | None = None
    redone_by: str | None = None
    actions: tuple[Action, ...] = ()
    #: The rules that a person allowed.
    allowed: tuple[str, ...] = ()
    #: These three come from outside the fold: from artifacts and from the first record.
    title: str | None = None
    tests: TestLists | None = None
    started_at: datetime | None = None
    #: What the review found, and what came of the project's own lint, format and type checks.
    remarks: tuple[Remark, ...] = ()
    lint: tuple[LintResult, ...] = ()
    #: What the challenger found that matters, the differences that are asked for or harmless, and what it tried.
    findings: tuple[Finding, ...] = ()
    differences: tuple[Finding, ...] = ()
    #: None if no challenge was finished, and then the lack of findings says nothing.
    tried: str | None = None
    #: The hypotheses that their checks confirmed.
    causes: tuple[str, ...] = ()
    #: What an answered run ended with.
    answer: IssueAnswer | None = None
    #: Whether the status comment on the forge has yet to catch up.
    comment_is_behind: bool = False
    #: Why that comment, or the verdict of `--post`, could not be written.
    post_error: str | None = None

    @property
    def is_fix(self) -> bool:
        return "ROOT" in self.gates

    @property
    def is_refusal(self) -> bool:
        """Whether a check or a review found fault with the change, as opposed to reaching no verdict."""
        if self.task.status != "failed" or self.is_fix or not self.failure:
            return False
        fails_a_gate = any(gate.events and not gate.passed for gate in self.gates.values())
        return bool(self.findings) or (fails_a_gate and self.failure.kind is not FailureClass.ENVIRONMENT)


class Replayed(Value):
    report: RunReport
    #: The files of `--out`, rebuilt.
    files: dict[str, bytes]
    #: The id of the check that runs the tests again, if that was asked for.
    rerun: str | None


class Pruned(Value):
    artifacts: int
    #: In bytes.
    size: int


class NamedToken(Value):
    name: str
    read_only: bool
    issued_at: datetime


class RunsQuery(Value):
    repo: str | None = None
    status: Status | None = None
    #: Runs whose id starts with this.
    prefix: str | None = None
    #: The id of the last run of the page before.
    before: str | None = None
    limit: int = 50
    #: Runs whose title holds all of these.
    words: tuple[str, ...] = ()


def report(run: Run) -> RunReport:
    described, published, evaluated = run.find(Described), run.find(Published), run.find(Evaluated)
    asked = run.asked if run.status == "waiting" else None
    stopped = run.stopped if run.ended else None
    owner = stopped or asked
    gates = evaluated.gates if evaluated else {}
    committed = run.started.delivery.mode != "in_place"
    return RunReport(
        run_id=run.id,
        version=run.version,
        repo=run.started.repo,
        mode=run.started.delivery.mode,
        parent=run.started.retry_of or (run.started.parent.run if run.started.parent else None),
        branch=published.branch if published else None,
        commit=(published.commit or described.commit) if described and published and committed else None,
        pull_request=published.url if published else None,
        left_out=run.started.snapshot.left_out,
        comment_is_behind=run.comment_is_behind,
        post_error=run.post_error,
        stop_reason=stopped.stop_reason if stopped else None,
        task=Task(
            status=run.status,
            stage=next((request.stage for request in run.open.values()), None),
            attempt=run.attempt,
            question=asked.failure.reason if asked else None,
            needs_approval=bool(asked and asked.approval),
            needs_key=bool(asked and asked.failure.reason.startswith(KEY_LOST)),
        ),
        failure=owner.failure if owner else None,
        finalization=Finalization(run.ended.rollback, run.ended.issues) if run.ended else Finalization(None, ()),
        gates={name: gates.get(name, Gate(False, "not reached")) for name in required_gates(run)},
        usage=_spending(run.usage),
        earlier_usage=_spending(run.earlier_usage) if run.started.retry_of else None,
        verdict=run.verdict,
        redone_by=run.redone_by,
        actions=run.actions,
        allowed=run.settings.allow,
    )


def _spending(usage: Usage) -> Spending:
    cost = None if usage.unpriced_calls else round(usage.cost_usd, 6)
    return Spending(usage.model_calls, usage.input_tokens, usage.output_tokens, usage.cached_tokens, cost)


def required_gates(run: Run) -> tuple[GateName, ...]:
    return _GATES[run.kind]


def unmet_gates(run: Run) -> list[GateName]:
    return [name for name, gate in report(run).gates.items() if not gate.passed]
