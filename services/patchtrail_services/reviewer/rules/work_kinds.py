"""Documentation and refactors need no red test, so a patch that is called one must be shown to be one."""

from patchtrail_services.reviewer.change import Change, Finding, Findings, Severity

_ADVICE = "If behaviour is to change, the issue is a bug or a feature, and needs a reproduction."


def code_in_docs_change(change: Change) -> Findings:
    for file in change.code_changes if change.kind == "docs" else ():
        if file.path not in change.frozen:
            yield Finding(
                Severity.BLOCK, f"More than documentation, comments and docstrings changes. {_ADVICE}", file.path
            )


def unproven_refactor(change: Change) -> Findings:
    if change.kind != "refactor":
        return
    for test in change.report.changed_expectations:
        yield Finding(Severity.BLOCK, f"A refactor may not change what `{test}` expects. {_ADVICE}")
    if change.reached_by == ():
        told = "No test that passes before and after this refactor runs the changed code; the plan can add one."
        yield Finding(Severity.BLOCK, f"{told} {_ADVICE}")
    if change.reached_by:
        told = "This was taken for a refactor, so no test fails without it."
        yield Finding(Severity.REMARK, f"{told} If behaviour changes, have the diagnosis redone.")
