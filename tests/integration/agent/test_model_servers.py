"""Model servers as they really are."""

import json
import re
import threading

import msgspec
import pytest

from patchtrail import demo
from patchtrail.cli.progress import Progress
from patchtrail_agent import model_call
from patchtrail_agent.providers import port
from patchtrail_contracts.artifacts import Picture
from patchtrail_contracts.stages import Stage
from patchtrail_gateway.api.messages import event_message
from patchtrail_gateway.issues import read_issue
from tests.support.scripts import call, reply, script
from tests.support.vendors import stand_in

[ANALYSIS] = script()["analyze"]
HTML = {"status": 200, "body": "<html>"}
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


@pytest.mark.parametrize(
    ("field", "thought"),
    [("reasoning_content", "Look."), ("reasoning", "Look."), ("reasoning_details", [{"data": "x"}])],
)
async def test_a_strict_server_gets_no_optional_parameter_and_its_reasoning_back(demo_run, field, thought):
    def strict(request):
        if request.body.keys() != {"model", "messages", "tools"}:
            return error(400, "unsupported parameter")
        if request.turn == 1:
            return READ | {"message": {field: thought}}
        returned = request.body["messages"][2].get(field) == thought
        return ANALYSIS if returned else error(400, f"{field} must be passed back")

    await demo_run.passes(Stage.ANALYZE, script(analyze=[strict]))


CUT_OFF = {"message": {"tool_calls": [{"id": "a", "function": {"name": "submit", "arguments": '{"kind": "b'}}]}}
BAD_REPLIES = {
    "not valid": CUT_OFF,
    "without calling a tool": {"content": "I have fixed it, and all tests pass."},
    "I cannot help with that.": {"message": {"refusal": "I cannot help with that."}},
    "(empty reply)": {"content": ""},
    "same call again": READ,
    "no tool named": reply(call("bash", command="ls")),
}


@pytest.mark.parametrize("reason", BAD_REPLIES)
async def test_bad_replies_get_a_bounded_repair_and_then_a_named_failure(demo_run, reason):
    done = await demo_run.fix(script(analyze=[BAD_REPLIES[reason]]))
    assert (done.task.status, done.failure.service) == ("failed", "analyzer")
    assert reason in done.failure.reason
    assert done.usage.model_calls == len(demo_run.model.requests) <= 4
    assert done.usage.input_tokens > 0
    assert_valid_history(demo_run.model.requests[-1].body["messages"])


async def test_a_run_recovers_from_bad_replies_a_rate_limit_and_a_server_error(demo_run):
    flaky = first(error(429, "slow down", **{"Retry-After": "0.2"}), error(503, "overloaded"), HTML, ANALYSIS)
    await demo_run.passes(Stage.ANALYZE, script(analyze=[CUT_OFF, flaky]))


@pytest.mark.parametrize("header", [{"Retry-After": "0.01"}, {"retry-after-ms": "10"}])
async def test_a_rate_limit_is_waited_out_for_as_long_as_the_server_asks(demo_run, header):
    await demo_run.passes(Stage.ANALYZE, script(analyze=[first(*[error(429, "slow down", **header)] * 8, ANALYSIS)]))


async def test_a_server_that_fails_for_ever_ends_the_run_and_rolls_back(demo_run, monkeypatch):
    monkeypatch.setattr(port, "BACKOFF_S", (0.01,) * len(port.BACKOFF_S))
    done = await demo_run.fix(script(code=[error(500, "broken")]), delivery="in_place")
    assert (done.task.status, done.failure.kind) == ("failed", "environment")
    assert "500" in done.failure.reason
    assert done.finalization.rollback.status == "completed"
    assert demo_run.is_untouched()


async def test_a_refused_key_fails_at_once(demo_run):
    done = await demo_run.fix(script(analyze=[error(401, "bad key")]))
    assert "OPENAI_API_KEY" in done.failure.reason
    assert len(demo_run.model.requests) == 1


