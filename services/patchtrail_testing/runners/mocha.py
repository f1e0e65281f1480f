"""Mocha."""

import re
from collections.abc import Callable, Sequence

from patchtrail_testing.runners.javascript import JavaScriptRunner

_SETTINGS = ("package.json", *(f".mocharc.{suffix}" for suffix in ("js", "cjs", "json", "jsonc", "yml", "yaml")))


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

    def is_shardable(self, read: Callable[[str], str]) -> bool:
        settings = "".join(read(self.call.in_workspace(name)) for name in _SETTINGS)
        return {"-p", "--parallel"}.isdisjoint(self.call.plain) and not re.search(r"parallel\W+true", settings)

    def words(self, targets: Sequence[str]) -> Sequence[str]:
        # Mocha looks only in `test/` unless it is told more, and it loads a file that is named twice only once.
        return [*self.call.words, *self.labels(targets)]
