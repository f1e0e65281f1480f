import json
import threading
from argparse import Namespace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from patchtrail.commands import doctor
from patchtrail.servers.addresses import bind_loopback
from patchtrail.stack import checks
from patchtrail_contracts.errors import BadInput

KEY = "the-right-key"


class ModelServer(BaseHTTPRequestHandler):
    def do_GET(self):
        offered = self.headers["Authorization"]
        self.send_response(200 if offered == f"Bearer {KEY}" else 401, f"You sent {offered}")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), ModelServer) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.delenv("PATCHTRAIL_URL", raising=False)
        monkeypatch.setenv("PATCHTRAIL_HOME", str(tmp_path))
        monkeypatch.setenv("PATCHTRAIL_MODEL", "small")
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield server
        server.shutdown()


def test_a_complete_set_up_passes(capsys):
    status = doctor.run(Namespace(json=True))
    printed = capsys.readouterr().out
    assert status == 0, printed
    names = [check["name"] for check in json.loads(printed)["checks"]]
    assert names == ["git", "home", "postgres", "nats", "sandbox", "model"] and KEY not in printed


@pytest.mark.parametrize(
    ("variable", "value", "cure"),
    [
        ("PATCHTRAIL_MODEL", "", "set PATCHTRAIL_MODEL"),
        ("OPENAI_API_KEY", "wrong-secret", "set OPENAI_API_KEY"),
        ("OPENAI_API_KEY", "secret\nmore", "OPENAI_API_KEY"),
        ("OPENAI_BASE_URL", "secret", "OPENAI_BASE_URL .* plain"),
        ("OPENAI_BASE_URL", "http://me:secret@127.0.0.1", "OPENAI_BASE_URL .* plain"),
    ],
)
def test_a_model_problem_names_its_cure_and_no_secret(monkeypatch, variable, value, cure):
    monkeypatch.setenv(variable, value)
    with pytest.raises(BadInput, match=cure) as problem:
        checks.model()
    assert "secret" not in str(problem.value)


def test_a_model_server_that_is_down_is_named(monkeypatch):
    with bind_loopback() as closed:
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
    with pytest.raises(BadInput, match=r"does not answer \(Connection refused\)"):
        checks.model()


def test_with_a_remote_gateway_only_git_and_its_token_are_needed(server, monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("PATCHTRAIL_URL", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setenv("PATCHTRAIL_TOKEN", KEY)
    assert doctor.run(Namespace(json=False)) == 0
    assert [line.split()[:2] for line in capsys.readouterr().out.splitlines()] == [["ok", "git"], ["ok", "gateway"]]
    monkeypatch.setenv("PATCHTRAIL_TOKEN", "wrong")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert doctor.run(Namespace(json=True)) == 2
    error = json.loads(capsys.readouterr().out)["error"]
    assert "no working git" in error and "set PATCHTRAIL_TOKEN" in error
