"""Unit tests need no server and no sandbox."""

import pytest


@pytest.fixture(scope="session")
def fetched_programs():
    """Every server's fixture depends on this one."""
    pytest.fail("A test that needs a server belongs in tests/integration or tests/end_to_end.")
