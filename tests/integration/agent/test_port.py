"""The model port alone, against each provider's stand-in."""

import json
import ssl

import pytest

from patchtrail.demo.scripted import ScriptedModel
from patchtrail_agent.messages import NO_PICTURES, Image, ModelRequest, StagePrompt, ToolResult, ToolSchema
from patchtrail_agent.providers import port
from patchtrail_agent.providers.call import Call, ModelError
from patchtrail_contracts.providers import PROVIDERS, Credential
from patchtrail_gateway.model_settings import keys_in, model_in
from tests.support.network_hosts import certify
from tests.support.scripts import call, reply
from tests.support.vendors import NAMES, stand_in

READ = reply(call("read", at="a.py"))
TOOL = ToolSchema("read", "Read.", {"type": "object", "properties": {"at": {"type": "string"}}})
REQUEST = ModelRequest(StagePrompt("The rules. " * 2000, ("The issue.",), "Read."), (TOOL,))
PICTURE = Image("image/png", b"\x89PNG a picture")
PLACE = {"Run": "1", "Stage": "code", "Node": "-", "Attempt": "1", "Turn": "1"}
every_vendor = pytest.mark.parametrize("name", NAMES)


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(port, "BACKOFF_S", (0.001,) * len(port.BACKOFF_S))
    monkeypatch.setattr(port, "FIRST_PAUSE_S", 0.0001)


def in_turn(*replies):
    remaining = list(replies)
    return {"code": [lambda _: remaining.pop(0)]}


def error(status, message, **fields):
    return {"status": status, "body": json.dumps({"error": {"message": message, **fields}})}


async def ask(variables, request=REQUEST, progress=None):
    model = model_in(variables)
    endpoint, headers = model.endpoint(model.name), {f"X-Patchtrail-{name}": value for name, value in PLACE.items()}
    credential = keys_in(variables, model).get(endpoint.server.url, Credential())
    seen = [] if progress is None else progress
    return await port.complete(
        Call(endpoint, credential, "key", headers, model.effort, model.output_limit, None, seen.append), request
    )


def bodies_of(vendor):
    bodies, check = [], vendor.check
    vendor.check = lambda body: (bodies.append(body), check(body))
    return bodies


