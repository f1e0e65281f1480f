"""The hooks that make a test runner report, whatever starts it, and the reading of their reports.

They reach it through the environment: PYTHONPATH, NODE_OPTIONS, and shims on PATH. Their source is in `reporters/`.
"""

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files
from typing import NamedTuple, TypeVar

import msgspec

from patchtrail_contracts.sandbox import SCRATCH, WORKSPACE, Outcome
from patchtrail_contracts.test_results import TestCase, TestStatus
from patchtrail_contracts.text import without_escape_sequences

#: Every file that a script leaves here is brought back.
REPORTS = f"{SCRATCH}/reports"
#: A hook leaves this file if it turned a coverage threshold off.
WAIVED_THRESHOLD = f"{REPORTS}/waived-threshold"
_SHIMMED = "node python python3 pytest coverage make go cargo bun"

#: Lines of script that put the hooks in place. A program that is absent gets no shim, as scripts look for programs.
#: uv must not install, and a task runner must not replay tests from its cache.
INSTALL = f"""chmod +x {SCRATCH}/bin/*
for name in {_SHIMMED}; do command -v $name >/dev/null && ln -s shim {SCRATCH}/bin/$name; done
export PATH="{SCRATCH}/bin:$PATH" PYTHONPATH="{SCRATCH}/python${{PYTHONPATH:+:$PYTHONPATH}}"
export UV_NO_SYNC=1 TURBO_FORCE=1 NX_SKIP_NX_CACHE=true
export NODE_OPTIONS="--require {SCRATCH}/node/preload.cjs $NODE_OPTIONS\""""

T = TypeVar("T")


class Request(msgspec.Struct, frozen=True):
    """What the hooks are asked to do. Files are named from the workspace's root."""

    only: tuple[str, ...] | None = None
    without: tuple[str, ...] = ()
    #: Which slice of the collected tests to run, from 0, and of how many.
    part: tuple[int, int] | None = None
    #: If set, only a few tests run: those that use the earliest of these names.
    naming: tuple[str, ...] = ()
    #: If set, only the tests run whose ids end in one of these, after their file.
    among: tuple[str, ...] = ()
    #: If set, the state that tests leave in these modules, and in the process, is reported.
    watched: tuple[str, ...] = ()
    #: Whether coverage is measured and held to its threshold, as the command has it.
    coverage: bool = False
    #: Whether to stop at the first failure.
    stop: bool = False
    #: Whether another program starts the runner, and is to go on after failures that were reported.
    wrapped: bool = False
    #: For unittest: the target and the module of each dotted name, and the folder from which they are imported.
    labels: dict[str, tuple[str, str]] = {}
    top: str | None = None
    #: For Gradle: the test classes to run, if not all.
    classes: tuple[str, ...] = ()


class _Line(msgspec.Struct):
    id: str
    #: None when the test has only begun.
    status: TestStatus | None = None
    seconds: float = 0
    message: str = ""
    load_error: bool = False


def hook_files(request: Request) -> dict[str, bytes]:
    return {**_sources(), "request.json": msgspec.json.encode(request)}


@cache
def _sources() -> dict[str, bytes]:
    folders = [folder for folder in files("patchtrail_testing").joinpath("reporters").iterdir() if folder.is_dir()]
    found = {f"{folder.name}/{file.name}": file for folder in folders for file in folder.iterdir() if file.is_file()}
    return {name: found[name].read_bytes() for name in sorted(found) if "__pycache__" not in name}


def json_lines(content: bytes, kind: type[T]) -> Iterator[T]:
    """The lines that fit `kind`. A process that is killed may leave its last one unfinished."""
    for line in content.splitlines():
        try:
            yield msgspec.json.decode(line, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError):
            continue


class RunnerOutput(NamedTuple):
    """What a script in `reporters/bin` kept of one run of a runner."""

    #: Where it ran, from the workspace's root.
    folder: str
    #: By suffix.
    files: dict[str, bytes]

    def text(self, suffix: str) -> str:
        return without_escape_sequences(self.files.get(suffix, b"").decode(errors="replace"))

    def in_workspace(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, path))


def runner_outputs(outcome: Outcome, suffix: str) -> Iterator[RunnerOutput]:
    """The runs that left a file with this suffix, in the order in which they began."""
    for stem in sorted(path.removesuffix(suffix) for path in outcome.files if path.endswith(suffix)):
        found = {path.removeprefix(stem): each for path, each in outcome.files.items() if path.startswith(f"{stem}.")}
        folder = found.get(".folder", b"").decode(errors="replace").strip() or WORKSPACE
        yield RunnerOutput(posixpath.relpath(folder, WORKSPACE), found)


def numbered(runs: Iterable[Iterable[TestCase]]) -> Iterator[TestCase]:
    """A test that runs again, as in tox's next environment, gets an id of its own, so one result hides no other."""
    earlier: Counter[str] = Counter()
    for cases in map(list, runs):
        for case in cases:
            is_repeat = earlier[case.id] and "::" in case.id
            yield case.replace(id=f"{case.id}[run {earlier[case.id] + 1}]") if is_repeat else case
        earlier.update({case.id for case in cases})


def reported(outcome: Outcome) -> Iterator[TestCase]:
    """The results from the hooks in Python and Node."""
    return numbered(_of_one_process(run.files[".jsonl"]) for run in runner_outputs(outcome, ".jsonl"))


def left_state(outcome: Outcome) -> dict[str, tuple[str, ...]]:
    reports = (content for path, content in outcome.files.items() if path.endswith(".state"))
    lines = (line for report in reports for line in json_lines(report, dict[str, tuple[str, ...]]))
    return {name: tests for line in lines for name, tests in line.items()}


def _of_one_process(report: bytes) -> Iterator[TestCase]:
    """A line is written as a test begins and as it ends, so that a crash or a hang names its test."""
    begun: dict[str, float] = {}
    ended = set()
    for line in json_lines(report, _Line):
        if line.status:
            ended.add(line.id)
            yield TestCase(line.id, line.status, line.seconds + begun.pop(line.id, 0), line.message, line.load_error)
        else:
            begun[line.id] = line.seconds
    for test in sorted(begun.keys() - ended):
        yield TestCase(test, "error", message="The test began and never finished.")
