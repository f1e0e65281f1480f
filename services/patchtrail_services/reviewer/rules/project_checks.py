"""What the project's own lint, format and type checks leave for a reader to know. The tester does the refusing."""

from patchtrail_services.reviewer.change import Change, Finding, Findings, Severity


def lint(change: Change) -> Findings:
    for result in (run.lint for run in change.report.runs.values() if run.lint):
        if result.not_run:
            yield Finding(Severity.REMARK, f"The check {result.name} was not run: {result.not_run}")
        if result.new:
            yield Finding(Severity.BLOCK, f"The check {result.name} has new complaints, such as {result.new[0]}")
