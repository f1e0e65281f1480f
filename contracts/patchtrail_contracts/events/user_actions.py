"""What people do to a run, and what a forge says became of it."""

from patchtrail_contracts.artifacts import Diagnosis, Issue, Note
from patchtrail_contracts.base import Blob, Event, Ref, Value
from patchtrail_contracts.sandbox import Environment
from patchtrail_contracts.settings import Delivery, Identity, ModelChoice, Settings, Snapshot
from patchtrail_contracts.stages import Stage


class Parent(Value):
    """The run whose results before `stage` a child run inherits."""

    run: str
    stage: Stage
    hint: Ref[Note] | None = None


class Candidate(Value):
    """Someone's patch to `check`, and the diagnosis whose tests it must also pass."""

    patch: Blob
    against: Ref[Diagnosis] | None = None


class RunStarted(Event):
    repo: str
    snapshot: Snapshot
    issue: Ref[Issue]
    settings: Settings
    environment: Environment
    delivery: Delivery
    author: Identity
    model: ModelChoice | None = None
    candidate: Candidate | None = None
    parent: Parent | None = None
    #: The hash of what was asked for, to tell a repeated request from a reused idempotency key.
    order: str = ""


class CancelRequested(Event):
    pass


class Answered(Event):
    message: Ref[Note] | None = None
    #: Whether the words agree to what was asked, which matters for an approval.
    agreed: bool = True
    test: str | None = None


class Accepted(Event):
    """A person accepts a completed run's work."""


class SentBack(Event):
    """A person sent one of an ended run's artifacts back, and the run `child` redoes it."""

    artifact: str
    child: str


class PullRequestClosed(Event):
    """What the forge says became of the run's pull request. It follows the run's end."""

    merged: bool


class IssueClosed(Event):
    """The forge says that the run's issue was closed, as done or not. It follows the run's end."""

    resolved: bool
