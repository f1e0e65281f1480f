import hashlib
import io
import subprocess
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from patchtrail.local.servers import fetch, programs
from patchtrail.local.servers.trim import trim
from patchtrail_contracts.errors import BadInput
from tests.support.http_server import answering


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache [1]"))
    monkeypatch.setenv("PATH", f"{tmp_path}/first:{tmp_path}/second")
    monkeypatch.setattr(programs, "USUAL_FOLDERS", ())
    monkeypatch.setattr(fetch, "DEBIAN_NATS_BUILDS", {})


def program(path, says):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\necho '{says}'\n")
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(
    ("name", "find", "unsuitable", "suitable"),
    [
        ("nats-server", programs.find_nats_server, "nats-server: v2.8.4", "nats-server: v2.10.1"),
        ("bwrap", programs.find_bubblewrap, "--bind SRC DEST", "--overlay RWSRC WORKDIR DEST"),
        ("postgres", programs.find_postgres, "postgres (PostgreSQL) 9.6.2", "postgres (PostgreSQL) 16.1"),
    ],
)
def test_an_unsuitable_program_is_passed_over(tmp_path, name, find, unsuitable, suitable):
    for folder in ("first", "second"):
        program(tmp_path / folder / "initdb", "")
    program(tmp_path / "first" / name, unsuitable)
    assert find() is None
    wanted = program(tmp_path / "second" / name, suitable)
    assert find() == wanted


def test_the_current_folder_supplies_no_server(tmp_path, monkeypatch):
    program(tmp_path / "nats-server", "v2.10.1")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", ":.")
    assert programs.find_nats_server() is None


def test_racing_first_starts_fetch_once_and_an_interrupted_fetch_is_never_used(monkeypatch):
    attempts = []

    def install(spec, prefix):
        attempts.append(spec)
        program(prefix / "bin" / "nats-server", "v2.15.0")
        time.sleep(0.1)
        if len(attempts) == 1:
            raise OSError("connection\nreset")

    monkeypatch.setattr(fetch, "_install_from_conda", install)
    with pytest.raises(BadInput, match=r"Cannot fetch nats-server \(connection reset\); check the network"):
        programs.nats_server()
    assert programs.find_nats_server() is None
    with ThreadPoolExecutor() as pool:
        found = set(pool.map(lambda _: programs.nats_server(), range(4)))
    assert (found, len(attempts)) == ({programs.find_nats_server()}, 2)


def test_a_debian_package_is_unpacked_only_if_its_hash_matches(tmp_path):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:xz") as archive:
        archive.add(program(tmp_path / "built", "v2.9.10"), "./usr/sbin/nats-server")
    members = {b"debian-binary": b"2.0\n", b"control.tar.xz": b"odd", b"data.tar.xz": data.getvalue()}
    package = b"!<arch>\n" + b"".join(
        b"%-48s%-10d`\n" % (name, len(body)) + body + b"\n" * (len(body) % 2) for name, body in members.items()
    )
    with answering(body=package) as mirror:
        with pytest.raises(ValueError, match="SHA-256"):
            fetch.install_from_debian(mirror.url, "0" * 64, tmp_path / "prefix")
        assert not (tmp_path / "prefix").exists()
        fetch.install_from_debian(mirror.url, hashlib.sha256(package).hexdigest(), tmp_path / "prefix")
    assert programs.version(tmp_path / "prefix/bin/nats-server") == (2, 9, 10)


def test_a_trimmed_program_loses_what_follows_its_segments_and_still_runs(tmp_path):
    whole = Path("/bin/sh").read_bytes()
    shell, script = program(tmp_path / "bin/sh", ""), program(tmp_path / "bin/script", "kept")
    shell.write_bytes(whole + b"symbols" * 1000)
    unused_twice_over = program(tmp_path / "lib/libecpg.a", "")
    trim(tmp_path)
    assert not unused_twice_over.exists()
    assert shell.stat().st_size < len(whole)
    assert subprocess.check_output([shell, script]) == b"kept\n"
