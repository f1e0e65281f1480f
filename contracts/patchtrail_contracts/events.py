"""Everything that can happen in a run. Events hold references and what routing needs; words live in artifacts."""

from typing import Literal

from patchtrail_contracts.base import Blob, Ref, Value, Versioned
from patchtrail_contracts.code import Findings, Understanding
from patchtrail_contracts.failure import Failure, FailureClass, StopReason
from patchtrail_contracts.reasoning import (
    Analysis,
    Diagnosis,
    Draft,
    Hints,
    Issue,
    IssueKind,
    MemoryKind,
    Note,
    Plan,
    Prompt,
    Risk,
)
from patchtrail_contracts.sandbox import Environment
from patchtrail_contracts.settings import Delivery, Identity, ModelChoice, Settings, Snapshot
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.testing import Selection, ShardRuns, TestReport, TestSetup
from patchtrail_contracts.verdict import CommitSpec, Gate, GateName, PullRequest, Review, Rollback
from patchtrail_contracts.workspace import Conflict, FileChange, FileWrite


class Event(Versioned):
    """A fact in the ledger."""


# What people do.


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


# What the orchestrator decides.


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
    """The intent to bring the status comment on the forge up to date."""

    status: str


class StatusPosted(Event):
    """What came of it. A comment that could not be written never changes the run's result."""

    error: str | None = None


# What workers record on the way.


class Usage(Value):
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    #: What the calls count against a budget, and for how many of them the price had to be assumed.
    cost_usd: float = 0
    unpriced_calls: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(getattr(self, field) + getattr(other, field) for field in self.__struct_fields__))


class StepRecorded(Event):
    """One effect of a handler, recorded before its result is used."""

    step: str
    kind: Literal["model", "tool", "sandbox", "effect"]
    result: Blob
    seconds: float
    usage: Usage | None = None
    prompt: Ref[Prompt] | None = None


# What services answer.


class Result(Event, kw_only=True):
    """The answer to the request that is its cause. With a `failure`, the route does not go on from it."""

    failure: Failure | None = None


class StageFailed(Result):
    """A stage gave no artifact. With a `stop_reason` no other attempt could help, and the run ends."""

    stop_reason: StopReason | None = None
    #: Nothing went wrong with the work: once a person has answered, it goes on from its recorded steps.
    paused: bool = False


class Authorized(Result):
    pass


class Prepared(Result):
    setup: Ref[TestSetup]


class Analyzed(Result):
    analysis: Ref[Analysis]
    kind: IssueKind


class Recalled(Result):
    hints: Ref[Hints]


class Searched(Result):
    findings: Ref[Findings]


class Understood(Result):
    understanding: Ref[Understanding]


class Diagnosed(Result):
    diagnosis: Ref[Diagnosis]


class NodeOrder(Value):
    """What the orchestrator must know of a plan node. `after` includes earlier nodes on the same file."""

    id: str
    after: tuple[str, ...]
    risk: Risk


class Planned(Result):
    plan: Ref[Plan]
    nodes: tuple[NodeOrder, ...]


class Drafted(Result):
    draft: Ref[Draft]


class PatchApplied(Result):
    """An entry of the edit ledger."""

    changes: tuple[FileChange, ...]
    diff: Blob


class PatchesReverted(Result):
    """The patches with these sequence numbers were taken back; `diff` is the audit."""

    patches: tuple[int, ...]
    changes: tuple[FileChange, ...]
    diff: Blob


class FilesWritten(Result):
    written: tuple[str, ...]
    conflicts: tuple[Conflict, ...] = ()
    #: The audit: each file as it was found and as it was left.
    changes: tuple[FileChange, ...] = ()


class TestsSelected(Result):
    selection: Ref[Selection]
    shards: tuple[str, ...]


class ShardTested(Result):
    runs: Ref[ShardRuns]


class TestsCompared(Result):
    report: Ref[TestReport]


class Reviewed(Result):
    review: Ref[Review]


class Described(Result):
    pull_request: Ref[PullRequest]
    spec: Ref[CommitSpec]
    commit: str
    diff: Blob


class Evaluated(Result):
    gates: dict[GateName, Gate]
    #: That of the evidence, when all have passed.
    language: str = "en"


class Published(Result):
    branch: str | None = None
    url: str | None = None
    #: The commit as delivered. A signature, made where the user's key is, gives it another id than the described one.
    commit: str | None = None
    signature: str | None = None


class Classified(Result):
    kind: FailureClass
    #: What failed and why, for the next attempt or for a person.
    lesson: Ref[Note]
    #: An unclear failure widens the search first.
    sure: bool = True


class RunEnded(Result):
    """The one terminal event. Nothing that follows changes the run's status."""

    rollback: Rollback
    #: What went wrong in finalization without changing the task's result.
    issues: tuple[str, ...] = ()


# A repository's memory, which is a stream of its own.


class Remembered(Event):
    kind: MemoryKind
    note: Ref[Note]
    paths: tuple[str, ...] = ()
    run: str | None = None


class Forgotten(Event):
    #: The sequence number of the entry.
    entry: int


# What the tester keeps between runs, in streams of its own.


class BaseTested(Event):
    """A run of these test files on a base, in the environment that the stream stands for."""

    files: tuple[str, ...]
    runs: Ref[ShardRuns]


class TestsTimed(Event):
    #: By test file.
    seconds: dict[str, float]
    #: Files that were stopped on the base, each with the seconds that it was allowed.
    overran: dict[str, float] = {}


# The runs of one issue or pull request on a forge, which are a stream of their own.


class ThreadOpened(Event):
    pass


class RunLinked(Event):
    """Keyed by the run's id when the run begins, and by a notice's id when that notice went to it."""

    run: str
