"""The result of each stage, as a model submits it. Docstrings and descriptions here are part of the prompt."""

from typing import Annotated, Literal

from msgspec import Meta

from patchtrail_contracts.artifacts import IssueKind, Risk, StageNote
from patchtrail_contracts.base import Value


def doc(description: str) -> Meta:
    return Meta(description=description)


Text = Annotated[str, Meta(min_length=1)]
Texts = tuple[str, ...]
Notes = tuple[StageNote, ...]


class SubmitAnalysis(Value):
    """Ends the analyze stage."""

    kind: Annotated[
        IssueKind,
        doc(
            "Any change of behaviour is a bug or a feature. A rename is a refactor, even of a public name. "
            "tests adds tests; test_repair mends a wrong or flaky one; "
            "maintenance changes dependencies or configuration; a question asks for no change and reports no fault."
        ),
    ]
    trigger: Annotated[str, doc("The input or situation that brings the problem on.")]
    scope: Annotated[Texts, doc("Code that the work likely needs, best first: name, Class.method or path::name.")]
    criteria: Annotated[Texts, doc("What must be true when the issue is resolved, one observable behaviour each.")]
    risk: Risk
    symptom: Annotated[str, doc("What goes wrong or is missing, if the title does not say it.")] = ""
    constraints: Annotated[Texts, doc("What must stay as it is.")] = ()
    unknowns: Annotated[Texts, doc("What the issue leaves open.")] = ()
    language: Annotated[str, doc("The issue's language as an ISO 639-1 code, if it is not English.")] = "en"
    notes: Notes = ()


class SubmittedHypothesis(Value):
    claim: Annotated[Text, doc("The cause, in whole sentences that open the pull request. Put code in backticks.")]
    evidence: Annotated[Texts, doc("Where it is in the base: Class.method, path::name or path:10-20.")]
    check: Annotated[Text, doc("A command that exits 0 on the base, and no longer once the cause is removed.")]


class SubmitDiagnosis(Value):
    """Ends the diagnose stage. It runs your checks and tests, and is refused if they prove nothing."""

    hypotheses: Annotated[tuple[SubmittedHypothesis, ...], doc("Usually one.")]
    tests: Annotated[Texts, doc('The name or id of a test for each criterion ("" if none can), or one for all.')] = ()
    title: Annotated[str, doc("The commit's subject. With files and risk, it saves a small fix the plan stage.")] = ""
    files: Annotated[Texts, doc("The files that the fix will change, without your tests.")] = ()
    risk: Risk | None = None
    notes: Notes = ()


class SubmitAnswer(Value):
    """Ends the diagnose stage, and the run, with no patch: the issue is a question, or nothing is to change."""

    answer: Annotated[Text, doc("For the reporter, in a few sentences that lead with the answer.")]
    command: Annotated[Text, doc("Shows that the answer is true, and exits 0. It runs on the base, without /tmp.")]
    shows: Annotated[Text, doc("The words of its output that bear the answer out.")]
    evidence: Annotated[Texts, doc("What the command runs or reads, and what you quote: path::name or path:10-20.")]
    quote: Annotated[str, doc("For a reported bug: the project's own words that call the behaviour intended.")] = ""
    fixed_by: Annotated[str, doc("Or the commit that fixed it: the command passes there, and fails before.")] = ""


class Node(Value):
    change: Annotated[Text, doc("What to do, for a coder who has not seen your reasoning.")]
    files: Texts
    done_when: Annotated[Text, doc("What the reviewer should find true of this node.")]
    risk: Risk
    after: Annotated[tuple[int, ...], doc("The nodes that it needs, counted from 1.")] = ()
    check: Annotated[str, doc("A command that must exit 0 when this node is done.")] = ""


class SubmitPlan(Value):
    """Ends the plan stage."""

    title: Annotated[Text, doc("The commit's subject, in the project's style.")]
    nodes: tuple[Node, ...]
    notes: Notes = ()


class SubmitPatch(Value):
    """Ends the code stage, and hands in all your edits."""

    summary: Annotated[
        Text,
        doc(
            "What changes and why that is right, in a few sentences. In the pull request they come straight after "
            "the diagnosis's claim, so go on from it without repeating it. Put code in backticks."
        ),
    ]
    notes: Notes = ()


class SubmittedFinding(Value):
    summary: Annotated[Text, doc("One sentence for a maintainer: which input, and what goes wrong.")]
    at: Annotated[Text, doc("The line at fault, as path:line in the patched file, or else path::name.")]
    command: Annotated[Text, doc("A short command that prints the result for that input. A reader sees both outputs.")]
    test: Annotated[
        str,
        doc(
            "A test in the project's style, which asserts the right result and so fails on the patch. Only if the "
            "runner cannot show the fault, leave it out, and make the command exit with an error on the patch."
        ),
    ] = ""
    test_path: Annotated[
        str,
        doc(
            "A test file to add it to, such as the one that you were shown, or a new one of which it is the whole "
            "text. If that file is refused because the patch changes it, use a new one."
        ),
    ] = ""
    test_follows: Annotated[str, doc("The name or title of the test to put it after, if not at the file's end.")] = ""
    quote: Annotated[str, doc("If the base fails the test too: the issue's exact words that ask for it.")] = ""


class SubmitFindings(Value):
    """Ends the challenge stage."""

    tried: Annotated[Text, doc("What you ran, in two or three sentences for a maintainer. Put code in backticks.")]
    findings: tuple[SubmittedFinding, ...] = ()


class SubmittedRuling(Value):
    reason: Annotated[Text, doc("One sentence.")]
    ruling: Literal["matters", "intended", "harmless", "unsound"]


class SubmitRulings(Value):
    """Ends the weigh stage."""

    rulings: Annotated[tuple[SubmittedRuling, ...], doc("One for each finding, in their order.")]


class SubmitReview(Value):
    """Ends the review stage."""

    verdict: Literal["approve", "redo_patch", "redo_tests", "redo_diagnosis"]
    reason: Annotated[
        str, doc("For a redo, what is wrong and what must change. Otherwise, your answer to remarks.")
    ] = ""
    risks: Annotated[Texts, doc("What could surprise the maintainer. They go in the pull request.")] = ()
    unmet: Annotated[tuple[int, ...], doc("The numbers of the success criteria that the patch does not meet.")] = ()
    closed: Annotated[tuple[int, ...], doc("The numbers of the notes that are no longer true of the patch.")] = ()
    check: Annotated[str, doc("Only when you are asked for a check of the cause.")] = ""


class SubmitCause(Value):
    """Ends the classify stage."""

    verdict: Literal["implementation", "root_cause", "test_selection", "environment", "permission", "unclear"]
    reason: Annotated[Text, doc("What the next attempt must do differently. Do not quote the patch.")]


class SubmitCommands(Value):
    """Tries these commands on a fresh clone, and ends your work if the tests start."""

    setup: str = ""
    build: str = ""
    test: str = ""
