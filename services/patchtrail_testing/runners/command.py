"""Any other command. It runs as written, and is one test unless it writes JUnit XML."""

import shlex
from collections.abc import Collection, Iterable, Sequence

from patchtrail_contracts.sandbox import Outcome
from patchtrail_contracts.test_results import TestCase
from patchtrail_testing.runners.junit import junit_cases, keeping_reports
from patchtrail_testing.runners.runner import REPORTS, Launch, Runner


class AnyCommand(Runner):
    name = "command"
    knows_files = False

    @property
    def selects(self) -> bool:
        return False

    def describe_environment(self) -> str:
        """Nothing is known of what it depends on, so its results are not kept."""
        return ":"

    def labels(self, targets: Sequence[str]) -> list[str]:
        return []

    def launch(self, targets: Sequence[str]) -> Launch:
        return Launch(f"mkdir -p {REPORTS}\n" + keeping_reports(f"sh -c {shlex.quote(self.command)}"), {})

    def read(self, outcome: Outcome, paths: Collection[str]) -> Iterable[TestCase]:
        if cases := list(junit_cases(outcome, paths)):
            return cases
        if outcome.exit_status:
            return [TestCase(self.id, "failed", outcome.seconds, outcome.output)]
        return [TestCase(self.id, "passed", outcome.seconds)]
