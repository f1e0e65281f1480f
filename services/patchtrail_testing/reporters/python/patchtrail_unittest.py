"""Makes unittest, and the runners built on it, keep to the files that a run asks for and report each result.

Only the outermost run is touched: a project's tests may themselves load and run tests.
"""

import importlib
import os
import re
import sys
import traceback
import unittest
from time import perf_counter
from typing import Any

from patchtrail_report import (
    AMONG,
    IS_FILTERED,
    REQUEST,
    Report,
    in_slice,
    is_outermost,
    is_wanted,
    naming_the_change,
    relative,
    taking_over,
)
from patchtrail_state import WATCHED, Watcher

WORKSPACE = "/workspace/"
STATUSES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "error",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addUnexpectedSuccess": "failed",
}

Loader: Any = unittest.TestLoader
Runner: Any = unittest.TextTestRunner
load_by_name, find_in_path, run_suite = Loader.loadTestsFromName, Loader._find_test_path, Runner.run
#: The files that are being loaded, outermost first.
loading: "list[str]" = []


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


def tests_in(suite: Any) -> Any:
    if isinstance(suite, unittest.BaseTestSuite):
        for each in suite:
            yield from tests_in(each)
    elif suite is not None:
        yield suite


def belonging_to(file: str, suite: Any) -> Any:
    """A test belongs to the file that brings it into the suite, wherever its class or its doctest is written."""
    for test in tests_in(suite):
        test.patchtrail_file = file
    return suite


def find_if_wanted(loader: Any, path: str, *rest: Any, **options: Any) -> Any:
    if loading or not is_outermost():
        return find_in_path(loader, path, *rest, **options)
    if os.path.isdir(path):
        suite, recurse = find_in_path(loader, path, *rest, **options)
        if all(is_loader_stand_in(test) and not hasattr(test, "patchtrail_file") for test in tests_in(suite)):
            belonging_to(relative(path), suite)
        return suite, recurse
    if not is_wanted(relative(path)):
        return None, False
    loading.append(path)
    try:
        suite, recurse = find_in_path(loader, path, *rest, **options)
    finally:
        loading.pop()
    return belonging_to(relative(path), suite), recurse


def load_named(loader: Any, name: str, module: Any = None) -> Any:
    if module is not None or loading or not is_outermost():
        return load_by_name(loader, name, module)
    if name in REQUEST["labels"]:
        return load_target(loader, name)
    try:
        suite = load_by_name(loader, name)
    except (Exception, SystemExit):
        # unittest survives only an ImportError here.
        file = id_of_dotted(name).partition("::")[0]
        return loader.suiteClass([Unloadable(target=file, problem=traceback.format_exc())])
    file = id_of_dotted(name).partition("::")[0]
    return suite if file.endswith("__init__.py") else belonging_to(file, suite)


def load_target(loader: Any, name: str) -> Any:
    target, module_name = REQUEST["labels"][name]
    path = target.partition("::")[0]
    if REQUEST["top"] and os.path.normpath(REQUEST["top"]) not in sys.path:
        sys.path.insert(0, os.path.normpath(REQUEST["top"]))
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
    return belonging_to(path, load_by_name(loader, name))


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
    for length in range(len(parts), 0, -1):
        if os.path.isfile(os.path.join(*parts[:length]) + ".py"):
            return os.path.relpath(os.path.join(*parts[:length]) + ".py", WORKSPACE)
    return name


def is_loader_stand_in(test: Any) -> bool:
    """Whether unittest made this test up for a module that failed to load, or that skipped itself."""
    return type(test).__module__ == "unittest.loader"


def id_of(test: Any) -> str:
    test = getattr(test, "test_case", test) if type(test).__name__ == "_SubTest" else test
    if isinstance(test, Unloadable):
        return test.target
    file = getattr(test, "patchtrail_file", None)
    if is_loader_stand_in(test):
        return file or id_of_dotted(test._testMethodName)
    fixture = re.match(r"(?:setUp|tearDown)\w+ \((.*)\)$", test.id())
    found = id_of_dotted(fixture.group(1) if fixture else test.id())
    return found if file is None else "::".join([file, found.partition("::")[2] or test.id()])


