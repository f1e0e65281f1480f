import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import urlsplit

import nats
import psycopg
import pytest

from patchtrail.local.servers import programs
from patchtrail.local.servers.locks import wait_until
from patchtrail.local.servers.nats import Nats
from patchtrail.local.servers.postgres import Postgres
from patchtrail_contracts.errors import BadInput
from tests.support.processes import is_running


def ask(server, statement):
    with psycopg.connect(server.url) as connection:
        return connection.execute(statement).fetchone()[0]


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    closed = tmp_path_factory.mktemp("closed")
    closed.chmod(0o700)
    with Postgres(closed / ("a long, long name with 'quotes' and 汉字 " * 4) / "postgres") as server:
        with psycopg.connect(server.url) as connection:
            connection.execute("create table kept as select 'row' as word")
        yield server


def test_postgres_is_private_and_durable_under_a_closed_folder_with_an_awkward_name(postgres):
    assert ask(postgres, "show data_directory") == str(postgres.folder / "data")
    assert [ask(postgres, f"show {name}") for name in ("fsync", "listen_addresses")] == ["on", ""]
    for folder in (postgres.folder.parent.parent, Path(ask(postgres, "show unix_socket_directories"))):
        assert (stat.S_IMODE(folder.stat().st_mode), folder.stat().st_uid) == (0o700, os.geteuid())


def test_killed_postgres_comes_back_on_the_same_address_with_its_rows(postgres):
    url = postgres.url
    with psycopg.connect(url, autocommit=True) as open_at_the_crash:
        open_at_the_crash.execute("select 1")
        os.kill(postgres.pid, signal.SIGKILL)
        postgres.start()
    assert (postgres.url, ask(postgres, "select word from kept")) == (url, "row")


def test_a_stale_pid_file_that_names_a_live_stranger_harms_nobody(postgres):
    postgres.stop()
    with subprocess.Popen(["sleep", "60"]) as stranger:
        try:
            for name in ("data/postmaster.pid", "server.lock"):
                (postgres.folder / name).write_text(str(stranger.pid))
            postgres.start()
            assert stranger.poll() is None
        finally:
            stranger.kill()
    assert ask(postgres, "select word from kept") == "row"


def test_data_still_opens_when_path_offers_another_major_version(postgres, tmp_path, monkeypatch):
    for name in ("postgres", "initdb"):
        (tmp_path / name).write_text("#!/bin/sh\necho 'postgres (PostgreSQL) 99.1'\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:/bin")
    assert programs.find_postgres() == tmp_path / "postgres"
    postgres.start()
    assert ask(postgres, "select word from kept") == "row"


def test_a_failed_start_names_the_cause(postgres):
    settings = postgres.folder / "data" / "postgresql.auto.conf"
    settings.write_text("no_such_setting = 1\n")
    try:
        with pytest.raises(BadInput, match=r"Postgres did not start .*postgresql\.auto\.conf"):
            postgres.start()
    finally:
        settings.write_text("")
        postgres.start()


def test_a_folder_in_use_is_refused_and_its_server_left_alone(postgres):
    with pytest.raises(BadInput, match="Another process"):
        Postgres(postgres.folder).start()
    assert ask(postgres, "select 1") == 1


async def streams(server, add=None):
    async with await nats.connect(server.url) as connection:
        if add:
            await connection.jetstream().add_stream(name=add)
        return [stream.config.name for stream in await connection.jetstream().streams_info()]


async def test_nats_keeps_its_address_when_killed_and_when_wiped(tmp_path):
    with Nats(tmp_path / "with spaces") as server:
        url = server.url
        await streams(server, add="kept")
        os.kill(server.pid, signal.SIGKILL)
        server.start()
        assert (server.url, await streams(server)) == (url, ["kept"])
        os.kill(server.pid, signal.SIGKILL)
        shutil.rmtree(server.folder)
        server.start()
        assert (server.url, await streams(server)) == (url, [])
    with Nats(server.folder) as again:
        assert again.url == url


def test_nats_needs_its_token_and_does_not_show_it(tmp_path):
    with Nats(tmp_path) as server:
        address = urlsplit(server.url)
        with socket.create_connection((address.hostname, address.port)) as client, client.makefile("rb") as replies:
            replies.readline()
            client.sendall(b"CONNECT {}\r\n")
            assert b"Authorization Violation" in replies.readline()
        command = subprocess.check_output(["ps", "-ww", "-o", "args=", "-p", str(server.pid)], text=True)
        assert "nats-server" in command and address.username not in command
        assert stat.S_IMODE((tmp_path / "nats.conf").stat().st_mode) == 0o600


def test_nats_moves_when_its_port_was_taken_while_it_was_stopped(tmp_path):
    with Nats(tmp_path) as server:
        port = urlsplit(server.url).port
    with socket.create_server(("127.0.0.1", port)), Nats(tmp_path) as moved:
        assert urlsplit(moved.url).port != port


def test_a_server_outlives_the_thread_that_started_it(tmp_path):
    server = Nats(tmp_path)
    thread = threading.Thread(target=server.start)
    thread.start()
    thread.join()
    try:
        assert not wait_until(lambda: not server.alive, 0.3)
    finally:
        server.stop()


def test_an_orphaned_server_is_replaced(tmp_path):
    with Nats(tmp_path) as orphan:
        orphan._held.close()
        with Nats(tmp_path) as heir:
            assert wait_until(lambda: not orphan.alive, 10)
            assert heir.url == orphan.url


OWNER = """
import pathlib, sys
from patchtrail.local.servers.nats import Nats
from patchtrail.local.servers.postgres import Postgres
folder = pathlib.Path(sys.argv[1])
with Postgres(folder / "postgres") as postgres, Nats(folder / "nats") as nats:
    print(postgres.pid, nats.pid, flush=True)
    input()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has a parent-death signal")
def test_servers_die_with_their_killed_owner(tmp_path):
    command = [sys.executable, "-c", OWNER, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as owner:
        pids = [int(pid) for pid in owner.stdout.readline().split()]
        assert [is_running(pid) for pid in pids] == [True, True]
        owner.kill()
    assert wait_until(lambda: not any(map(is_running, pids)), 20)
