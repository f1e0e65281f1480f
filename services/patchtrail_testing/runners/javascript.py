"""What the JavaScript runners have in common. Each runs whole files."""

from collections.abc import Sequence

from msgspec.structs import replace

from patchtrail_contracts.sandbox import WORKSPACE
from patchtrail_testing.command_line import quoted
from patchtrail_testing.ids import files_of
from patchtrail_testing.runners.hooks import Request
from patchtrail_testing.runners.runner import Launch, Runner

LOCAL_PROGRAMS = f'export PATH="$PWD/node_modules/.bin:{WORKSPACE}/node_modules/.bin:$PATH"'


class JavaScriptRunner(Runner):
    suffixes = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
    example = "test/cart.test.js::suite title::test title"
    filters = True

    def describe_environment(self) -> str:
        packages = "ls -lL node_modules/ 2>&1 | cksum"
        return f"{LOCAL_PROGRAMS}\n{packages}\nnode --version && type {self.call.words[0]}"

    def labels(self, targets: Sequence[str]) -> list[str]:
        return quoted(map(self.call.relative, files_of(targets)))

    def launch(self, targets: Sequence[str], request: Request) -> Launch:
        # The files are not named to the runner, which would add them to those that its settings name.
        if targets:
            request = replace(request, only=tuple(files_of(targets)))
        return self._hooked(request, " ".join(self.words(targets)), [LOCAL_PROGRAMS])

    def words(self, targets: Sequence[str]) -> Sequence[str]:
        return self.call.words
