"""The options and variables that choose a model, limit its use and say how to reach it."""

import ssl

import pytest

from patchtrail.demo.scripted import ScriptedModel
from tests.support.network_hosts import certify
from tests.support.scripts import script

[ANALYSIS] = script()["analyze"]


def test_calls_with_no_usage_and_no_known_price_still_spend_the_budget(project):
    done = project.fix(script(analyze=[ANALYSIS | {"usage": None}]), "--budget", "0.001")
    assert (done.status, done.json["stop_reason"]) == (1, "max_iterations")
    assert "budget" in done.json["failure"]["reason"]
    assert (done.json["usage"]["model_calls"], done.json["usage"]["cost_usd"]) == (1, None)


@pytest.mark.parametrize(("setting", "value"), [("max_tokens", "4000"), ("max_minutes", "0.0001")])
def test_tokens_and_time_are_bounded(project, setting, value):
    done = project.fix(script(), env={f"PATCHTRAIL_{setting.upper()}": value})
    assert (done.status, done.json["stop_reason"]) == (1, "max_iterations")
    assert setting in done.json["failure"]["reason"]


def test_a_model_per_stage_and_its_price(project):
    done = project.fix(script(), env={"PATCHTRAIL_MODEL_REVIEWER": "gpt-4o", "PATCHTRAIL_PRICE": "0,0"})
    assert [request.body["model"] for request in project.model.requests] == ["scripted"] * 5 + ["gpt-4o"]
    assert 0 < done.json["usage"]["cost_usd"] < 0.05


def test_a_proxy_in_the_environment_is_used_for_a_model_that_is_not_local(project):
    project.cli("down")
    with ScriptedModel(script()) as proxy:
        variables = {"OPENAI_BASE_URL": "http://model.invalid/v1", "HTTP_PROXY": proxy.url.removesuffix("/v1")}
        done = project.fix({}, env=variables)
    project.cli("down")
    assert (done.status, len(proxy.requests)) == (0, 6)


def test_a_company_certificate_is_trusted_and_no_proxy_is_asked_for_a_local_model(project, tmp_path):
    certificate, key = certify(tmp_path, "127.0.0.1")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    model = ScriptedModel(script())
    model.socket = tls.wrap_socket(model.socket, server_side=True)
    project.cli("down")
    with model, ScriptedModel({}) as proxy:
        variables = {"OPENAI_BASE_URL": model.url.replace("http", "https"), "SSL_CERT_FILE": str(certificate)}
        done = project.fix({}, env=variables | {"HTTPS_PROXY": proxy.url.removesuffix("/v1"), "NO_PROXY": ""})
    project.cli("down")
    assert (done.status, len(model.requests)) == (0, 6)
