"""`cargo test`. Stable Rust has no machine-readable report, so this reads the test harness's lines."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence

from patchtrail_contracts.sandbox import Outcome
from patchtrail_contracts.test_results import TestCase, TestStatus
from patchtrail_testing.command_line import quoted
from patchtrail_testing.ids import covers, files_of
from patchtrail_testing.runners.hooks import Request, RunnerOutput, numbered, runner_outputs
from patchtrail_testing.runners.runner import Launch, Runner

_STATUSES: dict[str, TestStatus] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_BINARY = re.compile(r"(?m)^ +(?:Running (?:unittests )?(?P<file>\S+) \(\S*?(?P<name>\w+)-\w+\)|Doc-tests \S+)$")
_RESULT = re.compile(r"(?m)^test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)")
_OUTPUT = re.compile(r"(?ms)^---- ([^\n]+) stdout ----\n(.*?)(?=^---- |^failures:)")
_DOC_TEST = re.compile(r"(\S+) - (.*?) ?\(line \d+\).*")
_NOT_COMPILED = re.compile(r'(?m)^error: could not compile `(?P<package>[^`]+)` \(test "(?P<test>[^"]+)"\)')
_INTEGRATION_TEST = re.compile(r"(?:^|/)tests/([^/]+?)(?:/main)?\.rs$")


class Cargo(Runner):
    name = "cargo"
    stops_early = False
    manifests = {"Cargo.toml": "cargo test"}
    configuration = r"nextest\.toml"
    spellings = (("cargo", "test"),)
    valued = ("-p", "--package", "-F", "--features", "-j", "--jobs", "--profile", "--target", "--test-threads")
    suffixes = (".rs",)
    example = "tests/cart.rs::total_is_summed"
    has_inline_tests = True
    starts_quickly = False

    @property
    def selects(self) -> bool:
        return super().selects and {"--lib", "--doc", "--bins"}.isdisjoint(self.call.plain)

    def describe_environment(self) -> str:
        return f"{self.call.words[self.start - 2]} --version"

    def labels(self, targets: Sequence[str]) -> list[str]:
        """Only an integration test is a target of its own; a test among the sources takes the whole suite."""
        found = [_INTEGRATION_TEST.search(file) for file in files_of(targets)]
        return quoted(f"--test={match[1]}" for match in found if match) if all(found) else []

    def launch(self, targets: Sequence[str], request: Request) -> Launch:
        return self._through("cargo-test", request, [*self.labels(targets), *self.call.words[self.start :]])

    def read(self, outcome: Outcome, paths: Collection[str]) -> Iterator[TestCase]:
        return numbered(_cases(run, paths) for run in runner_outputs(outcome, ".cargo"))


def _cases(run: RunnerOutput, paths: Collection[str]) -> Iterator[TestCase]:
    text = run.text(".cargo")
    headings = list(_BINARY.finditer(text))
    for heading, end in zip(headings, [*(each.start() for each in headings[1:]), len(text)], strict=False):
        section = text[heading.end() : end]
        messages = dict(_OUTPUT.findall(section))
        file = _source(run, heading["file"], heading["name"], paths) if heading["file"] else ""
        results = _RESULT.findall(section)
        total = re.search(r"finished in ([\d.]+)s", section)
        for name, status in results:
            # A doc test's line number moves with every edit above it.
            doc = _DOC_TEST.fullmatch(name)
            test = f"{run.in_workspace(doc[1])}::doc {doc[2]}" if doc else f"{file}::{name}"
            seconds = float(total[1]) / len(results) if total else 0
            yield TestCase(test, _STATUSES[status], seconds, messages.get(name, ""))
        if file and "test result: " not in section:
            yield TestCase(file, "error", message=section)
    for error in _NOT_COMPILED.finditer(text):
        file = _source(run, f"tests/{error['test']}.rs", error["package"].replace("-", "_"), paths)
        message = text[: error.end()].rpartition("Compiling ")[2]
        yield TestCase(file, "error", message=message, load_error=True)


def _source(run: RunnerOutput, file: str, binary: str, paths: Collection[str]) -> str:
    """Cargo names a file from its own package, which may be any member of a workspace."""
    direct = run.in_workspace(file)
    members = sorted(path for path in paths if path.endswith(f"/{file}") and covers(run.folder, path))
    named = (path for path in members if posixpath.basename(path[: -len(file) - 1]).replace("-", "_") == binary)
    return next(named, direct if direct in paths or not members else members[0])
