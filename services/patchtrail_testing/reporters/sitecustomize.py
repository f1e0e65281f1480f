"""Makes unittest write one JSON line per result. It runs in the project's Python, which may be as old as 3.6.

Only the outermost run reports: a project's tests may themselves load and run tests, here or in a child process.
"""

import contextlib
import importlib
import json
import os
import re
import sys
import traceback
import unittest
from json import dumps
from os import write
from time import perf_counter
from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
WORKSPACE = "/workspace/"
STATUSES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "error",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addUnexpectedSuccess": "failed",
}

with open(os.path.join(HERE, "selection.json")) as selection_file:
    SELECTION = json.load(selection_file)
load_by_name = unittest.TestLoader.loadTestsFromName
make_result = unittest.TextTestRunner._makeResult


class Unloadable(unittest.TestCase):
    """Stands in for a target that cannot be loaded, so that the others still run."""

    def __init__(self, method: str = "runTest", target: str = "", problem: str = "", skip: bool = False) -> None:
        super().__init__(method)
        self.target, self.problem, self.skip = target, problem, skip

    def __hash__(self) -> int:
        return hash(self.target)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Unloadable) and other.target == self.target

    def runTest(self) -> None:
        if self.skip:
            self.skipTest(self.problem)
        raise ImportError(self.problem)


def load_target(loader: Any, name: str, module: Any = None) -> Any:
    if module is not None or name not in SELECTION["labels"]:
        return load_by_name(loader, name, module)
    target, module_name = SELECTION["labels"][name]
    path = target.partition("::")[0]
    if SELECTION["top"] and os.path.normpath(SELECTION["top"]) not in sys.path:
        sys.path.insert(0, os.path.normpath(SELECTION["top"]))
    try:
        found = importlib.import_module(module_name)
    except unittest.SkipTest as reason:
        return loader.suiteClass([Unloadable(target=path, problem=str(reason), skip=True)])
    except (Exception, SystemExit):
        return loader.suiteClass([Unloadable(target=path, problem=traceback.format_exc())])
    for part in name[len(module_name) :].split(".")[1:]:
        if not hasattr(found, part):
            return loader.suiteClass([Unloadable(target=target, problem="There is no such test.", skip=True)])
        found = getattr(found, part)
    return load_by_name(loader, name)


def id_of_dotted(name: str) -> str:
    parts = name.split(".")
    for length in range(len(parts), 0, -1):
        path = getattr(sys.modules.get(".".join(parts[:length])), "__file__", None) or ""
        if path.endswith("__init__.py") and length < len(parts):
            # A module that failed to import is known only by its package.
            inner = os.path.join(os.path.dirname(path), parts[length] + ".py")
            if os.path.exists(inner):
                path, length = inner, length + 1
        if path and os.path.abspath(path).startswith(WORKSPACE):
            return "::".join([os.path.abspath(path)[len(WORKSPACE) :], *parts[length:]])
    return name


def id_of(test: Any) -> str:
    test = getattr(test, "test_case", test) if type(test).__name__ == "_SubTest" else test
    if isinstance(test, Unloadable):
        return test.target
    if type(test).__module__ == "unittest.loader":
        return id_of_dotted(test._testMethodName)
    fixture = re.match(r"(?:setUp|tearDown)\w+ \((.*)\)$", test.id())
    return id_of_dotted(fixture.group(1) if fixture else test.id())


def explain(result: Any, test: Any, cause: Any) -> str:
    if isinstance(test, Unloadable):
        return test.problem
    text = result._exc_info_to_string(cause, test) if isinstance(cause, tuple) else str(cause or "")
    text = text.encode(errors="replace").decode()
    return text if len(text) <= 20000 else text[:5000] + "\n[...]\n" + text[-15000:]


def reporting_result(runner: Any) -> Any:
    unittest.TextTestRunner._makeResult = make_result  # type: ignore[method-assign]
    unittest.TestLoader.loadTestsFromName = load_by_name  # type: ignore[method-assign]
    others = [path for path in os.environ.pop("PYTHONPATH", "").split(os.pathsep) if path != HERE]
    if others:
        os.environ["PYTHONPATH"] = os.pathsep.join(others)
    runner.failfast = False
    result = runner._makeResult()
    report = os.open(os.path.join(HERE, "..", "reports", "report"), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    clock = [perf_counter()]
    ids = {}

    def emit(test: Any, status: Any = None, message: str = "") -> None:
        # An id is worked out once, before the test can replace what that takes with mocks.
        if test.id() not in ids or isinstance(test, Unloadable):
            ids[test.id()] = id_of(test)
        seconds, clock[0] = perf_counter() - clock[0], perf_counter()
        line = {"id": ids[test.id()], "status": status, "seconds": seconds, "message": message}
        write(report, dumps(line).encode() + b"\n")

    def watch(method: str) -> None:
        original = getattr(result, method)

        def watched(test: Any, *details: Any) -> Any:
            if method == "addSubTest":
                if details[1]:
                    emit(test, "failed", str(details[0]) + "\n" + explain(result, test, details[1]))
            else:
                emit(test, STATUSES.get(method), explain(result, test, details[0]) if details else "")
            return original(test, *details)

        setattr(result, method, watched)

    for method in ("startTest", "addSubTest", *STATUSES):
        watch(method)
    return result


def run_shadowed_module() -> None:
    """The environment may have a `sitecustomize` of its own."""
    sys.path[:] = [path for path in sys.path if path != HERE]
    ours = sys.modules.pop("sitecustomize")
    with contextlib.suppress(ImportError):
        importlib.import_module("sitecustomize")
    sys.modules["sitecustomize"] = ours


unittest.TestLoader.loadTestsFromName = load_target  # type: ignore[method-assign, assignment]
unittest.TextTestRunner._makeResult = reporting_result  # type: ignore[method-assign, assignment]
run_shadowed_module()
