"""Do the project's tests check as much after the patch as before?"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from patchtrail_agent.editing.renames import swapped_names
from patchtrail_code.languages import PATTERNS
from patchtrail_code.languages.file_roles import may_have_inline_tests
from patchtrail_contracts.text import listed
from patchtrail_services.reviewer.assertions import EXACT, TestFunction, functions_of, strictness_of
from patchtrail_services.reviewer.change import Change, EditedFile, Severity, Violation, Violations
from patchtrail_testing.ids import file_of, files_of
from patchtrail_testing.labels import OWN
from patchtrail_testing.results import passed, statuses

_SKIP = re.compile(PATTERNS.skip)
_AFFECTS_OTHER_TESTS = re.compile(PATTERNS.affects_other_tests)
_BUILD_TAG = re.compile(PATTERNS.build_constraint, re.MULTILINE)
_TABLE_DRIVEN = re.compile(PATTERNS.table_driven)


class Tests(NamedTuple):
    file: EditedFile
    old: dict[str, TestFunction]
    new: dict[str, TestFunction]

    @property
    def added(self) -> list[TestFunction]:
        return [function for name, function in self.new.items() if function.is_test and name not in self.old]


def deleted_tests(change: Change) -> Violations:
    files = list(_test_files(change))
    added = [(function, tests) for tests in files for function in tests.added]
    report = change.report
    for tests in files:
        for name, function in tests.old.items():
            if not function.is_test or (name in tests.new and tests.new[name].is_test):
                continue
            if any(other.body == function.body or _follows(change, function, other) for other, _ in added):
                continue
            replacements = [(other, its) for other, its in added if other.subjects & function.subjects]
            offered = sum(strictness_of(other, its.new) * max(1, other.rows) for other, its in replacements)
            if not replacements or offered < strictness_of(function, tests.old):
                yield Violation(
                    Severity.BLOCK, f"The test `{name}` is deleted, or no longer collected.", tests.file.path
                )
                continue
            is_red = _is_among(name, (*report.broken, *report.changed_expectations, *report.failing_on_base))
            message = f"The test `{name}`{', which fails on the patch,' * is_red} gives way to one of another name."
            yield Violation(change.severity_unless_requested if is_red else Severity.REMARK, message, tests.file.path)


def skipped_tests(change: Change) -> Violations:
    for tests in _test_files(change):
        file = tests.file
        # A new test, or a helper for one, may have conditions of its own.
        added = [function.text for name, function in tests.new.items() if name not in tests.old]
        allowed = sum(len(_SKIP.findall(text)) for text in added if not _AFFECTS_OTHER_TESTS.search(text))
        more = len(_SKIP.findall(file.new.skeleton)) - len(_SKIP.findall(file.old.skeleton)) - allowed
        is_tagged = _BUILD_TAG.findall(file.new.text) != _BUILD_TAG.findall(file.old.text)
        if (file.change.before or not tests.added) and file.change.after and (more > 0 or is_tagged):
            yield Violation(Severity.BLOCK, "Existing tests are now skipped, or allowed to fail.", file.path)


def weakened_tests(change: Change) -> Violations:
    files, report = list(_test_files(change)), change.report
    moved = {
        written
        for tests in files
        for function in tests.added
        for written, strictness in function.assertions
        if strictness
    }
    for tests in files:
        for name, old in tests.old.items():
            new = tests.new.get(name)
            if not new or new.body == old.body or _is_among(name, report.changed_expectations + report.follow_renames):
                continue
            lost = [
                (written, strictness)
                for written, strictness in old.assertions
                if (written, strictness) not in new.assertions
            ]
            kept = strictness_of(new, tests.new) + sum(strictness for written, strictness in lost if written in moved)
            is_tabled = kept and _TABLE_DRIVEN.search(new.text) and not _TABLE_DRIVEN.search(old.text)
            if (kept < strictness_of(old, tests.old) and not is_tabled) or new.rows < old.rows:
                # Fewer strict assertions, but new ones, may be an honest rewrite.
                is_rewritten = any(strictness == EXACT for _, strictness in set(new.assertions) - set(old.assertions))
                # No issue that asks for a test's repair calls for less.
                is_open = is_rewritten and change.kind != "test_repair"
                severity = change.severity_unless_requested if is_open else Severity.BLOCK
                yield Violation(severity, f"`{name}` checks less than it did.", tests.file.path)


def passing_without_a_fix(change: Change) -> Violations:
    """The base's form of a test fails with the patch's code, so only its text, data or fixtures made it pass."""
    green = passed(statuses(*(run for label, run in change.report.runs.items() if label.startswith(OWN))))
    for test in sorted(green.intersection(change.report.failing_on_base)):
        yield Violation(
            change.severity_unless_requested, f"`{test}` passes because the tests changed, not the behaviour."
        )


def changed_expectations(change: Change) -> Violations:
    tests = change.report.changed_expectations
    for file in files_of(tests):
        its = listed([f"`{test}`" for test in tests if file_of(test) == file], 5)
        yield Violation(Severity.REMARK, f"Something else is now expected by {its}. Does the issue call for that?")


def unproven_hunks(change: Change) -> Violations:
    for hunk in change.report.unproven_hunks:
        yield Violation(Severity.REMARK, f"No new test notices if the hunk at line {hunk.start} is undone.", hunk.path)


def _follows(change: Change, old: TestFunction, new: TestFunction) -> bool:
    """Whether the two differ only by names that the patch's code has dropped and brought in."""
    dropped, brought = change.dropped_and_new_names
    if not (dropped and brought):
        return False
    swaps = swapped_names(old.body, new.body)
    return bool(swaps) and all(was in dropped and now in brought for was, now in swaps)


def _test_files(change: Change) -> Iterator[Tests]:
    for file in change.files:
        if file.is_test:
            yield Tests(file, functions_of(file.old), functions_of(file.new))
        elif may_have_inline_tests(file.path):
            old, new = (
                {name: it for name, it in functions_of(side).items() if it.is_test} for side in (file.old, file.new)
            )
            yield Tests(file, old, new)


def _is_among(name: str, ids: Iterable[str]) -> bool:
    """Runners spell ids in many ways, but each holds every part of the test's name."""
    parts = [re.compile(rf"(?<!\w){re.escape(part)}(?!\w)(?!\.\w{{2,4}}::)") for part in name.split("::")]
    return any(all(part.search(test) for part in parts) for test in ids)
