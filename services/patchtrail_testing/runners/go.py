"""`go test`, through its JSON events. Go names tests by package, so the script also notes where each is defined."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

import msgspec

from patchtrail_contracts.sandbox import Outcome
from patchtrail_contracts.test_results import TestCase, TestStatus
from patchtrail_testing.command_line import quoted
from patchtrail_testing.ids import files_of, names_of
from patchtrail_testing.runners.hooks import Request, RunnerOutput, json_lines, numbered, runner_outputs
from patchtrail_testing.runners.runner import Launch, Runner

_STATUSES: dict[str, TestStatus] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_FUNCTION = "^func (Test|Example|Fuzz)[[:alnum:]_]*"
_ALL_PACKAGES = "./..."


class _Event(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    elapsed: float = 0
    output: str = ""


class GoTest(Runner):
    name = "go"
    stops_early = False
    manifests = {"go.mod": "go test ./..."}
    spellings = (("go", "test"),)
    valued = ("-tags", "-timeout", "-count", "-p", "-parallel", "-mod", "-coverprofile", "-covermode", "-ldflags")
    suffixes = ("_test.go",)
    example = "cart/cart_test.go::TestTotal"
    starts_quickly = False

    @property
    def selects(self) -> bool:
        return "-run" not in self.command and self.call.operands(self.start, self.valued) in ([], [_ALL_PACKAGES])

    def describe_environment(self) -> str:
        return f"{self.call.words[self.start - 2]} version"

    def labels(self, targets: Sequence[str]) -> list[str]:
        return quoted(sorted({f"./{posixpath.dirname(self.call.relative(file))}" for file in files_of(targets)}))

    def launch(self, targets: Sequence[str], request: Request) -> Launch:
        words = self.call.words[self.start :]
        if not targets:
            return self._through("go-test", request, words)
        whole = quoted(self.call.relative(target) for target in targets if not names_of(target))
        named = "".join(f"|{re.escape(names[0])}" for names in map(names_of, targets) if names)
        in_files = f"$(grep -hoE '{_FUNCTION}' /dev/null {' '.join(whole)} | cut -c6- | paste -sd'|' -)"
        pattern = f'"^({in_files}"{quoted([named + ")$"])[0]}'
        options = [word for word in words if word != _ALL_PACKAGES]
        return self._through("go-test", request, [*options, "-run", pattern, *self.labels(targets)])

    def read(self, outcome: Outcome, paths: Collection[str]) -> Iterator[TestCase]:
        return numbered(map(_cases, runner_outputs(outcome, ".go")))


def _cases(run: RunnerOutput) -> Iterator[TestCase]:
    defined: dict[str, list[str]] = defaultdict(list)
    for line in run.text(".functions").splitlines():
        file, _, function = line.rpartition(":func ")
        defined[function].append(posixpath.normpath(file))

    def id_of(package: str, test: str) -> str:
        names = test.split("/")
        files = _in_package(package, defined[names[0]])
        return "::".join([run.in_workspace(files[0]) if files else package, *names])

    outputs: dict[tuple[str, str], list[str]] = defaultdict(list)
    running: set[tuple[str, str]] = set()
    failed: set[tuple[str, str]] = set()
    for event in json_lines(run.files[".go"], _Event):
        key = (event.package, event.test)
        if not event.output.startswith("=== "):
            outputs[key].append(event.output)
        if event.action == "fail":
            failed.add(key)
        if event.test and event.action == "run":
            running.add(key)
        elif event.test and (status := _STATUSES.get(event.action)):
            running.discard(key)
            message = "" if status == "passed" else "".join(outputs[key])
            yield TestCase(id_of(*key), status, 0 if "/" in event.test else event.elapsed, message)
    for key in sorted(running):
        yield TestCase(id_of(*key), "error", message="The test began and never finished.\n" + "".join(outputs[key]))

    # A package that does not compile has no test events. Newer versions put the errors in events of their own.
    errors = "".join(outputs["", ""]) + run.text(".errors")
    blamed = {posixpath.normpath(each) for each in re.findall(r"(?m)^(\S+_test\.go):\d+:\d+: ", errors)}
    unexplained = {package for package, _ in failed} - {package for package, test in failed | running if test}
    for package in sorted(unexplained):
        said = "".join(outputs[package, ""])
        files = _in_package(package, {file for each in defined.values() for file in each})
        if re.search(r"\[(?:build|setup) failed\]", said) and files:
            blamed.update(files if blamed.isdisjoint(files) else ())
        else:
            yield TestCase(package, "error", message=said + errors)
    for file in sorted(blamed):
        yield TestCase(run.in_workspace(file), "error", message=errors, load_error=True)


def _in_package(package: str, files: Collection[str]) -> list[str]:
    """The files of the folder that best matches the end of the package's name."""
    folders = {posixpath.dirname(file) for file in files}
    best = max((folder for folder in folders if f"/{package}/".endswith(f"{folder}/")), key=len, default=None)
    return sorted(file for file in files if posixpath.dirname(file) == best)
