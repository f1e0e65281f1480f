"""A pytest plugin that keeps to the files that a run asks for, and reports each result."""

import os
from functools import lru_cache
from typing import Any

import pytest
from _pytest.reports import CollectReport
from patchtrail_report import (
    AMONG,
    IS_FILTERED,
    REQUEST,
    SCRATCH,
    Report,
    in_slice,
    is_wanted,
    naming_the_change,
    relative,
)
from patchtrail_state import WATCHED, Watcher

# The options of syrupy, pytest-snapshot, snapshottest, pytest-regressions and pytest-golden.
REWRITING = ("update_snapshots", "snapshot_update", "force_regen", "regen_all", "update_goldens")
TESTS_FAILED, NO_TESTS = 1, 5
cached_relative = lru_cache(None)(relative)


def file_of(node: Any) -> str:
    return str(cached_relative(getattr(node, "path", None) or node.fspath))


class Filter:
    """pytest finds the files by the project's own rules. The unwanted ones are then never imported."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: Any) -> None:
        # pytest refuses to start if a test that the command names is not found.
        named = {arg: arg.partition("::")[0] for arg in session.config.args if "::" in arg}
        unwanted = {arg for arg, file in named.items() if os.path.isfile(file) and not is_wanted(relative(file))}
        session.config.args = [arg for arg in session.config.args if arg not in unwanted]

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        is_file = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
        if is_file and not is_wanted(file_of(collector)) and not self.is_named(collector):
            return CollectReport(collector.nodeid, "passed", None, [])
        return None

    def is_named(self, collector: Any) -> bool:
        """Under --pyargs a test may be named by its module, which the check above cannot see through."""
        return collector.config.option.pyargs and any("::" in arg for arg in collector.config.args)

    # As a wrapper it comes before any plugin that shuffles the tests.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: Any) -> Any:
        items[:] = [item for item in items if is_wanted(file_of(item))]
        if REQUEST["part"]:
            tests = [tuple(item.nodeid.partition("[")[0].partition("::")[2].rpartition("::")[::2]) for item in items]
            chosen = in_slice(tests)
            items[:] = [item for place, item in enumerate(items) if tests[place] in chosen]
        if AMONG:
            items[:] = [item for item in items if item.nodeid.partition("::")[2] in AMONG]
        if REQUEST["naming"]:
            places = naming_the_change([(item.nodeid, getattr(item, "function", None)) for item in items])
            items[:] = [items[place] for place in places]
        yield


class Reporter:
    def __init__(self, config: Any) -> None:
        root = relative(getattr(config, "rootpath", None) or config.rootdir)
        self.prefix = "" if root == "." else root + "/"
        self.report = Report()
        self.setup_seconds: dict[str, float] = {}

    def id_of(self, nodeid: str) -> str:
        # Before version 4, pytest put `()` between a class and its method.
        names, bracket, parameters = nodeid.partition("[")
        test = self.prefix + names.replace("::()::", "::") + bracket + parameters
        return test if nodeid not in ("", ".") else self.prefix.rstrip("/") or "."

    def emit(self, nodeid: str, **fields: Any) -> None:
        self.report.add(self.id_of(nodeid), **fields)

    def conclude(self, report: Any, status: str, **fields: Any) -> None:
        reason = report.longrepr[-1] if isinstance(report.longrepr, tuple) else report.longrepr
        seconds = getattr(report, "duration", 0) + self.setup_seconds.pop(report.nodeid, 0)
        self.emit(report.nodeid, status=status, seconds=seconds, message=str(reason or ""), **fields)

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            # If only a class cannot be collected, the rest of its file still runs.
            is_unloadable = report.failed and "::" not in report.nodeid
            self.conclude(report, "error" if report.failed else "skipped", load_error=is_unloadable)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.emit(nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            self.conclude(report, "failed" if report.when == "call" else "error")
        elif report.skipped or (report.passed and report.when == "call" and not hasattr(report, "context")):
            self.conclude(report, report.outcome)
        elif report.when == "setup":
            self.setup_seconds[report.nodeid] = report.duration

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        is_empty_share = IS_FILTERED and session.exitstatus == NO_TESTS
        if is_empty_share or (session.exitstatus == TESTS_FAILED and self.report.lets_wrapper_go_on):
            session.exitstatus = 0


class StateReporter:
    def __init__(self, reporter: Reporter) -> None:
        self.reporter = reporter

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self) -> Any:
        self.watcher = Watcher()
        yield
        self.watcher.finish()

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.watcher.before(self.reporter.id_of(nodeid))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any, request: Any) -> Any:
        outcome = yield
        if fixturedef.scope in ("package", "session") and not outcome.excinfo:
            name = f"the fixture {fixturedef.argname}"
            self.watcher.watch_fixture(name, outcome.get_result())
            request.addfinalizer(lambda: self.watcher.settle_fixture(name))


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: Any) -> None:
    options = vars(config.option)
    options.update(maxfail=int(REQUEST["stop"]), continue_on_collection_errors=True, tbstyle="short", color="no")
    options.update({name: False for name in (*REWRITING, "looponfail", "stepwise") if name in options})


def pytest_configure(config: Any) -> None:
    if not hasattr(config, "workerinput") and not hasattr(config, "slaveinput"):
        reporter = Reporter(config)
        config.pluginmanager.register(reporter, "patchtrail-reporter")
        if WATCHED:
            config.pluginmanager.register(StateReporter(reporter), "patchtrail-state")
    if IS_FILTERED or REQUEST["part"]:
        config.pluginmanager.register(Filter(), "patchtrail-filter")
    # A part of the suite cannot reach the coverage that is asked of the whole.
    coverage = config.pluginmanager.get_plugin("_cov")
    if coverage and coverage.options.cov_fail_under and not REQUEST["coverage"]:
        coverage.options.cov_fail_under = 0
        open(os.path.join(SCRATCH, "reports", "waived-threshold"), "w").close()
