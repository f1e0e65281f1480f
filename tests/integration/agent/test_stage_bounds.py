"""A stage takes only its own kind of result, and only one that holds."""

import pytest

from patchtrail_contracts.stages import Stage
from tests.support.scripts import call, node, patch, plan, reply, script


@pytest.mark.parametrize(
    ("stage", "replies", "owner", "reason"),
    [
        ("analyze", patch(), "analyzer", "field `kind`"),
        ("diagnose", [reply(call("submit", verdict="approve", reason="Fine."))], "diagnoser", "field `hypotheses`"),
        ("plan", plan(), "planner", "from 1 to"),
        ("plan", plan(node("a.py", after=[2]), node("b.py", after=[1])), "planner", "wait for each other"),
        ("code", [reply(call("submit", summary="Done."))], "coder", "changed nothing"),
        ("code", patch("pass", "tests/test_pages.py", "self.now = 0"), "coder", "frozen"),
        ("code", patch("PAGES = {1: 2, ", "portal/app.py", "PAGES = {"), "coder", "only portal/auth.py"),
    ],
)
async def test_replies_that_skip_a_stage_or_leave_their_bounds_deliver_nothing(demo_run, stage, replies, owner, reason):
    done = await demo_run.fix(script(**{stage: replies}))
    assert (done.task.status, done.failure.service) == ("failed", owner)
    assert reason in done.failure.reason
    assert demo_run.is_untouched()


async def test_a_reproduction_that_passes_on_the_base_is_sent_back(demo_run):
    [good] = script()["diagnose"]
    green = reply({**good["calls"][1], "tests": ["tests/test_pages.py::PageTests::test_a_visitor_goes_to_login"]})
    await demo_run.passes(Stage.DIAGNOSE, script(diagnose=[green, good]))
    [refusal] = demo_run.tool_results("diagnose")
    assert "1 passed" in refusal
