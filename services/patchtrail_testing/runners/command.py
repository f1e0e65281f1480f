"""Any other command, such as `make test`, `tox` or `npm run build && vitest run`. It runs as written, and whole.

The runners that it starts report each test, and then exit with 0. So the command goes on to its later steps, and its
exit status speaks of those alone: they count as one more test.
"""

import shlex
from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from patchtrail_contracts.sandbox import SCRATCH, Outcome
from patchtrail_contracts.test_results import TestCase
from patchtrail_testing.ids import file_of
from patchtrail_testing.results import RED
from patchtrail_testing.runners.bun import Bun
from patchtrail_testing.runners.cargo import Cargo
from patchtrail_testing.runners.complaints import complaints, passes
from patchtrail_testing.runners.go import GoTest
from patchtrail_testing.runners.gradle import GRADLE_HOME, INIT_SCRIPT, Gradle
from patchtrail_testing.runners.hooks import INSTALL, REPORTS, Request, hook_files, reported
from patchtrail_testing.runners.javascript import LOCAL_PROGRAMS
from patchtrail_testing.runners.junit import keeping_reports
from patchtrail_testing.runners.runner import Launch, Runner

_AGAIN = "A step of make failed, so the command runs again with `make -i`, to reach the steps after it."
REACHED_ITS_END = "The command reached its end."
_JAVA = f"""export MAVEN_OPTS="$MAVEN_OPTS -Dmaven.test.failure.ignore=true"; {GRADLE_HOME}
{{ mkdir -p "$GRADLE_USER_HOME/init.d" && cp {INIT_SCRIPT} "$GRADLE_USER_HOME/init.d"; }} 2>/dev/null"""


class AnyCommand(Runner):
    name = "command"
    stops_early = False
    knows_files = False

    @property
    def selects(self) -> bool:
        return False

    def describe_environment(self) -> str:
        """Nothing is known of what it depends on, so its results are not kept."""
        return ":"

    def labels(self, targets: Sequence[str]) -> list[str]:
        return []

    def launch(self, targets: Sequence[str], request: Request) -> Launch:
        """It never stops early: a runner that did would fail the command, and look like a step of its own."""
        command = f"sh -c {shlex.quote(self.command)}"
        run = f"""{command}; first=$?
if [ $first != 0 ] && [ -e {SCRATCH}/used-make ]; then
    echo {shlex.quote(_AGAIN)}; rm -f {REPORTS}/*; MAKEFLAGS="-i $MAKEFLAGS" {command} && echo {REACHED_ITS_END}
fi
(exit $first)"""
        script = "\n".join([f"mkdir -p {REPORTS}", LOCAL_PROGRAMS, _JAVA, INSTALL, keeping_reports(run)])
        return Launch(script, hook_files(replace(request, wrapped=True, stop=False)))

    def read(self, outcome: Outcome, paths: Collection[str]) -> Iterable[TestCase]:
        tests = self._tests(outcome, paths)
        output = outcome.output.rpartition(_AGAIN)[2]
        said = [] if tests else list(passes(self.id, output))
        if outcome.exit_status:
            whole = TestCase(self.id, "failed", 0 if tests else outcome.seconds, output)
            return [*tests, *said, whole, *complaints(self.id, output, outcome.exit_status, tests)]
        # Where no test passed, that the command reached its end must not count as one that did.
        if tests and all(case.status != "passed" for case in tests):
            return tests
        return [*tests, *said, TestCase(self.id, "passed", 0 if tests else outcome.seconds)]

    def exit_status(self, outcome: Outcome, cases: Sequence[TestCase]) -> int:
        return outcome.exit_status or int(any(case.status in RED for case in cases))

    def _tests(self, outcome: Outcome, paths: Collection[str]) -> list[TestCase]:
        """JUnit XML serves for the files of which no hook has told."""
        kept = (case for kind in (GoTest, Cargo, Bun) for case in kind("").read(outcome, paths))
        tests = [*reported(outcome), *kept]
        files = {file_of(case.id) for case in tests}
        return tests + [case for case in Gradle("").read(outcome, paths) if file_of(case.id) not in files]
