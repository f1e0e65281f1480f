import json
import threading
from argparse import Namespace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from patchtrail.cli.commands import doctor
from patchtrail.cli.doctor import checks
from patchtrail.local.servers.addresses import bind_loopback
from patchtrail_contracts.errors import BadInput
from tests.support.vendors import NAMES, stand_in

KEY = "the-right-key"
CALL = (200, {"choices": [{"message": {"tool_calls": [{"function": {"name": "ready"}}]}}]})
MODELS = {
    "small": CALL,
    "unlisted": CALL,
    "talker": (200, {"choices": [{"message": {"content": "Hello."}}]}),
    "busy": (429, {"error": "Slow down."}),
    "plain": (400, {"error": "plain does not support tools, secret"}),
    "dear": (429, {"error": {"code": "insufficient_quota"}}),
}


class ModelServer(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, {"data": [{"id": name} for name in MODELS if name != "unlisted"]})

    def do_POST(self):
        name = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["model"]
        self.answer(*MODELS.get(name, (404, {"error": "The model does not exist."})))

    def answer(self, status, body):
        offered = self.headers["Authorization"]
        if not self.path.startswith("/v1/"):
            status, body = 404, "Not found"
        self.send_response(status if offered == f"Bearer {KEY}" else 401, f"You sent {offered}")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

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
        ("PATCHTRAIL_MODEL", "smal", "no model `smal`.* PATCHTRAIL_MODEL; the nearest is `small`"),
        ("PATCHTRAIL_MODEL_CODER", "plain", "refuses tool calls.* PATCHTRAIL_MODEL_CODER"),
        ("PATCHTRAIL_MODEL", "dear", "no credit left"),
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


@pytest.mark.parametrize(
    ("name", "said"), [("unlisted", "calls tools"), ("talker", "did not call the tool"), ("busy", "HTTP 429")]
)
def test_a_model_that_may_work_passes_with_what_was_seen(monkeypatch, name, said):
    monkeypatch.setenv("PATCHTRAIL_MODEL", name)
    assert said in checks.model()


@pytest.mark.parametrize("name", NAMES)
def test_each_provider_is_asked_through_its_own_api(monkeypatch, name):
    with stand_in(name)({"doctor": [{"calls": [{"tool": "ready"}]}]}) as vendor:
        for variable, value in vendor.variables.items():
            monkeypatch.setenv(variable, value)
        assert "calls tools" in checks.model()


def test_an_address_that_lacks_its_version_is_named(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}")
    with pytest.raises(BadInput, match="ends in /v1"):
        checks.model()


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


def test_a_git_that_is_too_old_is_named(tmp_path, monkeypatch):
    (tmp_path / "git").write_text("#!/bin/sh\necho git version 2.31.1\n")
    (tmp_path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BadInput, match="upgrade git"):
        checks.git()
