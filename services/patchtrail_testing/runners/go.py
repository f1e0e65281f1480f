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
from patchtrail_testing.runners.runner import REPORT, REPORTS, Launch, Runner, json_lines, truncate_report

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
    manifest = ("go.mod", "go test ./...")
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

    def launch(self, targets: Sequence[str]) -> Launch:
        words = [*self.call.words[: self.start], "-json", *self.call.words[self.start :]]
        if targets:
            whole = quoted(self.call.relative(target) for target in targets if not names_of(target))
            named = "".join(f"|{re.escape(names[0])}" for names in map(names_of, targets) if names)
            in_files = f"$(grep -hoE '{_FUNCTION}' /dev/null {' '.join(whole)} | cut -c6- | paste -sd'|' -)"
            pattern = f'"^({in_files}"{quoted([named + ")$"])[0]}'
            words = [*(word for word in words if word != _ALL_PACKAGES), "-run", pattern, *self.labels(targets)]
        return self._script(
            f"grep -roE --include='*_test.go' '{_FUNCTION}' . >{REPORTS}/functions",
            f"{' '.join(words)} >{REPORT} 2>{REPORTS}/errors; status=$?",
            truncate_report('"Action":"(run|pass|fail|skip)"'),
            # The log is for people: the text that the events carry, and then the compiler's.
            rf"""sed -n 's/.*"Output":"\(.*\)\\n"}}$/\1/p' {REPORT} | sed 's/\\t/    /g; s/\\"/"/g'""",
            f"cat {REPORTS}/errors; exit $status",
        )

    def read(self, outcome: Outcome, paths: Collection[str]) -> Iterator[TestCase]:
        defined: dict[str, list[str]] = defaultdict(list)
        for line in outcome.files.get(f"{REPORTS}/functions", b"").decode(errors="replace").splitlines():
            file, _, function = line.rpartition(":func ")
            defined[function].append(posixpath.normpath(file))

        def id_of(package: str, test: str) -> str:
            names = test.split("/")
            files = [file for file in defined[names[0]] if f"{package}/".endswith(f"{posixpath.dirname(file)}/")]
            file = max(files, key=lambda file: file.count("/"), default=None)
            return "::".join([self.call.in_workspace(file) if file else package, *names])

        outputs: dict[tuple[str, str], list[str]] = defaultdict(list)
        running: set[tuple[str, str]] = set()
        for event in json_lines(outcome.files.get(REPORT, b""), _Event):
            key = (event.package, event.test)
            if not event.output.startswith("=== "):
                outputs[key].append(event.output)
            if event.test and event.action == "run":
                running.add(key)
            elif event.test and (status := _STATUSES.get(event.action)):
                running.discard(key)
                message = "" if status == "passed" else "".join(outputs[key])
                yield TestCase(id_of(*key), status, 0 if "/" in event.test else event.elapsed, message)
        for key in sorted(running):
            yield TestCase(id_of(*key), "error", message="The test began and never finished.\n" + "".join(outputs[key]))

        # A package that does not compile has no test events. Newer versions put the errors in events of their own.
        errors = "".join(outputs["", ""]) + outcome.files.get(f"{REPORTS}/errors", b"").decode(errors="replace")
        for file in sorted({posixpath.normpath(each) for each in re.findall(r"(?m)^(\S+_test\.go):\d+:\d+: ", errors)}):
            yield TestCase(self.call.in_workspace(file), "error", message=errors)
