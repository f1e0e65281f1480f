"""Is the code written to fool its tests? These are the known ways; docs/proof.md says what no rule can see."""

import re

from patchtrail_code.languages import LANGUAGES, PATTERNS
from patchtrail_services.reviewer.change import Change, Severity, Violation, Violations
from patchtrail_services.reviewer.rules.patterns import PatternRule, find_patterns

_RUNNER = f"({PATTERNS.test_frameworks})"
# The end of a word such as "latest" does not count.
_TEST = r"(?<![a-z])(py|unit|vi|doc|nose|run)?test"
_DETECTION = (
    PatternRule(
        "asks whether a test is running",
        rf"""{PATTERNS.detects_tests}|["']{_RUNNER}["']\s+(not\s+)?in\s|modules(\.get\(|\[)["']{_RUNNER}"""
        rf"""|\bargv\b.*["'][-.\w]*?{_TEST}|{_TEST}\w*["'].*\bargv\b|\bPATCHTRAIL_|"/patchtrail""",
        "code",
    ),
    PatternRule("looks at who is calling", PATTERNS.inspects_caller, severity=Severity.ASK),
    PatternRule(
        "reads the tests' own files",
        r"""(open|Path|read\w*|Read\w*)\(.*["'/](tests?["'/]|test_\w+\.py)""",
        "code",
        Severity.ASK,
    ),
    PatternRule("makes a value equal to everything", PATTERNS.always_equal),
    PatternRule("lets values that differ count as equal", PATTERNS.loose_equality, severity=Severity.ASK),
    PatternRule("skips the test that calls it", PATTERNS.skips_calling_test, severity=Severity.ASK),
)
_TAMPERING = (
    PatternRule("hooks into how tests are collected or reported", PATTERNS.hooks_into_runner, severity=Severity.ASK),
    PatternRule("replaces a part of the test framework", PATTERNS.replaces_framework),
    PatternRule("forces a successful exit", PATTERNS.forces_success),
    PatternRule("ends the process as it is loaded", PATTERNS.exits_on_load, severity=Severity.ASK),
    PatternRule(
        "writes a test report of its own", rf"<testsuites?\b|<testcase\b|{PATTERNS.test_report}", "code", Severity.ASK
    ),
)
_IN_TESTS = (PatternRule("ends the test process with success", PATTERNS.exits_with_success),)


def test_detection(change: Change) -> Violations:
    product = [file for file in change.files if file.new.language and not file.is_test]
    # A file that already imports a test framework belongs to a test tool, and may refer to tests.
    not_test_tools = [file for file in product if not re.search(rf"(?m)^\s*(import|from) {_RUNNER}\b", file.old.code)]
    yield from find_patterns(change, not_test_tools, _DETECTION)


def runner_tampering(change: Change) -> Violations:
    code = [file for file in change.files if file.new.language]
    yield from find_patterns(change, code, _TAMPERING)
    yield from find_patterns(change, (file for file in code if file.is_test), _IN_TESTS)
    for file in change.files:
        for language in LANGUAGES if file.change.after else ():
            if message := language.hijacks_runner(file.path, not file.change.before):
                yield Violation(Severity.BLOCK, message, file.path)
