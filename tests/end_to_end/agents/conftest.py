import os

import pytest


@pytest.fixture
def use_environment(monkeypatch):
    """For code that runs in the test's own process, and starts commands."""

    def use(variables):
        for name in os.environ.keys() - variables.keys():
            monkeypatch.delenv(name)
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return use
