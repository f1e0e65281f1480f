"""A whole fix over each provider's API, against a stand-in that holds every request to that vendor's rules."""

import pytest

from patchtrail import demo
from patchtrail_contracts.artifacts import Issue
from patchtrail_contracts.events import StepRecorded
from patchtrail_contracts.stages import Stage
from tests.support.scripts import call, reply, script
from tests.support.vendors import NAMES, stand_in
from tests.support.vendors.chat import OpenRouter

[ANALYSIS] = script()["analyze"]
READ = reply(call("read", at="portal/auth.py"), call("read", at="portal/guard.py"))
#: No vendor caches a short prompt.
LONG_ISSUE = Issue("A refresh signs me out", demo.ISSUE.read_text() + "\nGET /portal answered 302." * 700)
#: Dollars per million tokens of input, cache reads, cache writes and output, as the price list has them.
PRICES = {
    "openai": (2, 0.1, 2.5, 10),
    "azure": (2, 0.1, 2.5, 10),
    "anthropic": (2, 0.1, 2.5, 10),
    "bedrock": (2, 0.1, 2.5, 10),
    "google": (2, 0.2, 0, 12),
    "compatible": (1, 0.25, 0, 4),
}


def cost_by_hand(name, bill):
    if name == "openrouter":
        return OpenRouter.COST_OF_A_CALL
    return sum(tokens * price for tokens, price in zip(bill, PRICES[name], strict=False)) / 1e6


@pytest.mark.parametrize("name", NAMES)
async def test_a_fix_is_accepted_hits_the_cache_and_costs_what_was_billed(demo_run, name):
    vendor = stand_in(name)(script(analyze=[READ, ANALYSIS], code=[READ, *script()["code"]]))
    price = {"PATCHTRAIL_PRICE": "1,4,0.25"} if name == "compatible" else {}
    done = await demo_run.fix(vendor, variables=price, issue=LONG_ISSUE)
    assert (vendor.refusals, done.task.status) == ([], "completed"), done.failure
    assert done.usage.input_tokens == sum(bill.input for bill in vendor.bills)
    assert done.usage.output_tokens == sum(bill.output for bill in vendor.bills)
    assert done.usage.cost_usd == pytest.approx(sum(cost_by_hand(name, bill) for bill in vendor.bills), abs=1e-6)
    assert vendor.hit_rate >= 0.95


async def test_each_stage_may_have_its_own_provider_whose_key_and_headers_no_other_sees(demo_run, monkeypatch):
    for variable in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(variable, "X-Gateway: secret-of-another-shell")
    monkeypatch.setenv("OPENAI_ORG_ID", "secret-of-an-account")
    with stand_in("openrouter")(script(), "secret-of-openrouter") as diagnoser:
        variables = diagnoser.variables | {"PATCHTRAIL_MODEL_DIAGNOSER": diagnoser.model}
        analyzer = stand_in("anthropic")(script(), "secret-of-anthropic")
        variables |= analyzer.variables | {"OPENROUTER_CUSTOM_HEADERS": "X-Team: secret-header\nX-Other: 1"}
        await demo_run.passes(Stage.DIAGNOSE, analyzer, variables=variables)

    def secrets(vendor):
        values = (value for request in vendor.requests for value in request.headers.values())
        return {value.removeprefix("Bearer ") for value in values if "secret" in value}

    assert [[request.stage for request in one.requests] for one in (analyzer, diagnoser)] == [["analyze"], ["diagnose"]]
    assert secrets(analyzer) == {"secret-of-anthropic"}
    assert secrets(diagnoser) == {"secret-of-openrouter", "secret-header"}
    steps = [await demo_run.ledger.read(step.result) for step in await demo_run.events(StepRecorded)]
    assert "secret-" not in str([await demo_run.ledger.history(demo_run.run.id), steps])


@pytest.mark.parametrize("name", ["openai", "anthropic"])
async def test_a_cut_reply_is_not_run_and_a_long_conversation_is_compacted(demo_run, name):
    too_long = {"status": 400, "body": '{"error": {"message": "prompt is too long: 250000 tokens > 200000 maximum"}}'}
    vendor = stand_in(name)(script(analyze=[READ, ANALYSIS | {"cut": True}, too_long, READ, ANALYSIS]))
    await demo_run.passes(Stage.ANALYZE, vendor)
    _, whole, after_the_cut, compacted, _ = demo_run.prompts("analyze")
    assert "cut off" in after_the_cut and "cut off" not in whole
    assert "class Session" in whole and "class Session" not in compacted and "portal/guard.py" in compacted
    assert (vendor.refusals, demo_run.run.usage.model_calls) == ([], 4)


async def test_a_reply_that_breaks_off_is_paid_for(demo_run):
    replies = [ANALYSIS | {"overloaded": True}, ANALYSIS]
    vendor = stand_in("compatible")(script(analyze=[lambda _: replies.pop(0)]))
    await demo_run.passes(Stage.ANALYZE, vendor, variables={"PATCHTRAIL_PRICE": "1,4,0.25"})
    [whole] = vendor.bills
    assert demo_run.run.usage.model_calls == 2
    assert demo_run.run.usage.cost_usd > cost_by_hand("compatible", whole) + whole.input / 2e6


async def test_tokens_that_are_read_from_the_cache_do_not_count_against_the_cap(demo_run):
    cached = {"prompt_tokens": 90_000, "completion_tokens": 9, "prompt_tokens_details": {"cached_tokens": 89_000}}
    await demo_run.passes(
        Stage.ANALYZE, script(analyze=[READ | {"usage": cached}, ANALYSIS | {"usage": cached}]), max_tokens=50_000
    )
    assert demo_run.run.usage.cached_tokens == 178_000
