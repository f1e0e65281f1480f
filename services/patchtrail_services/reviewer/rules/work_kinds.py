"""Some kinds of work need no red test, so a patch that is called one of them must be shown to be one."""

from patchtrail_agent.editing.scope import is_test_file
from patchtrail_agent.editing.test_parts import holds_code_and_tests
from patchtrail_code.languages.tokens import is_same_code
from patchtrail_contracts.text import listed
from patchtrail_services.reviewer.change import Change, EditedFile, Severity, Violation, Violations
from patchtrail_testing.configuration import with_tests_of

_ADVICE = "If behaviour is to change, the issue is a bug or a feature, and needs a reproduction."


def code_in_docs_change(change: Change) -> Violations:
    for file in change.code_changes if change.kind == "docs" else ():
        if file.path not in change.frozen:
            message = f"More than documentation, comments and docstrings changes. {_ADVICE}"
            yield Violation(Severity.BLOCK, message, file.path)


def code_in_test_change(change: Change) -> Violations:
    for file in change.program_changes if change.kind in ("tests", "test_repair") else ():
        if not _changes_only_tests(file):
            yield Violation(Severity.BLOCK, f"More than tests changes. {_ADVICE}", file.path)


def unnoticed_breaks(change: Change) -> Violations:
    for missed in change.report.breaks_missed:
        yield Violation(Severity.REMARK, f"No new test notices this at line {missed.start}: {missed.diff}", missed.path)


def unproven_refactor(change: Change) -> Violations:
    """Maintenance counts as a refactor, where it has to adapt the code."""
    if change.kind not in ("refactor", "maintenance"):
        return
    if tests := change.report.changed_expectations:
        yield Violation(Severity.BLOCK, f"A refactor may not change what its tests expect: {listed(tests)}. {_ADVICE}")
    if change.reached_by == ():
        told = "No test that passes before and after this refactor runs the changed code; the plan can add one."
        yield Violation(Severity.BLOCK, f"{told} {_ADVICE}")
    if change.reached_by:
        told = "This was taken for a refactor, so no test fails without it."
        yield Violation(Severity.REMARK, f"{told} If behaviour changes, have the diagnosis redone.")
    if change.kind == "maintenance":
        told = "This was taken for maintenance, which no test proves."
        yield Violation(Severity.REMARK, f"{told} If it fixes a fault that a test can show, have the diagnosis redone.")


def _changes_only_tests(file: EditedFile) -> bool:
    if not holds_code_and_tests(file.path):
        return is_test_file(file.path)
    old, new = (with_tests_of(file.path, side.content, None) or b"" for side in (file.old, file.new))
    return is_same_code(file.path, old, new)
