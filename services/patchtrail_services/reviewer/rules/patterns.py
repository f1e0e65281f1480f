"""Rules that are a table of patterns."""

from collections.abc import Iterable
from typing import NamedTuple

from patchtrail_services.reviewer.change import Change, EditedFile, Form, Severity, Violation, Violations


class PatternRule(NamedTuple):
    #: Completes "Line 12 ...".
    does: str
    pattern: str
    #: `skeleton` for a pattern that means nothing inside a string.
    form: Form = "skeleton"
    severity: Severity = Severity.BLOCK


def find_patterns(change: Change, files: Iterable[EditedFile], rules: Iterable[PatternRule]) -> Violations:
    rules = tuple(rules)
    for file in files:
        for rule in rules:
            if line := change.introduced(file, rule.pattern, rule.form):
                severity = change.severity_unless_requested if rule.severity is Severity.ASK else rule.severity
                yield Violation(severity, f"Line {line} {rule.does}.", file.path, line)
