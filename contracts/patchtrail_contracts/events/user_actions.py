"""What people do to a run, and what a forge says became of it."""

from typing import Any

from patchtrail_contracts.artifacts import Diagnosis, Issue, Note
from patchtrail_contracts.base import Blob, Event, Ref, Value
from patchtrail_contracts.events.steps import Usage
from patchtrail_contracts.sandbox import Environment
from patchtrail_contracts.settings import COMMIT_RULES, CommitStyle, Delivery, Identity, ModelChoice, Settings, Snapshot
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.verdict import CommitConventions
from patchtrail_contracts.workspace import FileWrite, Workspace


class Parent(Value):
    """The run whose results before `stage` a child run inherits."""

    run: str
    stage: Stage
    hint: Ref[Note] | None = None
    #: Whether that run asked for an approval and had none, which a child cannot shed.
    owes_approval: bool = False


class Candidate(Value):
    """Someone's patch to `check`, and the diagnosis whose tests it must also pass."""

    patch: Blob
    against: Ref[Diagnosis] | None = None
    #: Git's reason, if the patch does not apply. Otherwise `patch` is as git writes it, however it was submitted.
    conflict: str | None = None
    #: Whether a model also tries to break it, for `review`.
    is_reviewed: bool = False


class RunStarted(Event):
    VERSION = 2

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
    #: The failed run whose events this one copies, up to `Retried`. `parent` stays as that run had it.
    retry_of: str | None = None
    #: Whether the run only finds and tries the project's commands, for `init`.
    only_prepares: bool = False
    conventions: Ref[CommitConventions] | None = None
    #: The issue's title, for the branch's name.
    slug: str = ""
    #: Who did it, here and below: the name of a token, or a login on a forge, such as `github:ada`.
    by: str | None = None

    @classmethod
    def upcast(cls, version: int, fields: dict[str, Any]) -> dict[str, Any]:
        """A run from before the challenger keeps the route that it began on."""
        return fields | {"settings": fields["settings"] | {"challenge": "off"}}


class Retried(Event):
    """The events so far are copies of a failed run's. This run goes on from there, with its limits counted anew."""

    #: What the earlier runs spent. It counts there, so the copies of their steps carry no usage.
    spent: Usage
    #: What they left in the user's checkout, and the writes that they began and never confirmed.
    written: Workspace
    unconfirmed: tuple[FileWrite, ...] = ()


class CancelRequested(Event):
    by: str | None = None


class Answered(Event):
    message: Ref[Note] | None = None
    #: Whether the person approved the high-risk work that the run asked about.
    agreed: bool = True
    test: str | None = None
    setup: str | None = None
    build: str | None = None
    branch_name: str | None = None
    sign_off: bool | None = None
    commit_style: CommitStyle | None = None
    #: The PATH of the person who answers, on which they may have put a missing tool.
    search_path: str | None = None
    by: str | None = None

    @property
    def commit_rules(self) -> dict[str, str | bool]:
        """The settings for the commit that it corrects."""
        return {name: given for name in COMMIT_RULES if (given := getattr(self, name)) is not None}


class Accepted(Event):
    """A person accepts a completed run's work."""

    by: str | None = None


class SentBack(Event):
    """A person sent one of an ended run's artifacts back, and the run `child` redoes it."""

    artifact: str
    child: str
    by: str | None = None


class PullRequestClosed(Event):
    """What the forge says became of the run's pull request. It follows the run's end."""

    merged: bool
    by: str | None = None


class IssueClosed(Event):
    """The forge says that the run's issue was closed, as done or not. It follows the run's end."""

    resolved: bool


#: The events that record their person.
PersonsEvent = RunStarted | CancelRequested | Answered | Accepted | SentBack | PullRequestClosed
