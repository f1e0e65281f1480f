"""The state of a run, and what follows from it. `fold` makes it from the events."""

from enum import StrEnum
from typing import Literal, TypeVar, cast

from patchtrail_contracts.artifacts import Diagnosis, Note
from patchtrail_contracts.base import Ref, Value
from patchtrail_contracts.branch_names import branch_name
from patchtrail_contracts.challenge import Challenge
from patchtrail_contracts.events import (
    Answered,
    Asked,
    Challenged,
    Classified,
    Diagnosed,
    FilesWritten,
    PatchApplied,
    Requested,
    Result,
    RunEnded,
    RunStarted,
    Stopped,
    TestsSelected,
    Usage,
    Weighed,
    WriteRequested,
)
from patchtrail_contracts.failure import Failure, FailureClass
from patchtrail_contracts.record import Record
from patchtrail_contracts.sandbox import Environment
from patchtrail_contracts.settings import Settings
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.verdict import Rollback
from patchtrail_contracts.workspace import Conflict, FileWrite, Workspace

Status = Literal["running", "waiting", "completed", "answered", "failed", "cancelled"]
FINAL_STATUSES = ("completed", "answered", "failed", "cancelled")
Verdict = Literal["accepted", "sent_back", "merged", "closed"]
Slot = tuple[Stage, str | None]
R = TypeVar("R", bound=Result)


class RunKind(StrEnum):
    """What a run is for. The kind chooses its route and its gates."""

    #: Patchtrail writes a patch for an issue.
    FIX = "fix"
    #: Patchtrail judges a patch that someone else wrote.
    CHECK = "check"
    #: The same, and then a model tries to break the patch.
    REVIEW = "review"
    #: Patchtrail finds out how a project is set up, built and tested.
    INIT = "init"


class FailedAttempt(Value):
    """A failure that was classified, with the stage that met it."""

    stage: Stage
    failure: Failure
    classified: Classified

    @property
    def blames_tests(self) -> bool:
        return self.classified.sure and self.classified.kind is FailureClass.TEST_SELECTION


class Action(Value):
    """What a named person did to a run."""

    what: Literal["started", "answered", "approved", "cancelled"] | Verdict
    by: str
    #: The sequence number of the event.
    event: int


