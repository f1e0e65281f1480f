"""Maven, through Surefire's JUnit XML."""

import posixpath
from collections.abc import Collection, Iterable, Sequence

from patchtrail_contracts.sandbox import Outcome
from patchtrail_contracts.test_results import TestCase
from patchtrail_testing.command_line import quoted
from patchtrail_testing.ids import files_of
from patchtrail_testing.runners.hooks import Request
from patchtrail_testing.runners.junit import junit_cases, keeping_reports, not_compiled
from patchtrail_testing.runners.runner import Launch, Runner

# Java takes its home from the user database, not from $HOME.
_OPTIONS = '--batch-mode --offline --fail-at-end -Dstyle.color=never -Duser.home="$HOME"'


class Maven(Runner):
    name = "maven"
    stops_early = False
    manifests = {"pom.xml": "mvn test"}
    configuration = r"junit-platform\.properties|\.mvn/maven\.config"
    spellings = (("mvn",), ("mvnw",))
    suffixes = (".java",)
    example = "src/test/java/shop/CartTest.java::CartTest::sumsTheTotal"
    starts_quickly = False

    @property
    def selects(self) -> bool:
        return "-Dtest=" not in self.command

    def describe_environment(self) -> str:
        return f"type {self.call.words[self.start - 1]} && java -version 2>&1"

    def labels(self, targets: Sequence[str]) -> list[str]:
        classes = [posixpath.splitext(file.rpartition("/java/")[2])[0] for file in files_of(targets)]
        # In a build of several modules, most have none of the classes.
        lenient = ["-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false"]
        return quoted([f"-Dtest={','.join(classes)}", *lenient]) if targets else []

    def launch(self, targets: Sequence[str], request: Request) -> Launch:
        return self._script(keeping_reports(" ".join([*self.call.words, _OPTIONS, *self.labels(targets)])))

    def read(self, outcome: Outcome, paths: Collection[str]) -> Iterable[TestCase]:
        return [*junit_cases(outcome, paths), *not_compiled(outcome)]
