"""Artifacts of the last stages: the review, the pull request and the gates."""

from typing import Literal

from patchtrail_contracts.artifacts import Diagnosis, StageNote
from patchtrail_contracts.base import Artifact, Ref, Value
from patchtrail_contracts.settings import Identity
from patchtrail_contracts.workspace import Conflict

Dimension = Literal["scope", "api_security", "tests_description"]
GateName = Literal["ROOT", "PATCH", "TEST", "DIFF", "DESC", "ACCEPT"]
HookName = Literal["pre-commit", "prepare-commit-msg", "commit-msg"]
FIX_GATES: tuple[GateName, ...] = ("ROOT", "PATCH", "TEST", "DIFF", "DESC", "ACCEPT")
CHECK_GATES: tuple[GateName, ...] = ("PATCH", "TEST", "DIFF")


class Remark(Value):
    dimension: Dimension
    #: The rule's name, or "model".
    source: str
    message: str
    blocking: bool
    path: str | None = None
    line: int | None = None
    #: Whether it would block, had a person not allowed its rule.
    allowed: bool = False


class Review(Artifact):
    remarks: tuple[Remark, ...]
    #: The model's verdict; None where only the rules ran.
    approved: bool | None = None
    summary: str = ""
    risks: tuple[str, ...] = ()
    #: For a refactor, the tests that run the changed code and pass before and after.
    reached_by: tuple[str, ...] = ()
    #: What the stages passed on, without the gaps that the reviewer found closed.
    notes: tuple[StageNote, ...] = ()
    #: The places of the hypotheses whose check gives the same answer on the patch.
    unconfirmed: tuple[int, ...] = ()
    #: If that is true of all of them, the reviewer's own check, which exits 0 on the base and not on the patch.
    cause_check: str = ""
    #: The diagnosis with a test of the reviewer's added, which the patch fails.
    extended: Ref[Diagnosis] | None = None


class PullRequest(Artifact):
    title: str
    body: str


class CommitConventions(Artifact):
    """How commits were made in the repository when a run started."""

    #: Of the latest commits, newest first.
    subjects: tuple[str, ...] = ()
    signs_off: bool = False
    #: The script of each hook that the checkout has installed.
    hooks: dict[HookName, str] = {}


class CommitSpec(Artifact):
    """Everything but the tree that decides a commit's id."""

    parent: str
    author: Identity
    timestamp: int
    message: str
    signature: str | None = None


class Gate(Value):
    passed: bool
    evidence: str
    #: The sequence numbers of the events that it rests on.
    events: tuple[int, ...] = ()

    @property
    def result(self) -> str:
        """A gate that rests on no event was never judged, because the run failed before it."""
        return "pass" if self.passed else "FAIL" if self.events else "skip"


class Rollback(Value):
    status: Literal["not_required", "completed", "partial", "failed"] = "not_required"
    restored: tuple[str, ...] = ()
    conflicts: tuple[Conflict, ...] = ()

    @classmethod
    def of(cls, restored: tuple[str, ...], conflicts: tuple[Conflict, ...]) -> "Rollback":
        if conflicts:
            return cls("partial" if restored else "failed", restored, conflicts)
        return cls("completed", restored) if restored else cls()
