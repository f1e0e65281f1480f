"""Real servers, started once per session and only for the tests that ask for them."""

import gc
import os
import shutil
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

from patchtrail.local.servers import programs
from patchtrail.local.servers.nats import Nats
from patchtrail.local.servers.postgres import Postgres
from patchtrail_contracts.errors import BadInput
from patchtrail_ledger.client import Ledger
from patchtrail_ledger.rpc import Endpoint
from patchtrail_ledger.server.service import serve_ledger
from patchtrail_sandbox.client import Sandbox
from patchtrail_workspace.trees import Trees
from tests.support.cli import Cli


@pytest.fixture(scope="session")
def fetched_programs():
    """A fetch runs an event loop of its own, so it cannot be left to the asynchronous fixtures."""
    for find in (programs.postgres, programs.nats_server, programs.bubblewrap):
        with suppress(BadInput):
            find()


@pytest.fixture(scope="session")
def postgres(fetched_programs, tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(scope="session")
def nats_server(fetched_programs, tmp_path_factory):
    with Nats(tmp_path_factory.mktemp("nats")) as server:
        yield server


@pytest.fixture(scope="session")
def sockets():
    with tempfile.TemporaryDirectory() as folder:
        yield Path(folder)


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
async def ledger_endpoint(postgres, nats_server, sockets):
    endpoint = Endpoint(f"unix:{sockets}/ledger", "test-token")
    async with serve_ledger(endpoint, postgres.url, nats_server.url):
        yield endpoint


@pytest.fixture(scope="session")
async def ledger(ledger_endpoint):
    client = Ledger(ledger_endpoint)
    yield client
    await client.aclose()


@pytest.fixture(scope="session")
def trees(ledger, cache):
    return Trees(ledger, cache)


@pytest.fixture(scope="session")
async def sandbox(ledger, trees, cache, sockets):
    from patchtrail_sandbox.service import serve_sandbox

    endpoint = Endpoint(f"unix:{sockets}/sandbox", "test-token")
    async with serve_sandbox(endpoint, trees, cache, bwrap=programs.bubblewrap()):
        client = Sandbox(endpoint)
        yield client
        await client.aclose()


@pytest.fixture(scope="session")
def resources(ledger, trees, sandbox, cache):
    from patchtrail_runtime.job import Resources

    return Resources(ledger, trees, sandbox, cache)


@pytest.fixture(scope="session")
def cli(fetched_programs, tmp_path_factory):
    command = Cli(tmp_path_factory.mktemp("home"))
    yield command
    command("down")


@pytest.fixture(scope="session")
def tool():
    def find(name):
        tools = os.environ.get("PATCHTRAIL_TEST_TOOLS")
        found = shutil.which(name) or (tools and shutil.which(name, path=f"{tools}/bin"))
        return found or pytest.skip(f"{name} is neither on PATH nor in $PATCHTRAIL_TEST_TOOLS/bin")

    return find


def pytest_xdist_auto_num_workers():
    """Tests spend much of their time waiting for other processes."""
    return 2 * (len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1)


def pytest_sessionstart():
    # Container images often turn byte-code off, and then every command that a test starts compiles Patchtrail anew.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    sys.dont_write_bytecode = False
    # A shell's background job ignores Ctrl-C, and so would the commands that tests send it to.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    # Otherwise each full collection of garbage walks every module that any test imports.
    gc.freeze()
