"""The base class of test runners: how one is recognised, how it is given tests, and how its results are read."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import ClassVar, NamedTuple

from patchtrail_contracts.sandbox import SCRATCH, Outcome
from patchtrail_contracts.test_results import TestCase
from patchtrail_testing.command_line import Invocation
from patchtrail_testing.ids import covers
from patchtrail_testing.runners.hooks import INSTALL, REPORTS, Request, hook_files, reported

Spellings = tuple[tuple[str, ...], ...]


class Launch(NamedTuple):
    script: str
    files: dict[str, bytes]


class Runner(ABC):
    """One test command, as a runner understands it."""

    name: ClassVar[str]
    #: The ways that the runner is called, each as consecutive words.
    spellings: ClassVar[Spellings] = ()
    #: Its options whose value may be the next word. Any other bare word names a test.
    valued: ClassVar[Collection[str]] = ()
    suffixes: ClassVar[tuple[str, ...]] = ("",)
    #: The files that show a folder to be this runner's, each with the command that then runs its tests.
    manifests: ClassVar[dict[str, str]] = {}
    #: Matches the names of the files that do nothing but configure it. They are judged as the base has them.
    configuration: ClassVar[str] = ""
    example: ClassVar[str] = ""
    #: The exit statuses with which it says that there was no test.
    found_nothing: ClassVar[tuple[int, ...]] = (0,)
    knows_files: ClassVar[bool] = True
    #: Whether source files hold tests of their own.
    has_inline_tests: ClassVar[bool] = False
    #: Whether trying a few tests is cheap, which it is not after a compiler.
    starts_quickly: ClassVar[bool] = True
    #: Whether its hook keeps its own collection to the files of a request.
    filters: ClassVar[bool] = False
    #: Whether its hook can also run a slice of a file.
    slices: ClassVar[bool] = False
    #: Whether it can stop at its first failure.
    stops_early: ClassVar[bool] = True

    def __init__(self, command: str) -> None:
        self.command = command
        self.call = Invocation.parse(command) or Invocation(".", (), ())
        places = (self.call.after(*spelling) for spelling in self.spellings)
        #: Where the runner's own arguments begin; 0 if the command does not call it.
        self.start = next((place for place in places if place), 0)

    @property
    def id(self) -> str:
        """The id of the whole command, where it counts as one test."""
        return self.command if self.call.folder == "." else f"{self.call.folder}::{self.command}"

    @property
    def selects(self) -> bool:
        """Whether the command names no tests, and so can be given some."""
        return not self.call.operands(self.start, self.valued)

    def likely_files(self, files: Collection[str]) -> set[str]:
        """Those that the command seems to name, by path, folder or dotted name; all, if any of its names is unclear."""
        parts = {file: file.rpartition(".")[0].split("/") for file in files}
        named = []
        for operand in self.call.operands(self.start, self.valued):
            words = set(re.findall(r"[^./:]+", operand))
            named.append({file for file in files if parts[file][-1] in words or words.issubset(parts[file])})
        return set[str]().union(*named) if named and all(named) else set(files)

    def is_shardable(self, read: Callable[[str], str]) -> bool:
        """Whether it can be split by file and is not parallel by itself. `read` gives a workspace file's text."""
        return False

    def must_be_named(self, paths: Collection[str]) -> list[str]:
        """The project's test files, if the command would find none of them by itself."""
        return []

    def accepts(self, path: str) -> bool:
        return path.endswith(self.suffixes) and covers(self.call.folder, path)

    def probe(self) -> str:
        """A script that fails if the runner is absent, and prints what changes when its environment does."""
        return self._script(self.describe_environment()).script

    @abstractmethod
    def describe_environment(self) -> str: ...

    @abstractmethod
    def labels(self, targets: Sequence[str]) -> list[str]:
        """The shell words that select `targets`."""

    def launch(self, targets: Sequence[str], request: Request) -> Launch:
        """With no targets, the command runs the tests that it would by itself."""
        return self._hooked(request, " ".join([*self.call.words, *self.labels(targets)]))

    def read(self, outcome: Outcome, paths: Collection[str]) -> Iterable[TestCase]:
        return reported(outcome)

    def exit_status(self, outcome: Outcome, cases: Sequence[TestCase]) -> int:
        return outcome.exit_status

    def _script(self, *lines: str) -> Launch:
        return Launch("\n".join([f"mkdir -p {REPORTS}", *self.call.prelude(), *lines]), {})

    def _through(self, script: str, request: Request, arguments: Sequence[str], before: Sequence[str] = ()) -> Launch:
        """Runs `PROGRAM test ARGUMENTS` through a script in `reporters/bin`, which keeps its output."""
        words, program = self.call.words, self.start - 2
        command = [*words[:program], f"{SCRATCH}/bin/{script}", *words[program : self.start], *arguments]
        return self._hooked(request, " ".join(command), before)

    def _hooked(self, request: Request, command: str, before: Sequence[str] = ()) -> Launch:
        return Launch(self._script(*before, INSTALL, command).script, hook_files(request))
