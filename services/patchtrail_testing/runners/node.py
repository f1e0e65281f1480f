"""Node's own runner, with a reporter that writes each test."""

from collections.abc import Collection, Iterable, Sequence

from patchtrail_contracts.sandbox import SCRATCH, Outcome
from patchtrail_contracts.test_results import TestCase
from patchtrail_testing.runners.javascript import JavaScriptRunner
from patchtrail_testing.runners.runner import REPORT, Launch, reported


class NodeTest(JavaScriptRunner):
    name = "node"
    spellings = (("--test",),)
    valued = ("-r", "--require", "--import", "--loader", "--test-reporter", "--test-reporter-destination")

    def __init__(self, command: str) -> None:
        super().__init__(command)
        # Node's own options may come between the two words, but after a script's name `--test` is the script's.
        self._program = self.call.after("node") or self.call.after("tsx") or 0
        operands = [self.call.operands(place, self.valued) for place in (self._program, self.start)]
        if not self._program or operands[0] != operands[1]:
            self.start = 0

    def launch(self, targets: Sequence[str]) -> Launch:
        words = self.call.words
        options = [f"--test-reporter={SCRATCH}/node.mjs --test-reporter-destination={REPORT}"]
        # With two reporters, each must have a destination.
        if "--test-reporter" not in self.command:
            options.append("--test-reporter=spec")
        if "--test-reporter-destination" not in self.command:
            options.append("--test-reporter-destination=stdout")
        place = self._program
        return self._running(*words[:place], *options, *words[place:], *self.labels(targets), reporters=["node.mjs"])

    def read(self, outcome: Outcome, paths: Collection[str]) -> Iterable[TestCase]:
        return reported(outcome)
