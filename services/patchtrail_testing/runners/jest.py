"""Jest, through its JSON report."""

import json
from collections.abc import Collection, Iterator, Sequence
from typing import ClassVar

from patchtrail_contracts.sandbox import Outcome
from patchtrail_contracts.test_results import TestCase, TestStatus
from patchtrail_testing.ids import in_workspace
from patchtrail_testing.runners.javascript import JavaScriptRunner
from patchtrail_testing.runners.runner import REPORT, Launch, Spellings

_STATUSES: dict[str, TestStatus] = {"passed": "passed", "failed": "failed"}


class Jest(JavaScriptRunner):
    name = "jest"
    configuration = r"jest\.(?:config|setup|workspace)\.\w+"
    spellings: ClassVar[Spellings] = (("jest",), ("jest.js",))
    valued = ("-c", "--config", "-w", "--maxWorkers", "--env", "--rootDir", "-t", "--root", "--reporter", "--pool")

    def launch(self, targets: Sequence[str]) -> Launch:
        # With --ci no snapshot is written, so a missing one fails.
        options = f"--json --outputFile={REPORT} --ci --bail=0 --coverage=false --passWithNoTests"
        return self._running(*self.call.words, options, *["--runTestsByPath"] * bool(targets), *self.labels(targets))

    def read(self, outcome: Outcome, paths: Collection[str]) -> Iterator[TestCase]:
        try:
            files = json.loads(outcome.files[REPORT])["testResults"]
        except (KeyError, ValueError):
            return
        for file in files:
            path, tests = in_workspace(file["name"]), file["assertionResults"]
            if file["status"] == "failed" and all(test["status"] != "failed" for test in tests):
                yield TestCase(path, "error", message=file["message"])
            for test in tests:
                yield TestCase(
                    "::".join(filter(None, [path, *test["ancestorTitles"], test["title"]])),
                    _STATUSES.get(test["status"], "skipped"),
                    (test.get("duration") or 0) / 1000,
                    "\n".join(test.get("failureMessages") or ()),
                )
