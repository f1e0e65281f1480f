"""Node's own runner."""

from collections.abc import Sequence

from patchtrail_contracts.sandbox import SCRATCH
from patchtrail_testing.runners.javascript import JavaScriptRunner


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

    def words(self, targets: Sequence[str]) -> Sequence[str]:
        words = [*self.call.words, *self.labels(targets)]
        # A Node that is named with its folder is not found through the shim.
        if self.call.plain[self._program - 1].endswith("/node"):
            words.insert(self._program, f"{SCRATCH}/node/node_test.cjs")
        return words
