"""What the JavaScript runners have in common. Each runs whole files."""

from collections.abc import Sequence

from patchtrail_contracts.sandbox import WORKSPACE
from patchtrail_testing.command_line import quoted
from patchtrail_testing.ids import files_of
from patchtrail_testing.runners.runner import Launch, Runner

_LOCAL_PROGRAMS = f'export PATH="$PWD/node_modules/.bin:{WORKSPACE}/node_modules/.bin:$PATH" NO_COLOR=1 CI=1'


class JavaScriptRunner(Runner):
    suffixes = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
    example = "test/cart.test.js::suite title::test title"

    def describe_environment(self) -> str:
        packages = "ls -lL node_modules/ 2>&1 | cksum"
        return f"{_LOCAL_PROGRAMS}\n{packages}\nnode --version && type {self.call.words[0]}"

    def labels(self, targets: Sequence[str]) -> list[str]:
        return quoted(map(self.call.relative, files_of(targets)))

    def _running(self, *words: str, reporters: Sequence[str] = ()) -> Launch:
        return self._script(_LOCAL_PROGRAMS, " ".join(words), reporters=reporters)
