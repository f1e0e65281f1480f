import socket
import stat
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patchtrail import home
from patchtrail.local.servers.addresses import socket_folder
from patchtrail_contracts.errors import BadInput


def test_the_home_is_private_and_defaults_to_the_data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PATCHTRAIL_HOME", "")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    assert home.cache_folder() == tmp_path / "patchtrail" / "cache"
    assert stat.S_IMODE(home.home_folder().stat().st_mode) == 0o700


def test_a_home_that_is_a_file_is_refused_with_the_cure(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PATCHTRAIL_HOME", str(tmp_path / "file"))
    with pytest.raises(BadInput, match="set PATCHTRAIL_HOME"):
        home.home_folder()


def test_a_capped_log_keeps_its_newest_lines_and_its_writer(tmp_path):
    log = tmp_path / "log"
    with log.open("ab", buffering=0) as writer:
        writer.write(b"old\n" * home.LOG_BYTES + b"new\n")
        home.cap_log(log)
        writer.write(b"newer\n")
    assert log.stat().st_size < home.LOG_BYTES
    assert log.read_bytes().endswith(b"old\nnew\nnewer\n")


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.text("ab ,'%é汉", min_size=1, max_size=60))
def test_a_socket_fits_whatever_the_home_is_called(tmp_path_factory, name):
    owner = tmp_path_factory.mktemp("h") / name
    folder = socket_folder(owner)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(folder / ".s.PGSQL.5432"))
    assert socket_folder(owner) == folder
    (folder / ".s.PGSQL.5432").unlink()
    folder.rmdir()


def test_a_socket_folder_that_others_can_enter_is_refused(tmp_path):
    folder = socket_folder(tmp_path)
    folder.chmod(0o755)
    with pytest.raises(BadInput, match="not private"):
        socket_folder(tmp_path)
    folder.rmdir()


def test_the_client_imports_no_third_party_library():
    script = "import sys; before = set(sys.modules); import patchtrail.local.client; print(*set(sys.modules) - before)"
    loaded = {name.split(".")[0] for name in subprocess.check_output([sys.executable, "-c", script], text=True).split()}
    assert loaded - sys.stdlib_module_names == {"patchtrail", "patchtrail_contracts"}
