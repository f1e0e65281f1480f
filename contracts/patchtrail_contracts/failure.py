"""Every failure has an owner, a class and a reason."""

import re
from enum import StrEnum
from typing import Literal

import msgspec

from patchtrail_contracts.base import Blob, Value
from patchtrail_contracts.stages import Stage

StopReason = Literal["completed", "answered", "error", "max_iterations", "aborted"]
KEY_LOST = "The model key is never stored, and a restart lost it."


class FailureClass(StrEnum):
    IMPLEMENTATION = "implementation"
    ROOT_CAUSE = "root_cause"
    TEST_SELECTION = "test_selection"
    ENVIRONMENT = "environment"
    PERMISSION = "permission"
    REPEATED = "repeated"


_ACTIVITIES = {
    Stage.AUTHORIZE: "checking access to the forge",
    Stage.PREPARE: "preparing the tests",
    Stage.ANALYZE: "analysing the issue",
    Stage.RECALL: "recalling earlier runs",
    Stage.SEARCH: "searching the code",
    Stage.UNDERSTAND: "tracing the code's callers",
    Stage.DIAGNOSE: "diagnosing",
    Stage.FREEZE: "applying the reproduction",
    Stage.PLAN: "planning",
    Stage.CODE: "writing the patch",
    Stage.PATCH: "applying the patch",
    Stage.SELECT: "choosing the tests",
    Stage.TEST: "running the tests",
    Stage.COMPARE: "comparing the test results",
    Stage.CHALLENGE: "trying to break the patch",
    Stage.WEIGH: "weighing the challenger's findings",
    Stage.REVIEW: "reviewing the patch",
    Stage.DESCRIBE: "describing the change",
    Stage.EVALUATE: "checking the gates",
    Stage.PUBLISH: "delivering the change",
    Stage.CLASSIFY: "finding out why an attempt failed",
    Stage.REVERT: "taking back a failed patch",
    Stage.WRITE: "writing to the working tree",
}
#: How the system, git, SQLite and a quota say it. Only the words survive a subprocess or a call to another service.
DISK_FULL = re.compile(
    r"No space left on device|Disk quota exceeded|database or disk is full|\bENOSPC\b", re.IGNORECASE
)


def activity(stage: Stage) -> str:
    """What a stage does, in words that can follow "while"."""
    return _ACTIVITIES.get(stage, f"at the {stage} stage")


class Failure(Value):
    service: str
    #: A sentence or two. Logs and a model's words go in `detail`.
    reason: str
    #: None until it is classified, unless the owner already knows.
    kind: FailureClass | None = msgspec.field(default=None, name="class")
    detail: Blob | None = None
    #: The stage whose artifact a reviewer wants redone.
    redo: Stage | None = None
    #: The rule that a person allows by approving.
    rule: str | None = None
