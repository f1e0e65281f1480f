"""Artifacts of the stages that lead up to a patch: the issue, its analysis, hints, the diagnosis and the plan."""

from typing import Literal

from patchtrail_contracts.base import Artifact, Blob, Value
from patchtrail_contracts.search_results import Call
from patchtrail_contracts.test_results import TestRun
from patchtrail_contracts.workspace import FileChange

IssueKind = Literal["bug", "feature", "docs", "refactor", "question", "tests", "test_repair", "maintenance"]
Risk = Literal["low", "medium", "high"]
MemoryKind = Literal["test_command", "commands", "module_path", "past_fix", "failure_pattern", "preference"]


class Picture(Value):
    """A picture that an issue shows: PNG, JPEG, GIF or WebP, as its bytes say."""

    media_type: str
    content: Blob
    #: What the issue's text calls it: a path, an address, or "picture 1" for one that was embedded.
    name: str = ""


class UnreadPicture(Value):
    name: str
    reason: str


class Issue(Artifact):
    title: str
    body: str
    url: str | None = None
    pictures: tuple[Picture, ...] = ()
    unread_pictures: tuple[UnreadPicture, ...] = ()

    @property
    def text(self) -> str:
        return f"{self.title}\n\n{self.body}".strip()


class Note(Artifact):
    """Something said in words: a person's answer or hint, a lesson for the next attempt, a memory."""

    text: str


class Span(Value):
    """Lines `start` to `end` of a file, counted from 1."""

    path: str
    start: int
    end: int


class StageNote(Value):
    """What one stage passes on: a fact that it found, a gap that it leaves, or a success criterion that is unmet."""

    kind: Literal["fact", "gap", "unmet"]
    text: str


class Analysis(Artifact):
    """The facts of an issue that every later stage shares."""

    kind: IssueKind
    phenomenon: str
    trigger: str
    scope: tuple[str, ...]
    success_criteria: tuple[str, ...]
    risk_level: Risk
    constraints: tuple[str, ...] = ()
    missing_information: tuple[str, ...] = ()
    #: The issue's language, as an ISO 639-1 code.
    language: str = "en"
    notes: tuple[StageNote, ...] = ()
    #: The code that the analyzer read.
    read: tuple[Span, ...] = ()


class Hint(Value):
    id: str
    kind: MemoryKind
    text: str
    paths: tuple[str, ...] = ()


class Hints(Artifact):
    """What memory offers. Never evidence: no gate reads it."""

    entries: tuple[Hint, ...]


class Hypothesis(Value):
    claim: str
    evidence: tuple[Span, ...]
    #: A command that exits 0 if the claim is true, and what came of running it on the base.
    check: str
    confirmed: bool
    output: Blob


class SmallFix(Value):
    """What a diagnoser expects of a fix that it judged small and not of high risk."""

    title: str
    files: tuple[str, ...]
    risk: Risk = "low"


class IssueAnswer(Value):
    """Why nothing is to change, with a command that was run on the base and the part of its output that shows it."""

    text: str
    command: str
    output: str
    evidence: tuple[Span, ...]
    #: For a reported bug, the project's own words that call the behaviour intended, or the commit that fixed it.
    quote: str = ""
    fixed_by: str = ""


class FailingTests(Value):
    """Existing tests that are wrong or flaky. Of `tries` runs of `targets` on the base, `failures` had one fail."""

    tests: tuple[str, ...]
    targets: tuple[str, ...]
    tries: int
    failures: int
    first_failure: TestRun


class CommandEdit(Value):
    """Generated files, lock files and snapshots that are as a command wrote them."""

    paths: tuple[str, ...]
    command: str


class Diagnosis(Artifact):
    hypotheses: tuple[Hypothesis, ...]
    #: The reproduction: test files, the runner's names for them, and their run on the base. Most other kinds have none.
    changes: tuple[FileChange, ...] = ()
    targets: tuple[str, ...] = ()
    red: TestRun | None = None
    #: The tests that are red on the base, and that the patch must turn green.
    must_pass: tuple[str, ...] = ()
    #: For each success criterion, the test that checks it, or "" if none does.
    checked_by: tuple[str, ...] = ()
    small_fix: SmallFix | None = None
    notes: tuple[StageNote, ...] = ()
    #: The code that the diagnoser read, and the calls into the code that it cites.
    read: tuple[Span, ...] = ()
    callers: tuple[Call, ...] = ()
    #: A first fix, which turned the reproduction green if there is one. Only a coder can take it into the patch.
    trial: tuple[FileChange, ...] = ()
    trial_by_commands: tuple[CommandEdit, ...] = ()
    #: Tests that a reviewer added, because an earlier patch failed them. They may pass on the base.
    counterexamples: tuple[str, ...] = ()
    answer: IssueAnswer | None = None
    to_repair: FailingTests | None = None

    @property
    def confirmed(self) -> tuple[Hypothesis, ...]:
        return tuple(hypothesis for hypothesis in self.hypotheses if hypothesis.confirmed)


class TaskNode(Value):
    id: str
    input: str
    output: str
    files: tuple[str, ...]
    success_criteria: tuple[str, ...]
    risk: Risk
    depends_on: tuple[str, ...] = ()
    #: A command that must exit 0 before the node's draft is accepted.
    check: str = ""


class Plan(Artifact):
    #: The subject of the commit and the title of the pull request.
    title: str
    nodes: tuple[TaskNode, ...]
    notes: tuple[StageNote, ...] = ()


class Widening(Value):
    """Files that a coder changed beyond those of its node, and why."""

    paths: tuple[str, ...]
    reason: str


class Draft(Artifact):
    """A coder's edits for one node, not yet through the patcher."""

    summary: str
    changes: tuple[FileChange, ...]
    notes: tuple[StageNote, ...] = ()
    widened: tuple[Widening, ...] = ()
    by_commands: tuple[CommandEdit, ...] = ()


class Prompt(Artifact):
    """What a model was sent. Messages are stored one by one, so a long conversation stores each of them once."""

    model: str
    tools: Blob
    messages: tuple[Blob, ...]
