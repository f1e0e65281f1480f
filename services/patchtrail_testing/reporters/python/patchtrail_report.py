"""What a run asks of a Python runner, and the report that it writes. The project's Python may be as old as 3.6."""

import contextlib
import json
import os
import time
from collections import Counter
from json import dumps
from os import write
from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
SCRATCH = os.path.dirname(HERE)
WORKSPACE = "/workspace"
FEW = 10

with open(os.path.join(SCRATCH, "request.json")) as request_file:
    REQUEST = json.load(request_file)
ONLY = None if REQUEST["only"] is None else set(REQUEST["only"])
WITHOUT = set(REQUEST["without"])
AMONG = set(REQUEST["among"])
IS_FILTERED = ONLY is not None or bool(WITHOUT)
#: Not empty while this process reports. The variable alone will not do, as tests clear the environment.
reporting: "list[bool]" = []


def relative(path: Any) -> str:
    return os.path.relpath(str(path), WORKSPACE)


def is_wanted(file: str) -> bool:
    return file not in WITHOUT and (ONLY is None or file in ONLY)


def in_slice(tests: "list[tuple[str, str]]") -> "set[tuple[str, str]]":
    """Those of the tests, each given as its class and function, that fall to this run's slice of their file.

    Slices are unbroken runs of about as many tests. A function is never cut, nor a class that fits in one slice.
    """
    number, count = REQUEST["part"]
    classes = Counter(owner for owner, _ in tests)
    units = [(owner, "" if owner and classes[owner] * count <= len(tests) else name) for owner, name in tests]
    chosen, before = set(), 0
    for unit, size in Counter(units).items():
        if before * count // len(tests) == number:
            chosen.add(unit)
        before += size
    return {test for place, test in enumerate(tests) if units[place] in chosen}


def naming_the_change(tests: "list[tuple[str, Any]]") -> "list[int]":
    """The places of the few tests, each given as its id and its function, that come closest to the change."""

    def names_in(code: Any) -> "set[str]":
        inner = [names_in(each) for each in code.co_consts if isinstance(each, type(code))]
        return set(code.co_names).union(*inner)

    def rank(place: int) -> int:
        test, function = tests[place]
        code = getattr(getattr(function, "__wrapped__", function), "__code__", None)
        # A doctest is named after what it documents.
        names = names_in(code) if code else {test.rpartition(".")[2]}
        return next((rank for rank, name in enumerate(wanted) if name in names), len(wanted))

    wanted = REQUEST["naming"]
    ranked = sorted((rank(place), place) for place in range(len(tests)))[: max(FEW, len(tests) // 25)]
    return sorted(place for its_rank, place in ranked if its_rank < len(wanted))


def report_path(suffix: str) -> str:
    return os.path.join(SCRATCH, "reports", f"{int(time.time() * 1000)}-{os.getpid()}{suffix}")


def is_outermost() -> bool:
    """Only the outermost runner reports, as a project's tests may run tests themselves."""
    return not reporting and "PATCHTRAIL_REPORTING" not in os.environ


@contextlib.contextmanager
def taking_over() -> Any:
    """The processes that tests start go without the hooks. Afterwards a script may go on to another suite."""
    ours = {"PYTHONPATH": HERE, "PATH": os.path.join(SCRATCH, "bin")}
    before = {name: os.environ.pop(name) for name in ours if name in os.environ}
    for name, value in before.items():
        others = [path for path in value.split(os.pathsep) if path != ours[name]]
        if others:
            os.environ[name] = os.pathsep.join(others)
    os.environ["PATCHTRAIL_REPORTING"] = "1"
    reporting.append(True)
    try:
        yield
    finally:
        reporting.pop()
        os.environ.pop("PATCHTRAIL_REPORTING", None)
        os.environ.update(before)


class Report:
    """One JSON line for each result. It uses only names that were bound early, because tests replace others."""

    def __init__(self) -> None:
        self.file = os.open(report_path(".jsonl"), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.is_red = False

    def add(self, test: str, status: Any = None, message: str = "", **fields: Any) -> None:
        message = message.encode(errors="replace").decode()
        if len(message) > 20000:
            message = message[:5000] + "\n[...]\n" + message[-15000:]
        self.is_red = self.is_red or status in ("failed", "error")
        line = dict(fields, id=test.encode(errors="replace").decode(), status=status, message=message)
        write(self.file, dumps(line).encode() + b"\n")

    @property
    def lets_wrapper_go_on(self) -> bool:
        """The failures are on record, so the wrapper's exit status is left to speak of its other steps."""
        return self.is_red and REQUEST["wrapped"]
