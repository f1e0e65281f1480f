"""High risk from any stage waits for an approval, which no answer can stand in for."""

import pytest

from tests.support.scripts import node, plan, small_fix

RISKY_PLAN = plan(node("portal/auth.py", risk="high"))


async def answered(site, run, **answer):
    """The run's report when it next comes to rest."""
    seen = (await site.post(f"/v1/runs/{run['run_id']}/resume", json=answer)).raise_for_status().json()
    if seen["task"]["status"] == "running":
        after = {"Last-Event-ID": str(run["version"])}
        async with site.stream("GET", f"/v1/runs/{run['run_id']}/events", headers=after) as stream:
            async for line in stream.aiter_lines():
                if '"type":"Asked"' in line:
                    break
    return await site.json(f"/v1/runs/{run['run_id']}")


@pytest.mark.parametrize(
    ("replies", "service"), [(small_fix("high"), "analyzer"), (small_fix(diagnosed={"risk": "high"}), "diagnoser")]
)
async def test_an_earlier_stages_high_risk_waits_whatever_the_plan_says(site, replies, service):
    run = await site.fix(replies)
    assert (run["task"]["needs_approval"], run["failure"]["service"]) == (True, service)
    assert (await answered(site, run, approve=True))["stop_reason"] == "completed"


async def test_no_answer_approves_even_if_the_next_plan_calls_itself_safe(site):
    run = await site.fix(small_fix(diagnosed={"risk": None}, plan=RISKY_PLAN))
    assert await answered(site, run, key="supplied-again-0123456789") == run
    site.model.script["plan"] = plan(node("portal/auth.py"))
    for message in ("is this ok", "yes", "approve"):
        run = await answered(site, run, message=message)
        assert run["task"]["needs_approval"]
    fork = await site.start(f"/v1/runs/{run['run_id']}/forks", {"at": "code"})
    assert (await site.rested(fork))["task"]["needs_approval"]
    assert "code" not in {request.stage for request in site.model.requests}
    assert (await answered(site, run, approve=True))["stop_reason"] == "completed"
    assert (await site.post(f"/v1/runs/{run['run_id']}/resume", json={"approve": True})).status_code == 409
