"""End-to-end tests use the whole product as a user does: by its command, its web page or a forge."""

import pytest


@pytest.fixture(scope="session", autouse=True)
def servers_are_installed(fetched_programs):
    """Tests here also start servers of their own."""
