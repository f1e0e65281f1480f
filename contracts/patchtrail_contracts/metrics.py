"""The eight project metrics. Each is a ratio, and a run's share in it is a pure function of the run's events."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import Literal, NamedTuple

from patchtrail_contracts import events as e
from patchtrail_contracts.base import Artifact, Value
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.record import Record
from patchtrail_contracts.run import Run, RunKind
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.test_results import TestReport

Unit = Literal["ratio", "usd"]


class Tally(NamedTuple):
    """What runs count for. Tallies add up field by field."""

    runs: float = 0
    diagnoses: float = 0
    diagnoses_upheld: float = 0
    patches: float = 0
    patches_applied: float = 0
    comparisons: float = 0
    regressions: float = 0
    rollbacks: float = 0
    clean_rollbacks: float = 0
    issues_closed: float = 0
    issues_resolved: float = 0
    verdicts: float = 0
    accepted: float = 0
    #: Of the calls whose price is known.
    cost_usd: float = 0
    unpriced_runs: float = 0
    settled: float = 0
    interventions: float = 0
    answered: float = 0


class Definition(NamedTuple):
    title: str
    #: The fields of a tally that are divided.
    part: str
    whole: str
    text: str
    if_empty: str
    better: Literal["higher", "lower"] = "higher"
    unit: Unit = "ratio"


DEFINITIONS = {
    "root_cause_accuracy": Definition(
        "Diagnoses that held",
        "diagnoses_upheld",
        "diagnoses",
        "Of runs whose diagnosis was put to the test, those that completed with no failure classed as a wrong root "
        "cause and no hypothesis sent back.",
        "No diagnosis has been put to the test.",
    ),
    "patch_correctness": Definition(
        "Patches that applied",
        "patches_applied",
        "patches",
        "Of the patches handed to the patcher, those that applied cleanly and passed its checks.",
        "No patch has reached the patcher.",
    ),
    "regression_rate": Definition(
        "Patches that broke a test",
        "regressions",
        "comparisons",
        "Of the attempts that were tested against the base, those that broke a test which passed there.",
        "No patch has been tested.",
        "lower",
    ),
    "rollback_success_rate": Definition(
        "Rollback success rate",
        "clean_rollbacks",
        "rollbacks",
        "Of rollbacks (before a new attempt, at a failed run's end, or on request), those that restored every file.",
        "Nothing has been rolled back.",
    ),
    "issue_resolution_rate": Definition(
        "Issue resolution rate",
        "issues_resolved",
        "issues_closed",
        "Of runs whose issue the forge has since closed, those where it was closed as resolved. Answered runs are "
        "left out.",
        "No forge has reported a closed issue.",
    ),
    "pr_acceptance_rate": Definition(
        "PR acceptance rate",
        "accepted",
        "verdicts",
        "Of completed runs that a person or the forge has judged, those accepted or merged, not closed or sent back.",
        "Nobody has accepted, merged, closed or sent back a completed run.",
    ),
    "cost_per_merged_pr": Definition(
        "Cost per merged PR",
        "cost_usd",
        "accepted",
        "The model cost of all runs, failed ones included, divided by the runs that were accepted or merged.",
        "No run has been accepted or merged.",
        "lower",
        "usd",
    ),
    "human_intervention_rate": Definition(
        "Human intervention rate",
        "interventions",
        "settled",
        "Of runs that have ended or asked a question, those that asked one or were sent back.",
        "No run has ended.",
        "lower",
    ),
}


class Metric(Value):
    title: str
    definition: str
    unit: Unit
    better: Literal["higher", "lower"]
    #: `part` over `whole`; or None, and then `note` says why.
    value: float | None
    part: float
    whole: int
    note: str | None


class Period(Value):
    start: date
    runs: int
    values: dict[str, float | None]


class Stats(Value):
    """`periods` are those in which a run started, oldest first."""

    runs: int
    metrics: dict[str, Metric]
    days_per_period: int
    periods: tuple[Period, ...]
    #: How many of the runs ended with an answer and no patch.
    answered: int = 0


class StatsQuery(Value):
    repo: str | None = None
    days: int | None = None
    runs: list[str] | None = None


def tally(run: Run, records: Sequence[Record[e.Event]], artifacts: Mapping[str, Artifact]) -> Tally:
    """`artifacts` holds the run's test reports, by digest. A `check` judges someone else's patch, and never counts."""
    if run.kind is not RunKind.FIX:
        return Tally()
    events = [record.event for record in records]
    answers = [
        (request, record.event)
        for record in records
        if isinstance(record.event, e.Result) and record.cause and not record.inherited
        if isinstance(request := events[record.cause - 1], e.Requested)
    ]
    sent_back = {event.artifact for event in events if isinstance(event, e.SentBack)}
    completed, answered = run.status == "completed", run.status == "answered"

    diagnosed = any(isinstance(result, e.Diagnosed) for _, result in answers)
    overturned = "hypothesis" in sent_back or any(
        isinstance(result, e.Classified) and result.kind is FailureClass.ROOT_CAUSE for _, result in answers
    )
    patches = [not result.failure for request, result in answers if request.stage is Stage.PATCH]
    reports = [artifacts.get(result.report.artifact) for _, result in answers if isinstance(result, e.TestsCompared)]
    broke = [bool(report.broken) for report in reports if isinstance(report, TestReport)]
    rollbacks = [_is_clean(result) for request, result in answers if _is_rollback(request)]
    if run.ended and run.ended.rollback.status != "not_required":
        rollbacks.append(run.ended.rollback.status == "completed")
    closings = [event.resolved for event in events if isinstance(event, e.IssueClosed) and not answered][-1:]
    paid = [event.usage for event in events if isinstance(event, e.StepRecorded) and event.usage]
    return Tally(
        runs=1,
        diagnoses=overturned or (diagnosed and completed),
        diagnoses_upheld=diagnosed and completed and not overturned,
        patches=len(patches),
        patches_applied=sum(patches),
        comparisons=len(broke),
        regressions=sum(broke),
        rollbacks=len(rollbacks),
        clean_rollbacks=sum(rollbacks),
        issues_closed=len(closings),
        issues_resolved=sum(closings),
        verdicts=completed and run.verdict is not None,
        accepted=completed and run.verdict in ("accepted", "merged"),
        cost_usd=sum(usage.cost_usd for usage in paid if not usage.unpriced_calls),
        unpriced_runs=run.usage.unpriced_calls > 0,
        settled=bool(run.ended or run.questions),
        interventions=bool(run.questions or sent_back),
        answered=answered,
    )


def _is_rollback(request: e.Requested) -> bool:
    if isinstance(request, e.WriteRequested):
        return request.purpose == "rollback" and bool(request.writes)
    return request.stage is Stage.REVERT


def _is_clean(result: e.Result) -> bool:
    return not (result.failure or (isinstance(result, e.FilesWritten) and result.conflicts))


def total(tallies: Iterable[Tally]) -> Tally:
    return Tally(*map(sum, zip(*tallies, strict=True)))


def metrics(counted: Tally) -> dict[str, Metric]:
    def metric(of: Definition) -> Metric:
        part, whole = getattr(counted, of.part), int(getattr(counted, of.whole))
        note = None if whole else of.if_empty
        if whole and of.unit == "usd" and counted.unpriced_runs:
            runs = "1 run" if counted.unpriced_runs == 1 else f"{counted.unpriced_runs:.0f} runs"
            note = f"${part:,.2f} is known, but a model in {runs} has no price; set PATCHTRAIL_PRICE for later runs."
        value = None if note else round(part / whole, 6)
        return Metric(of.title, of.text, of.unit, of.better, value, round(part, 6), whole, note)

    return {name: metric(definition) for name, definition in DEFINITIONS.items()}


def stats(by_day: Mapping[date, Tally]) -> Stats:
    """A period is a day, or as many whole weeks as keep a chart to about sixty points."""
    span = (max(by_day) - min(by_day)).days if by_day else 0
    length = 1 if span < 60 else 7 * (span // 420 + 1)
    grouped: dict[date, list[Tally]] = {}
    for day in sorted(by_day):
        # Day 1 of the calendar is a Monday, so weeks start on one.
        grouped.setdefault(date.fromordinal((day.toordinal() - 1) // length * length + 1), []).append(by_day[day])
    sums = {start: total(tallies) for start, tallies in grouped.items()}
    periods = [Period(start, int(t.runs), {n: m.value for n, m in metrics(t).items()}) for start, t in sums.items()]
    in_all = total(sums.values())
    return Stats(int(in_all.runs), metrics(in_all), length, tuple(periods), int(in_all.answered))
