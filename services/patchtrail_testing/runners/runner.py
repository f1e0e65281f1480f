"""The base class of test runners: how one is recognised, how it is given tests, and how its results are read."""

import posixpath
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from typing import ClassVar, NamedTuple, TypeVar

import msgspec

from patchtrail_contracts.sandbox import SCRATCH, Outcome
from patchtrail_contracts.test_results import TestCase, TestStatus
from patchtrail_testing.command_line import Invocation
from patchtrail_testing.ids import covers

#: Every file that a script leaves here is brought back.
REPORTS = f"{SCRATCH}/reports"
REPORT = f"{REPORTS}/report"
_MOST_REPORTED = 8 * 2**20

T = TypeVar("T")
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
    #: A file that shows a folder to be this runner's, and the command that then runs its tests.
    manifest: ClassVar[tuple[str, str] | None] = None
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

    @abstractmethod
    def launch(self, targets: Sequence[str]) -> Launch:
        """With no targets, the command runs the tests that it would by itself."""

    @abstractmethod
    def read(self, outcome: Outcome, paths: Collection[str]) -> Iterable[TestCase]: ...

    def _script(self, *lines: str, reporters: Sequence[str] = ()) -> Launch:
        script = "\n".join([f"mkdir -p {REPORTS}", *self.call.prelude(), *lines])
        return Launch(script, {path: _reporter(posixpath.basename(path)) for path in reporters})


def truncate_report(results: str) -> str:
    """A line of script that shortens a REPORT that is too large to bring back. Lines that match `results` all stay."""
    program = f"/{results}/ || (kept += length + 1) < {_MOST_REPORTED}"
    thin = f"cut -b -20000 {REPORT} | LC_ALL=C awk '{program}' >{SCRATCH}/thin && mv {SCRATCH}/thin {REPORT}"
    return f'[ "$(wc -c <{REPORT})" -lt {_MOST_REPORTED} ] || {{ {thin}; }}'


@cache
def _reporter(name: str) -> bytes:
    return files("patchtrail_testing").joinpath("reporters", name).read_bytes()


class _Line(msgspec.Struct):
    id: str
    #: None when the test has only begun.
    status: TestStatus | None = None
    seconds: float = 0
    message: str = ""


def json_lines(content: bytes, kind: type[T]) -> Iterator[T]:
    """The lines that fit `kind`. A process that is killed may leave its last one unfinished."""
    for line in content.splitlines():
        try:
            yield msgspec.json.decode(line, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError):
            continue


def reported(outcome: Outcome) -> Iterator[TestCase]:
    """What one of our reporters wrote, a line at a time, so that a crash or a hang names its test."""
    begun: dict[str, float] = {}
    ended = set()
    for line in json_lines(outcome.files.get(REPORT, b""), _Line):
        if line.status:
            ended.add(line.id)
            yield TestCase(line.id, line.status, line.seconds + begun.pop(line.id, 0), line.message)
        else:
            begun[line.id] = line.seconds
    for test in sorted(begun.keys() - ended):
        yield TestCase(test, "error", message="The test began and never finished.")
