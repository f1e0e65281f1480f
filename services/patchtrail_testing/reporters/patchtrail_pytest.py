"""A pytest plugin that writes one JSON line per result. It runs in the project's Python, which may be as old as 3.6."""

import json
import os
from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
WORKSPACE = "/workspace"


class Reporter:
    def __init__(self, config: Any) -> None:
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        # Bound now, because tests replace such things with mocks.
        self.write = os.write
        self.dumps = json.dumps
        self.file = os.open(os.path.join(HERE, "..", "reports", "report"), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self.prefix = "" if self.root == WORKSPACE else os.path.relpath(self.root, WORKSPACE) + "/"

    def emit(self, nodeid: str, **fields: Any) -> None:
        fields["id"] = (self.prefix + nodeid.replace("::()", "")).rstrip("/") or "."
        self.write(self.file, self.dumps(fields).encode() + b"\n")

    def conclude(self, report: Any, status: str) -> None:
        reason = report.longrepr[-1] if isinstance(report.longrepr, tuple) else report.longrepr
        message = str(reason or "").encode(errors="replace").decode()
        if len(message) > 20000:
            message = message[:5000] + "\n[...]\n" + message[-15000:]
        self.emit(report.nodeid, status=status, seconds=getattr(report, "duration", 0), message=message)

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self.conclude(report, "error" if report.failed else "skipped")

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.emit(nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed:
            self.conclude(report, "failed" if report.when == "call" else "error")
        elif report.skipped or (report.passed and report.when == "call" and not hasattr(report, "context")):
            self.conclude(report, report.outcome)
        elif report.when == "setup":
            self.emit(report.nodeid, seconds=report.duration)


def pytest_configure(config: Any) -> None:
    if not hasattr(config, "workerinput") and not hasattr(config, "slaveinput"):
        config.pluginmanager.register(Reporter(config), "patchtrail-reporter")
    # A part of the suite cannot reach the coverage that is asked of the whole.
    coverage = config.pluginmanager.get_plugin("_cov")
    if coverage:
        coverage.options.cov_fail_under = 0
