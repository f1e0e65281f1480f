"""JUnit XML, from whatever files a command writes."""

import re
from collections.abc import Collection, Iterator
from functools import cache
from xml.etree import ElementTree

from patchtrail_code import is_test_path
from patchtrail_contracts.sandbox import SCRATCH, WORKSPACE, Outcome
from patchtrail_contracts.test_results import TestCase, TestStatus
from patchtrail_testing import ids
from patchtrail_testing.runners.hooks import REPORTS

_STATUSES: dict[str, TestStatus] = {"failure": "failed", "error": "error", "skipped": "skipped"}
_COMPILE_ERROR = re.compile(rf"(?m)^(?:\[ERROR\] )?({WORKSPACE}/.+?\.java):(?:\[\d|\d+: error)")


def keeping_reports(command: str) -> str:
    """A script that runs `command` and keeps the reports that it wrote, but none that were there before."""
    # File times advance in ticks, hence the pause.
    return f"""touch {SCRATCH}/began; sleep 0.01
{command}
status=$?
find {WORKSPACE} /tmp \\( -name node_modules -o -name .venv \\) -prune -o -type f -name '*.xml' \\
    -newer {SCRATCH}/began -exec grep -l '<testcase' {{}} + 2>/dev/null | while read -r report; do
    cp "$report" "{REPORTS}/$((count = ${{count:-0}} + 1)).xml"
done
exit $status"""


def junit_cases(outcome: Outcome, paths: Collection[str]) -> Iterator[TestCase]:
    @cache
    def owner(classname: str, file: str) -> str:
        found = ids.resolve(classname, paths) if classname else None
        if found and found.endswith(ids.CLASS_FILES):
            return f"{found}::{classname.rpartition('.')[2]}"
        return found or "::".join(filter(None, (ids.in_workspace(file) if file else "", classname)))

    for content in (content for path, content in outcome.files.items() if path.endswith(".xml")):
        try:
            report = ElementTree.fromstring(content)
        except ElementTree.ParseError:
            continue
        if report.tag not in ("testsuite", "testsuites"):
            continue
        for case in report.iter("testcase"):
            test = "::".join(filter(None, (owner(case.get("classname", ""), case.get("file", "")), case.get("name"))))
            yield case_of(test, case)


def case_of(test: str, element: ElementTree.Element) -> TestCase:
    time = element.get("time", "").replace(",", "")
    seconds = float(time) if time.replace(".", "", 1).isdecimal() else 0
    problem = next((child for child in element if child.tag in _STATUSES), None)
    if problem is None:
        return TestCase(test, "passed", seconds)
    return TestCase(test, _STATUSES[problem.tag], seconds, problem.text or problem.get("message", ""))


def not_compiled(outcome: Outcome) -> Iterator[TestCase]:
    """The test files at which Java's compiler stopped. It then compiles none of their module."""
    for file in sorted({ids.in_workspace(path) for path in _COMPILE_ERROR.findall(outcome.output)}):
        if outcome.exit_status and is_test_path(file):
            yield TestCase(file, "error", message=outcome.output, load_error=True)
