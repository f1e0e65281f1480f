"""What the project's own lint, format and type checks leave for a reader to know. The tester does the refusing."""

from patchtrail_services.reviewer.change import Change, Severity, Violation, Violations


def lint(change: Change) -> Violations:
    for result in (run.lint for run in change.report.runs.values() if run.lint):
        if result.not_run:
            yield Violation(Severity.REMARK, f"The check {result.name} was not run: {result.not_run}")
        if result.new:
            yield Violation(Severity.BLOCK, f"The check {result.name} has new complaints, such as {result.new[0]}")
