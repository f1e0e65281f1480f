import os
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from patchtrail_sandbox.policy_errors import refusal
from tests.support.repos import git, write_files

PATH = f"{Path(sys.base_prefix, 'bin')}:/usr/bin"


def python(code):
    return f"python3 -c {shlex.quote(code)}"


def connect(listener):
    return python(f"import socket; socket.socket({listener.family:d}).connect({listener.getsockname()!r})")


async def test_a_canary_file_variable_and_listener_are_out_of_reach(box, project, tmp_path, monkeypatch):
    monkeypatch.setenv("CANARY", "canary-value")
    repo, base = await project({".gitignore": ".env\n"})
    write_files(tmp_path, {"beside": "canary-value", "repo/.env": "canary-value"})
    git(repo, "config", "remote.origin.url", "canary-value")
    with (
        socket.create_server(("127.0.0.1", 0)) as port,
        socket.create_server(f"\0{tmp_path}", family=socket.AF_UNIX) as abstract,
    ):
        attempts = [
            f"cat {tmp_path}/beside",
            f"cat {repo}/.env",
            "cat .env",
            "grep canary-value .git/config",
            "cat /proc/*/environ | grep -a canary-value",
            connect(port),
            connect(abstract),
        ]
        for attempt in attempts:
            assert subprocess.run(attempt, shell=True, cwd=repo, capture_output=True).returncode == 0, attempt
        script = "\n".join(f"({attempt}) >/dev/null 2>&1; echo $?" for attempt in attempts)
        outcome = await box.run(script, base, checkout=repo, path=PATH)
    assert outcome.output.split() == ["1"] * len(attempts)


async def test_a_command_is_not_root_and_has_no_privilege_or_host_configuration(box):
    outcome = await box.run("id -un; grep -E 'CapEff|NoNewPrivs' /proc/self/status; ls /etc | grep -E 'shadow|ssh'")
    assert outcome.output.split() == ["sandbox", "CapEff:", "0" * 16, "NoNewPrivs:", "1"]


async def test_workers_a_loopback_server_and_the_home_work(box):
    code = """
import multiprocessing, pathlib, socket, tempfile
with multiprocessing.Pool(2) as pool:
    print(pool.map(abs, [-1, -2]))
server = socket.create_server(("localhost", 0))
socket.create_connection((socket.gethostname(), server.getsockname()[1])).send(b"hi")
print(server.accept()[0].recv(2))
for folder in (pathlib.Path.home(), tempfile.gettempdir(), "/dev/shm"):
    pathlib.Path(folder, "file").write_text("")
"""
    outcome = await box.run(python(code), path=PATH)
    assert (outcome.exit_status, outcome.output) == (0, "[1, 2]\nb'hi'\n")


async def test_a_refused_connection_is_named(box):
    addresses = subprocess.run(["hostname", "-I"], capture_output=True, text=True).stdout.split()
    if not (own := [address for address in addresses if "." in address]):
        pytest.skip("This machine has only a loopback address.")
    with socket.create_server((own[0], 0)) as listener:
        assert (await box.run(connect(listener), path=PATH)).refused == "the network"
        assert (await box.run(f"{connect(listener)}; true", path=PATH)).refused is None


async def test_a_refused_write_is_named(box):
    assert (await box.run("touch /outside")).refused == "a write to /outside"
    assert (await box.run(python("open('/outside', 'w')"), path=PATH)).refused == "a write to /outside"


async def test_a_faked_error_is_not_blamed_on_the_policy(box):
    outcome = await box.run(python("raise OSError(101, 'Network is unreachable')"), path=PATH)
    assert (outcome.exit_status, outcome.refused) == (1, None)


@pytest.mark.parametrize(
    ("output", "lookups", "refused"),
    [
        ("gaierror: [Errno -3] Temporary failure in name resolution", 4, "the network"),
        ("AssertionError: 1 != 2", 4, None),
        ('    raise OSError(30, "Read-only file system", "/etc/app")', 0, None),
        ("tests/a/test_b.py:3: OSError: [Errno 30] Read-only file system", 0, None),
        ("OSError: [Errno 30] Read-only file system: '/tmp/faked'", 0, None),
        ("Error: EROFS: read-only file system, mkdir '/opt/app'", 0, "a write to /opt/app"),
        ("[Errno 30] Read-only file system: '/workspace/.venv/lib'", 0, "a write to /workspace/.venv/lib"),
    ],
)
def test_refusals_need_evidence(output, lookups, refused):
    assert refusal(output, f"Ip: OutNoRoutes\nIp: 0\nUdp: InDatagrams NoPorts\nUdp: 0 {lookups}\n") == refused


async def test_only_the_operator_opens_a_folder_or_the_network(serve, policy, tmp_path):
    write_files(tmp_path, {"data/file": "granted"})
    os.chmod(tmp_path / "data", 0o777)
    async with serve(read_only=(*policy.read_only, f"{tmp_path}/data"), network=True) as box:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            script = f"{connect(listener)} && cd {tmp_path}/data && cat file && ! touch new 2>/dev/null"
            outcome = await box.run(script, path=PATH)
    assert (outcome.exit_status, outcome.output) == (0, "granted")
