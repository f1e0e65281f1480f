"""Gradle, through the JUnit XML of its test tasks."""

import posixpath
from collections.abc import Collection, Iterable, Sequence

from patchtrail_contracts.sandbox import SCRATCH, Outcome
from patchtrail_contracts.test_results import TestCase
from patchtrail_testing.ids import files_of
from patchtrail_testing.runners.hooks import Request, hook_files
from patchtrail_testing.runners.junit import junit_cases, keeping_reports, not_compiled
from patchtrail_testing.runners.runner import Launch, Runner

INIT_SCRIPT = f"{SCRATCH}/gradle/patchtrail.gradle"
# Java takes its home from the user database, not from $HOME.
GRADLE_HOME = 'export GRADLE_USER_HOME="${GRADLE_USER_HOME:-$HOME/.gradle}"'


class Gradle(Runner):
    name = "gradle"
    manifests = {"gradlew": "./gradlew test"} | {
        f"{name}.gradle{suffix}": "gradle test" for name in ("settings", "build") for suffix in ("", ".kts")
    }
    spellings = (("gradle",), ("gradlew",))
    suffixes = (".java",)
    example = "src/test/java/shop/CartTest.java::CartTest::sumsTheTotal"
    starts_quickly = False

    @property
    def selects(self) -> bool:
        return "--tests" not in self.command

    def describe_environment(self) -> str:
        return f"type {self.call.words[self.start - 1]} && java -version 2>&1"

    def labels(self, targets: Sequence[str]) -> list[str]:
        return []

    def launch(self, targets: Sequence[str], request: Request) -> Launch:
        """The init script selects the classes, since `--tests` holds for only one task and fails where none match."""
        classes = tuple(posixpath.splitext(posixpath.basename(file))[0] for file in files_of(targets))
        options = [each for each in ("--offline", "--continue", "--no-daemon") if each not in self.call.plain]
        command = " ".join([*self.call.words, *options, "--init-script", INIT_SCRIPT])
        script = self._script(GRADLE_HOME, keeping_reports(command)).script
        return Launch(script, hook_files(Request(stop=request.stop, classes=classes)))

    def read(self, outcome: Outcome, paths: Collection[str]) -> Iterable[TestCase]:
        # JUnit 5 ends the name of a method with its parameter list.
        cases = [case.replace(id=case.id.removesuffix("()")) for case in junit_cases(outcome, paths)]
        return [*cases, *not_compiled(outcome)]
