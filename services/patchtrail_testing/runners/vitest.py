"""Vitest, whose JSON report has the form of Jest's."""

from collections.abc import Sequence

from patchtrail_testing.runners.jest import Jest
from patchtrail_testing.runners.runner import REPORT, Launch


class Vitest(Jest):
    name = "vitest"
    configuration = r"vitest\.(?:config|setup|workspace)\.\w+"
    spellings = (("vitest", "run"), ("vitest",))

    def launch(self, targets: Sequence[str]) -> Launch:
        options = ["--reporter=default", "--reporter=json", f"--outputFile.json={REPORT}"]
        # Vitest refuses a switch that is given twice.
        options += [switch for switch in ("--run", "--passWithNoTests") if switch not in self.call.plain]
        return self._running(*self.call.words, *self.labels(targets), *options)
