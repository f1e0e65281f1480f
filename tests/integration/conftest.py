"""Integration tests call one part in this process, on a real ledger, bus, git or sandbox."""

import pytest


@pytest.fixture(scope="session", autouse=True)
def servers_are_installed(fetched_programs):
    """Tests here also start servers of their own."""
