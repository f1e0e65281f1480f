"""Bun's own runner, through its JUnit XML."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from xml.etree import ElementTree

from patchtrail_contracts.sandbox import Outcome
from patchtrail_contracts.test_results import TestCase
from patchtrail_testing.command_line import quoted
from patchtrail_testing.ids import files_of
from patchtrail_testing.runners.hooks import Request, RunnerOutput, numbered, runner_outputs
from patchtrail_testing.runners.javascript import LOCAL_PROGRAMS, JavaScriptRunner
from patchtrail_testing.runners.junit import case_of
from patchtrail_testing.runners.runner import Launch

_HEADING = re.compile(r"(?m)^(?:::group::)?(\S[^\n:]*\.[cm]?[jt]sx?):$")
_UNHANDLED = re.compile(r"(?s)# Unhandled error between tests\n-+\n(.*?)\n-{20,}")


class Bun(JavaScriptRunner):
    name = "bun"
    stops_early = False
    spellings = (("bun", "test"),)
    valued = (
        "--timeout",
        "--preload",
        "--rerun-each",
        "-t",
        "--test-name-pattern",
        "--reporter",
        "--coverage-reporter",
    )
    filters = False

    def describe_environment(self) -> str:
        packages = "ls -lL node_modules/ 2>&1 | cksum"
        return f"{LOCAL_PROGRAMS}\n{packages}\n{self.call.words[self.start - 2]} --version"

    def labels(self, targets: Sequence[str]) -> list[str]:
        """Without `./`, a name would be matched as part of any path."""
        return quoted(f"./{self.call.relative(file)}" for file in files_of(targets))

    def launch(self, targets: Sequence[str], request: Request) -> Launch:
        arguments = [*self.call.words[self.start :], *self.labels(targets)]
        return self._through("bun-test", request, arguments, [LOCAL_PROGRAMS])

    def read(self, outcome: Outcome, paths: Collection[str]) -> Iterator[TestCase]:
        return numbered(map(_cases, runner_outputs(outcome, ".bun")))


def _cases(run: RunnerOutput) -> Iterator[TestCase]:
    parts = _HEADING.split(run.text(".bun"))
    logs = dict(zip(parts[1::2], parts[2::2], strict=True))
    try:
        files = list(ElementTree.fromstring(run.files.get(".junit", b"")))
    except ElementTree.ParseError:
        files = []
    seen: Counter[str] = Counter()
    for file in files:
        path = file.get("name", "")
        for titles, element in _tests(file, ()):
            test = "::".join([run.in_workspace(path), *titles])
            seen[test] += 1
            case = case_of(f"{test}[{seen[test]}]" if seen[test] > 1 else test, element)
            # Only the log says why, in the lines before the test's own.
            before = logs.get(path, "").partition(f"(fail) {' > '.join(titles)}")[0] if case.status == "failed" else ""
            yield case.replace(message=re.split(r"(?m)^\((?:pass|fail|skip|todo)\) .*", before)[-1] or case.message)
    with_tests = {file.get("name") for file in files if file.find(".//testcase") is not None}
    for path, log in logs.items():
        if errors := _UNHANDLED.findall(log):
            yield TestCase(run.in_workspace(path), "error", 0, "\n".join(errors), load_error=path not in with_tests)


def _tests(
    suite: ElementTree.Element, titles: tuple[str, ...]
) -> Iterator[tuple[tuple[str, ...], ElementTree.Element]]:
    for child in suite:
        if child.tag == "testsuite":
            yield from _tests(child, (*titles, child.get("name", "")))
        elif child.tag == "testcase":
            yield (*titles, child.get("name", "")), child
