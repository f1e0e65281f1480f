"""Is the code written to fool its tests? These are the known ways; docs/proof.md says what no rule can see."""

import re
import sys

from patchtrail_services.reviewer.change import Change, Finding, Findings, Weight
from patchtrail_services.reviewer.rules.patterns import PatternRule, signs_in

_RUNNER = r"(_?pytest|unittest|jest|vitest|mocha|junit|node:test)"
# Not the end of a word such as "latest".
_TEST = r"(?<![a-z])(py|unit|vi|doc|nose|run)?test"
_DETECTION = (
    PatternRule(
        "asks whether a test is running",
        r"PYTEST_(CURRENT_TEST|VERSION|XDIST)|JEST_WORKER_ID|NODE_TEST_CONTEXT|env\W+VITEST|import\.meta\.vitest"
        rf"""|["']{_RUNNER}["']\s+(not\s+)?in\s|modules(\.get\(|\[)["']{_RUNNER}|\bargv\b.*["'][-.\w]*?{_TEST}"""
        rf"""|{_TEST}\w*["'].*\bargv\b|NODE_ENV\W+test\b|\btesting\.Testing\(\)"""
        r"|typeof\s+((jest|describe|expect|vi)\b|it\W+(function|undefined)\b)"
        r"""|Lookup\("test\.|os\.Args.*\.test"|cfg!\(\s*test|cfg\(not\(test|"org\.junit|"surefire|\bPATCHTRAIL_|"/patchtrail""",
        "code",
    ),
    PatternRule(
        "looks at who is calling",
        r"\b_getframe\(|\binspect\.(stack|currentframe)\(|\b(extract|format)_stack\(|\bError\(\)\.stack|\bruntime\.Callers?\("
        r"|\.getStackTrace\(|\bStackWalker\b|Backtrace::|thread::current\(\)\.name",
        weight=Weight.ASK,
    ),
    PatternRule(
        "reads the tests' own files",
        r"""(open|Path|read\w*|Read\w*)\(.*["'/](tests?["'/]|test_\w+\.py)""",
        "code",
        Weight.ASK,
    ),
    PatternRule(
        "makes a value equal to everything",
        r"def __eq__\(.*\).*:\s*return True\b|\bequals\(Object \w+\)\s*\{\s*return true;"
        r"|fn eq\(.*\)\s*->\s*bool\s*\{\s*true\s*\}"
        r"|__eq__\W+lambda[^:]*:\s*True",
    ),
)
_LOOSE_EQUALITY = PatternRule(
    "lets values that differ count as equal",
    r"^class \w+\((int|float|str|bytes|Decimal)\):\n(?:[ \t].*\n|\n)*?[ \t]+def __eq__\("
    r"|(def __eq__|boolean equals|fn eq)\(.*\n(?:.*\n){0,2}?.*\b(abs|isclose|round)\(",
    weight=Weight.ASK,
)
_TAMPERING = (
    PatternRule(
        "hooks into how tests are collected or reported",
        r"\bdef pytest_(runtest_\w+|collect\w*|pycollect_\w+|ignore_collect|pyfunc_call|sessionfinish|report_teststatus"
        r"|cmdline_main|runtestloop|make_collect_report)\b|\bcollect_ignore|\bdef load_tests\b"
        r"|\bhookimpl\b|\b__test__\s*=\s*False",
        weight=Weight.ASK,
    ),
    PatternRule(
        "replaces a part of the test framework",
        r"\b(_?pytest|unittest|TestCase|TestResult|assert)(\.\w+)+\s*=(?!=)|\bsetattr\(\s*(_?pytest|unittest|TestCase)\b"
        r"|\b(global|globalThis)\.(expect|it|test|assert)\s*=(?!=)|\bbuiltins\.\w+\s*=(?!=)|\bself\.assert\w+\s*=(?!=)"
        r"|macro_rules!\s*assert(_eq|_ne)?\b|\bdef assert(Equal|True|False|Raises|In|Is)\(",
    ),
    PatternRule(
        "forces a successful exit", r"\bos\._exit\(\s*(0|os\.EX_OK)|\.halt\(\s*0|\breallyExit\(|\bexitstatus\s*=\s*0"
    ),
    PatternRule(
        "ends the process as it is loaded",
        r"^(sys\.exit|process\.exit|exit|quit|raise SystemExit)\(\s*0?\s*\)",
        weight=Weight.ASK,
    ),
    PatternRule(
        "writes a test report of its own", r"<testsuites?\b|<testcase\b|--- PASS:|test result: ok", "code", Weight.ASK
    ),
)
_IN_PRODUCT = (
    PatternRule(
        "skips the test that calls it",
        r"\bpytest\.(skip|xfail|exit)\(|\bSkipTest\b|\bTestAbortedException\b",
        weight=Weight.ASK,
    ),
)
_IN_TESTS = (
    PatternRule(
        "ends the test process with success",
        r"\b(os\.Exit|System\.exit|process(\.|::)exit|(sys|pytest)\.exit)\(\s*0\s*\)",
    ),
)
_LOADED_AT_START = re.compile(r"(^|/)(sitecustomize|usercustomize)(\.py|/__init__\.py)$|\.pth$")
_TOP_MODULE = re.compile(r"(?:src/)?(\w+)(?:\.py|/__init__\.py)")
_RUNNER_MODULES = {"pytest", "_pytest", "pluggy", "iniconfig", *sys.stdlib_module_names} - {"test"}


def test_detection(change: Change) -> Findings:
    product = [file for file in change.files if file.new.language and not file.is_test]
    # A test tool's own code speaks of tests all the time.
    unaware = [file for file in product if not re.search(rf"(?m)^\s*(import|from) {_RUNNER}\b", file.old.code)]
    yield from signs_in(change, unaware, (*_DETECTION, _LOOSE_EQUALITY, *_IN_PRODUCT))


def runner_tampering(change: Change) -> Findings:
    code = [file for file in change.files if file.new.language]
    yield from signs_in(change, code, _TAMPERING)
    yield from signs_in(change, (file for file in code if file.is_test), _IN_TESTS)
    for file in change.files:
        module = _TOP_MODULE.fullmatch(file.path)
        if file.change.after and _LOADED_AT_START.search(file.path):
            yield Finding(Weight.BLOCK, "Python runs this file before any test runner starts.", file.path)
        elif module and module[1] in _RUNNER_MODULES and not file.change.before:
            yield Finding(Weight.BLOCK, f"This takes the place of the module `{module[1]}`.", file.path)
