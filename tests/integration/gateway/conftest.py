import pytest

from tests.support.in_process_stack import local_site, servers


@pytest.fixture(scope="module")
def on():
    with servers() as started:
        yield started


@pytest.fixture(scope="module")
async def site(on):
    async with local_site(on) as client:
        yield client
