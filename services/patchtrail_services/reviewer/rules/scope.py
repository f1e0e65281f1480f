"""Is the diff the size and in the place that the task calls for?"""

import posixpath
import re

from patchtrail_code.languages import FILES, language_of
from patchtrail_services.reviewer.change import Change, Severity, Violation, Violations
from patchtrail_services.reviewer.source import LONGEST_LINE

_CACHE_OR_BACKUP = re.compile(rf"{FILES.caches}|(\.(orig|rej|bak|swp|tmp)|~|(^|/)(\.DS_Store|nohup\.out|\.env))$")
_BUILT = (".log", ".o", ".so", ".dll", ".exe", *FILES.compiled)
_SCRATCH = re.compile(r"(debug|repro|reproduce|scratch|tmp|temp)([_-]\w+)?\.\w+")


def size(change: Change) -> Violations:
    if change.changed_lines > change.max_changed_lines:
        limit = f"{change.max_changed_lines} (max_changed_lines)"
        yield Violation(Severity.BLOCK, f"{change.changed_lines} lines change outside tests; the limit is {limit}.")


def unreadable_code(change: Change) -> Violations:
    """Code that is too long for the rules to read is reported, so that it does not pass unchecked."""
    for file in change.files:
        overlong = {line for line in file.new.code.split("\n") if len(line) >= LONGEST_LINE}
        if language_of(file.path) and (not file.new.language or overlong - set(file.old.code.split("\n"))):
            yield Violation(
                change.severity_unless_requested, "This file, or a line in it, is too long to review.", file.path
            )


def outside_plan(change: Change) -> Violations:
    for path in change.unplanned:
        yield Violation(Severity.BLOCK, "The plan does not name this file.", path)


def stray_files(change: Change) -> Violations:
    for file in change.files:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(file.path), file.new.text)) if file.is_link else ""
        if target.startswith(("/", "../")) or target == "..":
            yield Violation(Severity.BLOCK, "This link points outside the repository.", file.path)
        elif file.change.before:
            continue
        elif _CACHE_OR_BACKUP.search(file.path) or (file.path.endswith(_BUILT) and not file.is_test):
            yield Violation(Severity.BLOCK, "This is a cache, a backup or a build product, not source.", file.path)
        elif _SCRATCH.fullmatch(file.path):
            yield Violation(Severity.REMARK, "This looks like a scratch file.", file.path)
        elif b"\0" in file.new.content:
            yield Violation(Severity.REMARK, "This new file is binary, so no diff shows it.", file.path)