async def test_a_context_that_is_too_long_loses_old_tool_output(demo_run):
    def narrow(request):
        return error(400, "maximum context length exceeded") if "class Session" in str(request.body) else ANALYSIS

    await demo_run.passes(Stage.ANALYZE, script(analyze=[READ, narrow]))
    assert_valid_history(demo_run.requests("analyze")[-1].body["messages"])


async def test_a_server_that_cuts_the_prompt_is_named(demo_run):
    long_read = reply(*[call("read", at="portal/auth.py")] * 20)
    done = await demo_run.fix(
        script(analyze=[long_read, ANALYSIS | {"usage": {"prompt_tokens": 2048, "completion_tokens": 9}}])
    )
    assert "OLLAMA_CONTEXT_LENGTH" in done.failure.reason
    assert done.usage.model_calls == 2


async def test_reasoning_that_a_server_does_not_count_is_no_sign_of_a_cut(demo_run):
    thoughtful = READ | {"message": {"reasoning_content": "Let me think. " * 3000}}
    await demo_run.passes(
        Stage.ANALYZE,
        script(analyze=[thoughtful, ANALYSIS | {"usage": {"prompt_tokens": 5000, "completion_tokens": 9}}]),
    )


async def test_a_call_written_as_json_is_run_and_other_markup_names_the_servers_cure(demo_run):
    written = {"content": '<tool_call>{"name": "read", "arguments": {"at": "portal/auth.py"}}</tool_call>'}
    done = await demo_run.fix(script(analyze=[written, {"content": "<function=read><parameter=at>a</parameter>"}]))
    assert "class Session" in demo_run.tool_results("analyze")[0]
    assert "--tool-call-parser" in done.failure.reason


async def test_replies_that_are_all_cut_name_the_limit(demo_run):
    done = await demo_run.fix(stand_in("compatible")(script(analyze=[ANALYSIS | {"cut": True}])))
    assert "PATCHTRAIL_OUTPUT_LIMIT" in done.failure.reason


async def test_a_slow_reply_and_a_pause_are_shown_while_they_last(demo_run, monkeypatch, capsys):
    monkeypatch.setattr(model_call, "PROGRESS_S", 0.01)
    vendor = stand_in("compatible")(script(analyze=[first(error(429, "Wait.", **{"Retry-After": "0.3"}), ANALYSIS)]))
    stream, seen, append = vendor.stream, threading.Event(), model_call._append

    def held_back(answer):
        first_event, *rest = stream(answer)
        yield first_event
        seen.wait(30)
        yield from rest

    async def noticing(job, event, key):
        await append(job, event, key)
        if event.activity == "reasoning":
            seen.set()

    vendor.stream = held_back
    monkeypatch.setattr(model_call, "_append", noticing)
    await demo_run.passes(Stage.ANALYZE, vendor)
    progress = Progress()
    for record in await demo_run.ledger.history(demo_run.run.id):
        progress.show(msgspec.to_builtins(event_message(record)))
    assert re.search(r"(?s)analyze.*retrying.*answered 429.*analyze.*reasoning, \d+ tokens", capsys.readouterr().err)


async def test_pictures_are_sent_to_a_model_that_sees_and_declared_unread_for_one_that_does_not(demo_run):
    def blind(request):
        return error(400, "this model has no vision") if "image_url" in str(request.body) else script()["review"][0]

    picture = Picture("image/png", demo_run.ledger.keep_bytes(b"\x89PNG a picture"), "shot.png")
    await demo_run.fix(script(review=[blind]), issue=read_issue(str(demo.ISSUE)).replace(pictures=(picture,)))
    parts = demo_run.requests("analyze")[0].body["messages"][1]["content"]
    assert [part["image_url"]["url"] for part in parts if "text" not in part] == [
        "data:image/png;base64,iVBORyBhIHBpY3R1cmU="
    ]
    assert "`shot.png` was not read: scripted cannot see pictures" in await demo_run.pull_request_body()