def compatible(server):
    return {"PATCHTRAIL_MODEL": "own", "OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "a-key"}


@every_vendor
async def test_a_picture_goes_as_a_picture_and_the_next_turn_reads_all_from_the_cache(name):
    with stand_in(name)({"code": [READ]}) as vendor:
        request, progress = REQUEST._replace(images=(PICTURE,)), []
        first = await ask(vendor.variables, request, progress)
        history = (first, ToolResult(first.calls[0].call_id, "read", "A line."))
        second = await ask(vendor.variables, request._replace(history=history))
    assert [block.kind for block in vendor.prompts[0]] == ["tool", "text", "text", "image", "text"]
    assert second.usage.cached_tokens == first.usage.input_tokens
    assert list(dict.fromkeys(step.activity for step in progress)) == ["waiting", "reasoning", "writing"]


@every_vendor
async def test_a_rate_limit_with_no_header_and_an_overload_in_mid_stream_are_sat_out(name):
    with stand_in(name)({}) as vendor:
        # More of each than a server error is tried for.
        vendor.script = in_turn(*[vendor.error(429, "Slow down.")] * 6, *[READ | {"overloaded": True}] * 6, READ)
        progress = []
        assert (await ask(vendor.variables, progress=progress)).calls
    pauses = [step for step in progress if step.activity == "retrying"]
    assert (len(pauses), pauses[0].status) == (12, 429)


@every_vendor
async def test_a_cut_reply_and_a_refused_key_are_known_as_such(name):
    with stand_in(name)({"code": [READ | {"cut": True}]}) as vendor:
        assert (await ask(vendor.variables)).cut
        with pytest.raises(ModelError, match=f"refused the key.*{PROVIDERS[name].key_variables[0]}") as refusal:
            await ask(vendor.variables | {vendor.key_variable: "wrong"})
    assert "tried" not in str(refusal.value)


@every_vendor
async def test_an_effort_and_an_output_limit_reach_the_server(name):
    with stand_in(name)({"code": [READ]}) as vendor:
        bodies = bodies_of(vendor)
        await ask(vendor.variables)
        await ask(vendor.variables | {"PATCHTRAIL_EFFORT": "low", "PATCHTRAIL_OUTPUT_LIMIT": "23456"})
    usual, chosen = (json.dumps(body).lower() for body in bodies)
    assert '"low"' in chosen and "23456" in chosen and '"low"' not in usual
    assert name == "compatible" or "thinking" in usual or '"reasoning"' in usual


async def test_bedrock_signs_with_the_runs_own_access_key(monkeypatch):
    monkeypatch.setenv("AWS_BEARER_TOKEN_BEDROCK", "of-another-shell")
    with stand_in("bedrock")({"code": [READ]}) as vendor:
        vendor.has_key = lambda request: request.authorization.startswith("AWS4-HMAC-SHA256 Credential=THE-ID/")
        access = {vendor.key_variable: "", "AWS_ACCESS_KEY_ID": "THE-ID", "AWS_SECRET_ACCESS_KEY": "secret"}
        await ask(vendor.variables | access | {"AWS_SESSION_TOKEN": "session"})
    assert vendor.requests[0].headers["X-Amz-Security-Token"] == "session"


@pytest.mark.parametrize("profile", ["", "own"])
async def test_bedrock_with_no_key_takes_none_from_another_shell(profile, monkeypatch, tmp_path):
    keys = "[{0}]\naws_access_key_id = id-{0}\naws_secret_access_key = secret\n"
    (tmp_path / "credentials").write_text("".join(map(keys.format, ("default", "own", "other"))))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE"):
        monkeypatch.setenv(name, "other")
    with stand_in("bedrock")({"code": [READ]}) as vendor:
        vendor.has_key = lambda request: f"Credential=id-{profile or 'default'}/" in request.authorization
        await ask(vendor.variables | {vendor.key_variable: "", "AWS_PROFILE": profile})
    assert "X-Amz-Security-Token" not in vendor.requests[0].headers


async def test_a_delay_in_geminis_body_is_obeyed_and_one_past_the_limit_fails_at_once():
    def limited(delay):
        return error(
            429, "Slow.", code=429, details=[{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": delay}]
        )

    with stand_in("google")(in_turn(limited("0.1s"), limited("3600s"))) as vendor:
        progress = []
        with pytest.raises(ModelError, match="limiting the rate"):
            await ask(vendor.variables, progress=progress)
    assert [step.pause_s for step in progress if step.activity == "retrying"] == [0.1]


@pytest.mark.parametrize("name", ["openrouter", "openai", "anthropic", "compatible"])
async def test_an_error_inside_a_200_is_that_error(name):
    vendor = stand_in(name)(in_turn(error(200, "Insufficient credits.", code=402)))
    with vendor, pytest.raises(ModelError, match="no credit left"):
        await ask(vendor.variables)


@pytest.mark.parametrize("name", ["compatible", "anthropic", "google", "bedrock"])
async def test_an_untrusted_certificate_is_not_tried_again(name, tmp_path):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*certify(tmp_path, "127.0.0.1"))
    vendor = stand_in(name)({})
    vendor.socket = tls.wrap_socket(vendor.socket, server_side=True)
    with vendor, pytest.raises(ModelError, match="certificate that is not trusted") as refusal:
        await ask({name: value.replace("http:", "https:") for name, value in vendor.variables.items()})
    assert "tried" not in str(refusal.value)


@pytest.mark.parametrize("name", ["compatible", "google"])
async def test_a_key_follows_no_redirect(name):
    with stand_in(name)({"code": [READ]}) as other, stand_in(name)({}) as vendor:
        moved = {"Location": other.variables[other.url_variable] + other.path}
        vendor.script = {"code": [{"status": 307, "body": "", "headers": moved}]}
        with pytest.raises(ModelError, match=f"redirects.*{vendor.url_variable}"):
            await ask(vendor.variables)
    assert (len(vendor.requests), other.requests) == (1, [])


async def test_a_model_that_refuses_pictures_is_asked_without_them():
    def blind(request):
        return error(500, "image input is not supported") if "image_url" in str(request.body) else READ

    with ScriptedModel({"code": [blind]}) as server:
        assert (await ask(compatible(server), REQUEST._replace(images=(PICTURE,)))).refused_pictures
    assert NO_PICTURES in server.requests[-1].body["messages"][1]["content"]


@pytest.mark.parametrize("body", ["", "<html>", "[]", '{"choices": [7]}', '{"choices": null}'])
async def test_an_answer_that_is_no_reply_is_a_server_error(body):
    with ScriptedModel(in_turn({"status": 200, "body": body}, READ)) as server:
        assert (await ask(compatible(server))).calls


async def test_a_key_that_an_error_quotes_is_masked_before_the_error_is_shortened():
    key = "0123456789abcdef" * 30
    with ScriptedModel({"code": [error(401, f"No such key: {key}")]}) as server, pytest.raises(ModelError) as raised:
        await ask(compatible(server) | {"OPENAI_API_KEY": key})
    assert "No such key: [redacted]" in raised.value.said


async def test_a_compatible_servers_own_cost_is_used():
    with ScriptedModel(
        {"code": [READ | {"usage": {"prompt_tokens": 9, "completion_tokens": 9, "cost": 0.5}}]}
    ) as server:
        assert (await ask(compatible(server))).usage.cost_usd == 0.5
