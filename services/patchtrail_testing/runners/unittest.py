"""Python's own runner. The reporter is loaded at start-up, so it also serves runners built on unittest."""

import argparse
import posixpath
from collections.abc import Callable, Collection, Sequence
from fnmatch import fnmatch
from functools import cached_property
from itertools import takewhile

from msgspec.structs import replace

from patchtrail_code.languages.file_roles import is_left_out, is_runnable_test
from patchtrail_contracts.sandbox import WORKSPACE
from patchtrail_testing import ids
from patchtrail_testing.command_line import quoted
from patchtrail_testing.runners.hooks import Request
from patchtrail_testing.runners.python import PythonRunner
from patchtrail_testing.runners.runner import Launch


class UnittestBased(PythonRunner):
    @property
    def top(self) -> str:
        """The folder from which test modules are named."""
        return self.call.folder

    def accepts(self, path: str) -> bool:
        return super().accepts(path) and ids.covers(self.top, path)

    def labels(self, targets: Sequence[str]) -> list[str]:
        return quoted(self._dotted(target) for target in targets)

    def words(self, targets: Sequence[str]) -> Sequence[str]:
        return [*self.call.words, *self.labels(targets)]

    def is_shardable(self, read: Callable[[str], str]) -> bool:
        return True

    def launch(self, targets: Sequence[str], request: Request) -> Launch:
        labels = {self._dotted(each): (each, self._dotted(ids.file_of(each))) for each in targets}
        top = f"{WORKSPACE}/{self.top}" if targets and self.top != self.call.folder else None
        return self._hooked(replace(request, labels=labels, top=top), " ".join(self.words(targets)))

    def _dotted(self, target: str) -> str:
        module = posixpath.relpath(f"/{ids.file_of(target)}", f"/{self.top}").removesuffix(".py")
        return ".".join([*module.lstrip("-").split("/"), *ids.names_of(target)])


class Unittest(UnittestBased):
    name = "unittest"
    spellings = (("-m", "unittest"),)
    valued = ("-k", "--durations")

    @cached_property
    def _discovery(self) -> tuple[argparse.Namespace, list[str]] | None:
        """The folders that `discover` is given, and its other options."""
        arguments = self.call.plain[self.start :]
        if arguments[:1] != ["discover"]:
            return None
        parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
        for options in (("-s", "--start-directory"), ("-t", "--top-level-directory"), ("-p", "--pattern"), ("-k",)):
            parser.add_argument(*options, nargs="?")
        parser.add_argument("folder", nargs="?", default=".")
        return parser.parse_known_args(arguments[1:])

    @property
    def selects(self) -> bool:
        if not self._discovery:
            return super().selects
        found, rest = self._discovery
        return not (found.pattern or found.k) and all(word.startswith("-") for word in rest)

    @property
    def top(self) -> str:
        given = self._discovery[0].top_level_directory if self._discovery else None
        return self.call.in_workspace(given) if given else self._start_folder

    @property
    def _start_folder(self) -> str:
        found = self._discovery[0] if self._discovery else None
        return self.call.in_workspace((found.start_directory or found.folder) if found else ".")

    def accepts(self, path: str) -> bool:
        return super().accepts(path) and ids.covers(self._start_folder, path)

    def must_be_named(self, paths: Collection[str]) -> list[str]:
        """Discovery enters only packages, and many a `tests` folder is none."""

        def is_found(test: str) -> bool:
            folders = takewhile(lambda folder: folder != self._start_folder, ids.parents(test))
            return fnmatch(posixpath.basename(test), "test*.py") and all(f"{it}/__init__.py" in paths for it in folders)

        tests = [path for path in paths if is_runnable_test(path) and self.accepts(path) and not is_left_out(path)]
        return [] if any(map(is_found, tests)) else sorted(tests)

    def words(self, targets: Sequence[str]) -> Sequence[str]:
        if targets and self._discovery:
            return [*self.call.words[: self.start], *quoted(self._discovery[1]), *self.labels(targets)]
        return super().words(targets)
