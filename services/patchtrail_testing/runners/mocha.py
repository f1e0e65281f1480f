"""Mocha, with a reporter that writes each test."""

from collections.abc import Collection, Iterable, Sequence

from patchtrail_contracts.sandbox import SCRATCH, Outcome
from patchtrail_contracts.test_results import TestCase
from patchtrail_testing.runners.javascript import JavaScriptRunner
from patchtrail_testing.runners.runner import REPORT, Launch, reported


class Mocha(JavaScriptRunner):
    name = "mocha"
    configuration = r"\.mocharc\.\w+"
    spellings = (("mocha",), ("_mocha",), ("mocha.js",), ("ts-mocha",))
    valued = (
        *("-R", "--reporter", "-r", "--require", "--import", "--loader", "--config", "--file", "--extension"),
        *(
            "-u",
            "--ui",
            "-t",
            "--timeout",
            "-s",
            "--slow",
            "--retries",
            "-j",
            "--jobs",
            "-O",
            "--reporter-option",
            "-p",
        ),
    )

    def launch(self, targets: Sequence[str]) -> Launch:
        # Of several reporters, Mocha takes the last.
        words = [*self.call.words, *self.labels(targets), f"--reporter={SCRATCH}/mocha.cjs"]
        return self._running(f"PATCHTRAIL_REPORT={REPORT}", *words, reporters=["mocha.cjs"])

    def read(self, outcome: Outcome, paths: Collection[str]) -> Iterable[TestCase]:
        return reported(outcome)
