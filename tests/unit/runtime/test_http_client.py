import socket

import pytest

from patchtrail.cli.gateway_client import Gateway
from patchtrail_contracts.errors import BadInput
from patchtrail_runtime.http_client import RequestFailed, http_request
from tests.support.http_server import answering


@pytest.fixture(autouse=True)
def no_proxy_variables(monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)


def get(url, timeout_s=10, **options):
    with http_request("GET", url, timeout_s=timeout_s, **options) as response:
        return response.status, response.read()


def test_the_token_does_not_follow_a_redirect():
    with answering(body=b"moved") as second, answering(302, headers={"Location": second.url}) as first:
        assert get(first.url, token="the-token") == (200, b"moved")
    assert first.received[0]["Authorization"] == "Bearer the-token"
    assert "Authorization" not in second.received[0]


def test_the_gateway_client_follows_no_redirect():
    with answering() as second, answering(302, headers={"Location": second.url}) as first:
        gateway = Gateway(first.url, "the-token", local=False)
        with pytest.raises(BadInput, match="answered 302"):
            gateway.get("/runs", bytes)
    assert not second.received


def test_a_proxy_is_used_but_never_for_the_local_stack(monkeypatch):
    with answering(body=b"proxied") as proxy, answering(body=b"direct") as server:
        monkeypatch.setenv("http_proxy", proxy.url)
        assert get(server.url) == (200, b"proxied")
        assert Gateway(server.url, "the-token", local=True).get("/runs", bytes) == b"direct"


def test_an_error_status_raises_unless_any_status_is_wanted():
    with answering(404, b"gone") as server:
        assert get(server.url, any_status=True) == (404, b"gone")
        with pytest.raises(RequestFailed, match="404"):
            get(server.url)


def test_a_silent_server_times_out():
    with socket.create_server(("127.0.0.1", 0)) as silent, pytest.raises(RequestFailed, match="timed out"):
        get(f"http://127.0.0.1:{silent.getsockname()[1]}", timeout_s=0.05)


def test_a_malformed_token_is_not_quoted():
    with answering() as server, pytest.raises(RequestFailed, match="malformed") as failure:
        get(server.url, token="first\nsecond")
    assert "first" not in str(failure.value)
