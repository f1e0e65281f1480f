"""Integration tests call one part in this process, on a real ledger, bus, git or sandbox."""

import pytest

from patchtrail import demo
from tests.support.direct_run import DirectRun


@pytest.fixture(scope="session", autouse=True)
def servers_are_installed(fetched_programs):
    """Tests here also start servers of their own."""


@pytest.fixture
def demo_run(resources, tmp_path):
    return DirectRun(resources, demo.create_repository(tmp_path / "portal"))
