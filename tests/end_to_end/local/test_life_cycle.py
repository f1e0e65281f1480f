"""The real stack, started by real commands. They run a copy of the code, so that a test can change it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import pytest

from patchtrail.local import client
from patchtrail.local.fingerprint import PACKAGES
from patchtrail.local.servers.locks import wait_until
from patchtrail.local.state_files import StackFiles
from tests.support.processes import is_running

COMMAND = """
import json, sys
from patchtrail.local.client import connect
from patchtrail_contracts.errors import BadInput
try:
    print(json.dumps(connect(pinned="pinned" in sys.argv)))
except BadInput as error:
    sys.exit(str(error))
"""


@pytest.fixture
def code(tmp_path, monkeypatch):
    for name in PACKAGES:
        shutil.copytree(find_spec(name).submodule_search_locations[0], tmp_path / "code" / name)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "code"))
    return tmp_path / "code"


@pytest.fixture
def files(tmp_path, monkeypatch, code):
    monkeypatch.setenv("PATCHTRAIL_HOME", str(tmp_path / ("a long home " * 9)))
    yield StackFiles(client.home_folder())
    client.stop()


def command(*arguments, cwd=None):
    """Reads both pipes to their end, so it returns only if the stack holds neither."""
    line = [sys.executable, "-P", "-c", COMMAND, *arguments]
    return subprocess.run(line, cwd=cwd, capture_output=True, text=True, timeout=120)


def connect(*arguments, cwd=None):
    result = command(*arguments, cwd=cwd)
    assert result.returncode == 0, result.stderr
    return client.Connection(*json.loads(result.stdout))


def answers(connection):
    request = urllib.request.Request(
        f"{connection.url}/v1/runs", headers={"Authorization": f"Bearer {connection.token}"}
    )
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=10) as response:
            return response.status == 200
    except OSError:
        return False


def server_pids(files):
    return [int((folder / "server.lock").read_text() or 0) for folder in (files.postgres, files.nats)]


def test_racing_commands_share_one_detached_stack_that_stops_cleanly(files, tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    for shadow in ("json", "uvloop", "patchtrail"):
        (project / f"{shadow}.py").write_text("raise SystemExit('shadowed')")
    assert client.running() is None
    with ThreadPoolExecutor() as pool:
        (connection,) = set(pool.map(lambda _: connect(cwd=project), range(4)))
    pids = [files.read().pid, *server_pids(files)]
    assert answers(connection) and client.running() == connection
    assert files.log.read_text().count("Ready on port") == 1
    assert os.getsid(pids[0]) != os.getsid(0)
    assert [client.stop(), client.stop(), client.running()] == [True, False, None]
    assert wait_until(lambda: not any(map(is_running, pids)), 5)
    assert "Traceback" not in files.log.read_text() and "did not stop" not in files.log.read_text()


def test_killed_servers_come_back_and_a_killed_stack_keeps_its_address(files):
    connection = connect()
    killed = server_pids(files)
    for pid in killed:
        os.kill(pid, signal.SIGKILL)
    assert wait_until(lambda: not set(killed) & set(server_pids(files)) and answers(connection), 60)
    assert all(map(is_running, server_pids(files)))
    os.kill(files.read().pid, signal.SIGKILL)
    assert wait_until(lambda: client.running() is None, 10)
    assert connect() == connection and answers(connection)


def test_changed_code_replaces_the_stack_and_keeps_its_pin(files, code):
    connection, first = connect("pinned"), files.read().pid
    assert (connect(), files.read().pid) == (connection, first)
    with (code / "patchtrail_services" / "__init__.py").open("a") as source:
        source.write("# changed\n")
    assert connect() == connection and answers(connection)
    assert files.read().pid != first and files.pin.exists()


def test_an_idle_stack_exits_unless_it_was_pinned_while_running(files, monkeypatch):
    monkeypatch.setenv("PATCHTRAIL_IDLE_SECONDS", "1.5")
    connect()
    connection = connect("pinned")
    time.sleep(2.5)
    assert client.running() == connection
    files.pin.unlink()
    assert wait_until(lambda: not files.is_alive(), 30)
    assert (files.read().status, files.read().error) == ("stopped", None)


def test_the_stack_exits_when_its_home_is_deleted(files):
    connect("pinned")
    pids = [files.read().pid, *server_pids(files)]
    shutil.rmtree(files.home, ignore_errors=True)
    assert wait_until(lambda: not any(map(is_running, pids)), 30)


def test_a_failed_start_reports_its_cause(files):
    files.nats.write_text("in the way")
    result = command()
    assert result.returncode == 1 and f"Cannot make the folder {files.nats}" in result.stderr
    assert client.running() is None
