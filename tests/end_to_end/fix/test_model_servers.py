"""Model servers as they really are."""

import json
import ssl

import pytest

from patchtrail.demo.scripted import ScriptedModel
from tests.support.network_hosts import certify
from tests.support.scripts import call, reply, script

[ANALYSIS] = script()["analyze"]
READ = reply(call("read", at="portal/auth.py"))


def error(status, message, **headers):
    return {"status": status, "body": json.dumps({"error": {"message": message}}), "headers": headers}


def first(*answers):
    """Each answer once, in order, for retries of one turn."""
    remaining = list(answers)
    return lambda _request: remaining.pop(0)


def assert_valid_history(messages):
    called = [one["id"] for message in messages for one in message.get("tool_calls", [])]
    assert called == [message["tool_call_id"] for message in messages if message["role"] == "tool"]
    for message in messages:
        assert message.get("content") or message.get("tool_calls")
        for one in message.get("tool_calls", []):
            assert isinstance(json.loads(one["function"]["arguments"]), dict)


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
def test_a_strict_server_gets_no_optional_parameter_and_its_reasoning_back(project, field):
    def strict(request):
        if request.body.keys() != {"model", "messages", "tools"}:
            return error(400, "unsupported parameter")
        if request.turn == 1:
            return READ | {"message": {field: "Let me look."}}
        returned = request.body["messages"][2].get(field) == "Let me look."
        return ANALYSIS if returned else error(400, f"{field} must be passed back")

    assert project.fix(script(analyze=[strict])).status == 0


CUT_OFF = {"message": {"tool_calls": [{"id": "a", "function": {"name": "submit", "arguments": '{"kind": "b'}}]}}
BAD_REPLIES = {
    "not valid": CUT_OFF,
    "without calling a tool": {"content": "I have fixed it, and all tests pass."},
    "I cannot help with that.": {"message": {"refusal": "I cannot help with that."}},
    "answered without": {"status": 200, "body": ""},
    "same call again": READ,
    "no tool named": reply(call("bash", command="ls")),
}


@pytest.mark.parametrize("reason", BAD_REPLIES)
def test_bad_replies_get_a_bounded_repair_and_then_a_named_failure(project, reason):
    done = project.fix(script(analyze=[BAD_REPLIES[reason]]))
    assert (done.status, done.json["failure"]["service"]) == (1, "analyzer")
    assert reason in done.json["failure"]["reason"]
    assert done.json["usage"]["model_calls"] == len(project.model.requests) <= 4
    assert done.json["usage"]["input_tokens"] > 0
    assert_valid_history(project.model.requests[-1].body["messages"])


def test_a_run_recovers_from_bad_replies_a_rate_limit_and_a_server_error(project):
    flaky = first(error(429, "slow down", **{"Retry-After": "0.2"}), error(503, "overloaded"), ANALYSIS)
    assert project.fix(script(analyze=[CUT_OFF, {"status": 200, "body": "<html>"}, flaky])).status == 0


@pytest.mark.parametrize("header", [{"Retry-After": "0.01"}, {"retry-after-ms": "10"}])
def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_asks(project, header):
    assert project.fix(script(analyze=[first(*[error(429, "slow down", **header)] * 8, ANALYSIS)])).status == 0


def test_a_server_that_fails_for_ever_ends_the_run_and_rolls_back(project):
    done = project.fix(script(code=[error(500, "broken")]), "--in-place")
    assert (done.status, done.json["failure"]["class"]) == (1, "environment")
    assert "500" in done.json["failure"]["reason"]
    assert done.json["finalization"]["rollback"]["status"] == "completed"
    assert project.is_untouched()


def test_a_refused_key_fails_at_once(project):
    done = project.fix(script(analyze=[error(401, "bad key")]))
    assert "OPENAI_API_KEY" in done.json["failure"]["reason"]
    assert len(project.model.requests) == 1


def test_a_context_that_is_too_long_loses_old_tool_output(project):
    def narrow(request):
        return error(400, "maximum context length exceeded") if "class Session" in str(request.body) else ANALYSIS

    assert project.fix(script(analyze=[READ, narrow])).status == 0
    assert_valid_history([r for r in project.model.requests if r.stage == "analyze"][-1].body["messages"])


def test_a_server_that_cuts_the_prompt_is_named(project):
    long_read = reply(*[call("read", at="portal/auth.py")] * 20)
    done = project.fix(script(analyze=[long_read, ANALYSIS | {"usage": {"prompt_tokens": 2048}}]))
    assert "cut the prompt" in done.json["failure"]["reason"]


def test_reasoning_that_a_server_does_not_count_is_no_sign_of_a_cut(project):
    thoughtful = READ | {"message": {"reasoning_content": "Let me think. " * 3000}}
    assert project.fix(script(analyze=[thoughtful, ANALYSIS | {"usage": {"prompt_tokens": 2048}}])).status == 0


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
    assert [request.body["model"] for request in project.model.requests] == ["scripted"] * 4 + ["gpt-4o"]
    assert 0 < done.json["usage"]["cost_usd"] < 0.05


def test_a_proxy_in_the_environment_is_used_for_a_model_that_is_not_local(project):
    project.cli("down")
    with ScriptedModel(script()) as proxy:
        variables = {"OPENAI_BASE_URL": "http://model.invalid/v1", "HTTP_PROXY": proxy.url.removesuffix("/v1")}
        done = project.fix({}, env=variables)
    project.cli("down")
    assert (done.status, len(proxy.requests)) == (0, 5)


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
    assert (done.status, len(model.requests)) == (0, 5)
