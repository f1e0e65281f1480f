"""The metrics as pure functions. `test_verdicts.py` follows them through real runs."""

from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patchtrail_contracts import events as e
from patchtrail_contracts.base import Blob, Ref
from patchtrail_contracts.failure import Failure, FailureClass
from patchtrail_contracts.fold import fold
from patchtrail_contracts.metrics import Tally, metrics, stats, tally
from patchtrail_contracts.record import Record
from patchtrail_contracts.sandbox import Environment
from patchtrail_contracts.settings import Delivery, Identity, Settings, Snapshot
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.verdict import Rollback
from patchtrail_contracts.workspace import Conflict, FileWrite

STARTED = e.RunStarted("r", Snapshot("c", "t"), Ref("i"), Settings(), Environment(), Delivery("none"), Identity("", ""))
DIAGNOSED = (e.Requested(Stage.DIAGNOSE), e.Diagnosed(Ref("d")))
COMPLETED = (*DIAGNOSED, e.Stopped("completed"), e.RunEnded(Rollback()))
REFUSED = (e.Requested(Stage.PATCH, "T1"), e.StageFailed(failure=Failure("patcher", "No.")))
WRONG_CAUSE = (e.Requested(Stage.CLASSIFY), e.Classified(FailureClass.ROOT_CAUSE, Ref("n")))
ROLLBACK = e.WriteRequested(Stage.WRITE, purpose="rollback", writes=(FileWrite("a", (None,), None),))
CONFLICTS = (Conflict("a", "changed"),)


def values(*events, started=STARTED):
    """Each result answers the event before it."""
    now = datetime.now(UTC)
    records = [Record("r", n, str(n), n - 1, "", "", now, "", one) for n, one in enumerate((started, *events), 1)]
    return {name: metric.value for name, metric in metrics(tally(fold(records), records, {})).items()}


def spending(**usage):
    return e.StepRecorded("call", "model", Blob("b"), 1, e.Usage(1, **usage))


@pytest.mark.parametrize(
    ("name", "events", "value"),
    [
        ("pr_acceptance_rate", COMPLETED, None),
        ("issue_resolution_rate", (*COMPLETED, e.Accepted()), None),
        ("pr_acceptance_rate", (*COMPLETED, e.Accepted(), e.PullRequestClosed(False)), 0),
        ("pr_acceptance_rate", (*COMPLETED, e.PullRequestClosed(False), e.PullRequestClosed(True)), 1),
        ("issue_resolution_rate", (*COMPLETED, e.IssueClosed(True), e.IssueClosed(False)), 0),
        ("issue_resolution_rate", (*COMPLETED, e.IssueClosed(True)), 1),
        ("root_cause_accuracy", (*DIAGNOSED, e.Stopped("aborted"), e.RunEnded(Rollback())), None),
        ("root_cause_accuracy", (*COMPLETED, e.SentBack("patch", "c")), 1),
        ("root_cause_accuracy", (*COMPLETED, e.SentBack("hypothesis", "c")), 0),
        ("root_cause_accuracy", (*DIAGNOSED, *REFUSED, *WRONG_CAUSE, *COMPLETED), 0),
        ("patch_correctness", (*REFUSED, REFUSED[0], e.PatchApplied((), Blob("b"))), 0.5),
        ("rollback_success_rate", (*COMPLETED, ROLLBACK, e.FilesWritten((), CONFLICTS)), 0),
        ("rollback_success_rate", (e.Stopped("error"), e.RunEnded(Rollback("partial", ("b",), CONFLICTS))), 0),
        ("rollback_success_rate", (e.Stopped("error"), e.RunEnded(Rollback("completed", ("b",)))), 1),
        ("cost_per_merged_pr", (spending(cost_usd=0.25), *COMPLETED, e.PullRequestClosed(True)), 0.25),
        ("cost_per_merged_pr", (spending(cost_usd=0.25, unpriced_calls=1), *COMPLETED, e.Accepted()), None),
        ("human_intervention_rate", DIAGNOSED, None),
    ],
)
def test_what_a_run_counts_for(name, events, value):
    assert values(*events)[name] == value


def test_a_check_counts_for_nothing():
    assert set(
        values(*COMPLETED, e.Accepted(), started=STARTED.replace(candidate=e.Candidate(Blob("p")))).values()
    ) == {None}


def test_with_no_runs_every_metric_is_null_and_says_why():
    empty = stats({}).metrics.values()
    assert len(empty) == 8
    assert all(metric.value is None and metric.note for metric in empty)


@settings(derandomize=True, deadline=None, max_examples=50)
@given(st.dictionaries(st.dates(date(2020, 1, 1), date(2030, 1, 1)), st.integers(1, 9), min_size=1, max_size=100))
def test_periods_are_few_and_hold_each_run_once(runs):
    found = stats({day: Tally(runs=count) for day, count in runs.items()})
    assert found.runs == sum(runs.values()) and len(found.periods) <= 61
    for period in found.periods:
        end = period.start + timedelta(found.days_per_period)
        assert period.runs == sum(count for day, count in runs.items() if period.start <= day < end)
