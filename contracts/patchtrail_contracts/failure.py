"""Every failure has an owner, a class and a reason."""

from enum import StrEnum
from typing import Literal

import msgspec

from patchtrail_contracts.base import Blob, Value
from patchtrail_contracts.stages import Stage

StopReason = Literal["completed", "error", "max_iterations", "aborted"]
KEY_LOST = "The model key is never stored, and a restart lost it. Can you resume with OPENAI_API_KEY set?"


class FailureClass(StrEnum):
    IMPLEMENTATION = "implementation"
    ROOT_CAUSE = "root_cause"
    TEST_SELECTION = "test_selection"
    ENVIRONMENT = "environment"
    PERMISSION = "permission"
    REPEATED = "repeated"


class Failure(Value):
    service: str
    #: A sentence or two. Logs and a model's words go in `detail`.
    reason: str
    #: None until it is classified, unless the owner already knows.
    kind: FailureClass | None = msgspec.field(default=None, name="class")
    detail: Blob | None = None
    #: The stage whose artifact a reviewer wants redone.
    redo: Stage | None = None
