"""What the orchestrator decides."""

from typing import Literal

from patchtrail_contracts.base import Event
from patchtrail_contracts.failure import Failure, StopReason
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.workspace import FileWrite


class Requested(Event):
    stage: Stage
    #: The plan node or test shard, for a stage that runs once for each.
    node: str | None = None


class WriteRequested(Requested, kw_only=True):
    """The intent to write to a user's checkout, recorded before any byte is written."""

    purpose: Literal["sync", "restore", "apply", "rollback"]
    writes: tuple[FileWrite, ...]
    merge: bool = False
    #: None is the run's own.
    checkout: str | None = None


class Reopened(Event):
    """The results of `stages` no longer stand, and whatever was under way is superseded."""

    stages: tuple[Stage, ...]
    #: Whether this starts a new attempt, which counts against `max_iterations`.
    new_attempt: bool = True


class Asked(Event):
    """The run waits for a person. With `approval` it asks to go on with those high-risk nodes."""

    failure: Failure
    approval: tuple[str, ...] = ()


class Stopped(Event):
    """The task's result is decided; only finalization is left."""

    stop_reason: StopReason
    failure: Failure | None = None


class StatusChanged(Event):
    """The intent to bring the status comment on the forge, or a posted verdict, up to date."""

    status: str


class StatusPosted(Event):
    """What came of it. A comment that could not be written never changes the run's result."""

    error: str | None = None