class Run(Value):
    id: str
    started: RunStarted
    #: The sequence number of the last event.
    version: int
    settings: Settings
    #: The snapshot plus every patch that has not been taken back.
    workspace: Workspace
    #: What the agent has written to the user's checkout, and writes that it began and that may have happened.
    written: Workspace
    unconfirmed: tuple[FileWrite, ...] = ()
    #: Which checkout that is, if `apply` named one.
    applied_to: str | None = None
    #: Requests that still want an answer, by sequence number.
    open: dict[int, Requested] = {}
    #: The results that stand, in the order that they arrived.
    results: dict[Slot, Record[Result]] = {}
    patches: tuple[Record[PatchApplied], ...] = ()
    failed_attempts: tuple[FailedAttempt, ...] = ()
    #: What people have said to the run, oldest first.
    guidance: tuple[Ref[Note], ...] = ()
    attempt: int = 1
    #: For a retry, the attempts that failed before it began, and what the earlier runs spent.
    earlier_attempts: int = 0
    earlier_usage: Usage = Usage()
    asked: Asked | None = None
    answer: Answered | None = None
    #: Whether a person gave a test command that has yet to be prepared.
    has_new_command: bool = False
    questions: int = 0
    approved: frozenset[str] = frozenset()
    #: Whether the run asked for an approval and has had none. A new plan cannot shed that by calling its risk lower.
    owes_approval: bool = False
    cancelled: bool = False
    stopped: Stopped | None = None
    ended: RunEnded | None = None
    usage: Usage = Usage()
    #: Time spent in model calls, tools and sandboxes, which leaves out waiting and downtime.
    seconds: float = 0
    #: The status that the comment on the forge was last to show, and whether it is being written.
    announced: str | None = None
    announcing: bool = False
    #: Why the forge was not told, the last time.
    post_error: str | None = None
    #: The latest word of a person or the forge on the ended run, and the child run of the latest send-back.
    verdict: Verdict | None = None
    redone_by: str | None = None
    #: The PATH of the latest answer.
    search_path: str | None = None
    actions: tuple[Action, ...] = ()

    @property
    def last_failed_attempt(self) -> FailedAttempt | None:
        return self.failed_attempts[-1] if self.failed_attempts else None

    @property
    def environment(self) -> Environment:
        """What the run was given, with a person's corrections. PREPARE detects the rest."""
        given, settings = self.started.environment, self.settings
        return given.replace(
            search_path=self.search_path or given.search_path,
            setup=given.setup if settings.setup is None else settings.setup,
            build=given.build if settings.build is None else settings.build,
        )

    @property
    def kind(self) -> RunKind:
        if self.started.only_prepares:
            return RunKind.INIT
        if candidate := self.started.candidate:
            return RunKind.REVIEW if candidate.is_reviewed else RunKind.CHECK
        return RunKind.FIX

    @property
    def is_check(self) -> bool:
        """Whether it judges someone else's patch, as a check and a review both do."""
        return self.kind in (RunKind.CHECK, RunKind.REVIEW)

    @property
    def challenge(self) -> Ref[Challenge] | None:
        """The challenge that stands, once every finding has had its second opinion."""
        if weighed := self.find(Weighed):
            return weighed.challenge
        challenged = self.find(Challenged)
        return challenged.challenge if challenged and not challenged.has_findings else None

    @property
    def status(self) -> Status:
        if self.ended and self.stopped:
            endings: dict[str, Status] = {"completed": "completed", "answered": "answered", "aborted": "cancelled"}
            return endings.get(self.stopped.stop_reason, "failed")
        return "waiting" if self.asked and not (self.answer or self.cancelled or self.stopped) else "running"

    @property
    def comment_is_behind(self) -> bool:
        delivery = self.started.delivery
        is_shown = bool(delivery.posts_to or (delivery.target and delivery.target.thread))
        return is_shown and (self.announcing or self.announced != self.status)

    @property
    def branch_name(self) -> str:
        target = self.started.delivery.target
        return branch_name(self.settings.branch_name, self.id, self.started.slug, target.issue if target else None)

    @property
    def publishing(self) -> bool:
        """Whether publishing has begun and not failed; from then on a run cannot be cancelled."""
        published = self.results.get((Stage.PUBLISH, None))
        if published:
            return not published.event.failure
        return any(request.stage is Stage.PUBLISH for request in self.open.values())

    @property
    def failed(self) -> tuple[Stage, Record[Result]] | None:
        """The first standing result that carries a failure."""
        return next(((stage, record) for (stage, _), record in self.results.items() if record.event.failure), None)

    @property
    def stale_patches(self) -> tuple[Record[PatchApplied], ...]:
        """Patches of a failed attempt that are still in the workspace."""
        standing = {record.seq for record in self.results.values()}
        return tuple(patch for patch in self.patches if patch.seq not in standing)

    @property
    def rollback(self) -> Rollback:
        """What the final rollback comes to. Outside a user's checkout it is only a matter of dropping the edits."""
        if not self.stopped or self.stopped.stop_reason == "completed" or not self.settings.rollback_on_failure:
            return Rollback()
        if self.started.delivery.mode != "in_place":
            return Rollback.of(self.workspace.paths, ())
        restore = self.results.get((Stage.WRITE, "restore"))
        if restore and restore.event.failure:
            paths = sorted({*self.written.paths, *(write.path for write in self.unconfirmed)})
            return Rollback.of((), tuple(Conflict(path, restore.event.failure.reason) for path in paths))
        if restore and isinstance(restore.event, FilesWritten):
            return Rollback.of(restore.event.written, restore.event.conflicts)
        return Rollback()

    @property
    def frozen_diagnosis(self) -> Ref[Diagnosis] | None:
        """The diagnosis whose reproduction the patch must turn green, as it was last proven."""
        if self.started.candidate:
            return self.started.candidate.against
        selected = self.find(TestsSelected)
        return (selected and selected.diagnosis) or self.result(Diagnosed).diagnosis

    def is_for_client(self, request: Requested) -> bool:
        """Whether the CLI, and no worker, carries out a request, because only it can reach the checkout."""
        if isinstance(request, WriteRequested) and request.purpose in ("apply", "rollback"):
            return True
        delivery = self.started.delivery
        making_branch = request.stage is Stage.PUBLISH and delivery.mode == "branch"
        return delivery.by_client and (making_branch or request.stage is Stage.WRITE)

    def records(self, kind: type[R], stage: Stage | None = None) -> dict[str | None, Record[R]]:
        """The standing results of one type, by node."""
        return {
            node: cast(Record[R], record)
            for (its_stage, node), record in self.results.items()
            if isinstance(record.event, kind) and stage in (None, its_stage)
        }

    def find(self, kind: type[R], stage: Stage | None = None) -> R | None:
        record = self.records(kind, stage).get(None)
        return record.event if record else None

    def result(self, kind: type[R], stage: Stage | None = None) -> R:
        """The standing result of an earlier stage, which the route guarantees."""
        found = self.find(kind, stage)
        if found is None:
            raise LookupError(f"run {self.id} has no {kind.__name__} event that stands")
        return found

    def wants(self, request: int) -> bool:
        """Whether a worker should go on with a request. Cancelling stops work at once, but not the clean-up."""
        if request not in self.open:
            return False
        return not self.cancelled or self.open[request].stage in (Stage.WRITE, Stage.FINALIZE)
