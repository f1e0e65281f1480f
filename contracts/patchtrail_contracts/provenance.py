"""Where a delivered line came from."""

from patchtrail_contracts.artifacts import Hypothesis, Issue, TaskNode
from patchtrail_contracts.base import Value


class Edit(Value):
    #: The sequence number of the edit in the run's events.
    event: int
    summary: str
    diff: str


class Provenance(Value):
    run_id: str
    commit: str | None
    edit: Edit
    #: None for a line of the reproduction, which is written before there is a plan.
    node: TaskNode | None
    hypotheses: tuple[Hypothesis, ...]
    issue: Issue