def explain(result: Any, test: Any, cause: Any) -> str:
    if isinstance(test, Unloadable):
        return test.problem
    return str(result._exc_info_to_string(cause, test) if isinstance(cause, tuple) else cause or "")


def keep(suite: Any, stays: Any) -> bool:
    if not isinstance(suite, unittest.BaseTestSuite):
        return bool(stays(suite))
    vars(suite)["_tests"] = [test for test in suite if keep(test, stays)]
    return True


def is_of_wanted_file(test: Any) -> bool:
    file = id_of(test).partition("::")[0]
    # A package that cannot be loaded stands for the wanted files in it.
    return is_wanted(file) or any(each.startswith(file + "/") for each in REQUEST["only"] or ())


def keep_slice(suite: Any) -> None:
    """The tests are counted by name, as the runner may have shuffled them."""

    def name_of(test: Any) -> Any:
        return test.id().partition(" ")[0].rpartition(".")[::2]

    chosen = in_slice(sorted(map(name_of, tests_in(suite))))
    keep(suite, lambda test: name_of(test) in chosen)


def keep_those_naming_the_change(suite: Any) -> None:
    tests = list(tests_in(suite))
    methods = [getattr(type(test), getattr(test, "_testMethodName", "runTest"), None) for test in tests]
    functions = [None if getattr(method, "__name__", "") == "runTest" else method for method in methods]
    named = [(test.id(), functions[place]) for place, test in enumerate(tests)]
    chosen = {id(tests[place]) for place in naming_the_change(named)}
    keep(suite, lambda test: id(test) in chosen)


def watched(result: Any, report: Report, state: Any) -> Any:
    clock = [perf_counter()]
    ids = {}

    def emit(test: Any, status: Any = None, message: str = "") -> None:
        # An id is worked out once, before the test can replace what that takes with mocks.
        if status is None or test.id() not in ids or isinstance(test, Unloadable):
            ids[test.id()] = id_of(test)
        if state and status is None:
            state.before(ids[test.id()])
        seconds, clock[0] = perf_counter() - clock[0], perf_counter()
        load_error = status == "error" and (isinstance(test, Unloadable) or is_loader_stand_in(test))
        report.add(ids[test.id()], status, message, seconds=seconds, load_error=load_error)

    def watch(method: str) -> None:
        original = getattr(result, method)

        def reporting(test: Any, *details: Any) -> Any:
            if method == "addSubTest":
                if details[1]:
                    emit(test, "failed", str(details[0]) + "\n" + explain(result, test, details[1]))
            else:
                emit(test, STATUSES.get(method), explain(result, test, details[0]) if details else "")
            return original(test, *details)

        setattr(result, method, reporting)

    for method in ("startTest", "addSubTest", *STATUSES):
        watch(method)
    return result


def run_and_report(runner: Any, suite: Any) -> Any:
    if not is_outermost():
        return run_suite(runner, suite)
    if IS_FILTERED:
        # Some tests come by another way than discovery.
        keep(suite, is_of_wanted_file)
    if REQUEST["part"]:
        keep_slice(suite)
    if AMONG:
        keep(suite, lambda test: id_of(test).partition("::")[2] in AMONG)
    if REQUEST["naming"]:
        keep_those_naming_the_change(suite)
    report, make_result = Report(), runner._makeResult
    runner.failfast = REQUEST["stop"]
    with taking_over():
        state = Watcher() if WATCHED else None
        runner._makeResult = lambda: watched(make_result(), report, state)
        result = run_suite(runner, suite)
        if state:
            state.finish()
    del runner._makeResult
    if report.lets_wrapper_go_on:
        result.failures, result.errors, result.unexpectedSuccesses = [], [], []
        result.testsRun = result.testsRun or 1
    return result


Loader.loadTestsFromName, Loader._find_test_path, Runner.run = load_named, find_if_wanted, run_and_report
