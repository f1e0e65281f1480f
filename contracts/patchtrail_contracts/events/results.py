"""What services answer."""

from patchtrail_contracts.artifacts import Analysis, Diagnosis, Draft, Hints, IssueKind, Note, Plan, Risk
from patchtrail_contracts.base import Blob, Event, Ref, Value
from patchtrail_contracts.challenge import Challenge
from patchtrail_contracts.failure import Failure, FailureClass, StopReason
from patchtrail_contracts.search_results import Findings, Understanding
from patchtrail_contracts.test_results import Selection, ShardRuns, TestReport, TestSetup
from patchtrail_contracts.verdict import CommitSpec, Gate, GateName, PullRequest, Review, Rollback
from patchtrail_contracts.workspace import Conflict, FileChange


class Result(Event, kw_only=True):
    """The answer to the request that is its cause. With a `failure`, the route does not go on from it."""

    failure: Failure | None = None


class StageFailed(Result):
    """A stage gave no artifact. With a `stop_reason` no other attempt could help, and the run ends."""

    stop_reason: StopReason | None = None
    #: Nothing went wrong with the work: once a person has answered, it goes on from its recorded steps.
    paused: bool = False
    #: False where only a new run can help, as the reason then says.
    retryable: bool = True


class Authorized(Result):
    pass


class Prepared(Result):
    setup: Ref[TestSetup]


class Analyzed(Result):
    analysis: Ref[Analysis]
    kind: IssueKind
    risk: Risk = "low"

    @property
    def needs_proof(self) -> bool:
        """Whether a test must be red on the base and green on the patch."""
        return self.kind in ("bug", "feature")


class Recalled(Result):
    hints: Ref[Hints]


class Searched(Result):
    findings: Ref[Findings]


class Understood(Result):
    understanding: Ref[Understanding]


class Diagnosed(Result):
    diagnosis: Ref[Diagnosis]
    risk: Risk = "low"
    #: Whether the diagnosis holds an answer, with which the run ends.
    has_answer: bool = False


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
    #: The diagnosis with its reproduction proven again, if the test command has changed since.
    diagnosis: Ref[Diagnosis] | None = None


class ShardTested(Result):
    runs: Ref[ShardRuns]
    #: The shard has confirmed a break, so the other shards need not finish.
    refuses: bool = False


class TestsCompared(Result):
    report: Ref[TestReport]


class Challenged(Result):
    challenge: Ref[Challenge]
    has_findings: bool = False


class Weighed(Result):
    """The challenge again, with a second opinion on each finding."""

    challenge: Ref[Challenge]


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
    #: Short hashes of the tests or the node that failed, by which a repeat is known.
    subjects: tuple[str, ...] = ()
    #: Whether the cause has been removed, so that the stage can simply run again.
    mended: bool = False


class RunEnded(Result):
    """The one terminal event. Nothing that follows changes the run's status."""

    rollback: Rollback
    #: What went wrong in finalization without changing the task's result.
    issues: tuple[str, ...] = ()
