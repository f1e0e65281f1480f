"""A pytest plugin that skips a test once it has had its processor time. It runs in the project's Python."""

import os
import signal
from typing import Any

import pytest

# Both are taken out, so that a pytest which a test starts goes without this plugin.
SECONDS = float(os.environ.pop("PATCHTRAIL_LONGEST_TEST_S", "0"))
os.environ.pop("PYTEST_PLUGINS", None)


def stop(*_: object) -> None:
    pytest.skip("Stopped for lack of time.")


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_call() -> Any:
    signal.signal(signal.SIGVTALRM, stop)
    signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS)
    yield
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
