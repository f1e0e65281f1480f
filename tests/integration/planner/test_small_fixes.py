"""A small fix that is not of high risk is planned by rule, and anything else by a model."""

import pytest

from patchtrail_contracts.events import Planned
from tests.support.repos import git
from tests.support.scripts import (
    BUG,
    FIX,
    SMALL_FIX_TITLE,
    call,
    cause,
    node,
    plan,
    reply,
    small_fix,
    wrong_patch,
)

FOUR = ("app", "auth", "guard", "tokens")


async def test_a_small_fix_gets_its_plan_with_no_model_call(demo_run):
    done = await demo_run.fix(
        small_fix(
            "medium",
            {"risk": "medium"},
            code=[reply(call("edit", search=BUG, text=FIX), call("submit", summary="Awaited."))],
        )
    )
    assert done.task.status == "completed"
    assert demo_run.run.find(Planned)
    assert [request.stage for request in demo_run.model.requests] == [
        "analyze",
        "diagnose",
        "code",
        "challenge",
        "review",
    ]
    assert git(demo_run.repo, "log", "-1", "--format=%s", done.branch).decode().strip() == SMALL_FIX_TITLE


async def test_that_plan_binds_the_coder_to_its_files(demo_run):
    done = await demo_run.fix(small_fix(diagnosed={"files": ["portal/guard.py"]}))
    assert done.task.status == "failed"
    assert "only portal/guard.py" in done.failure.reason
    assert demo_run.is_untouched()


@pytest.mark.parametrize(
    ("analysed", "diagnosed"),
    [
        ("high", {}),
        ("low", {"risk": None}),
        ("low", {"files": ["auth.py"]}),
        ("low", {"files": [f"portal/{name}.py" for name in FOUR]}),
    ],
)
async def test_a_risky_or_larger_fix_is_planned_by_a_model_and_may_wait_for_approval(demo_run, analysed, diagnosed):
    done = await demo_run.fix(small_fix(analysed, diagnosed, plan=plan(node("portal/auth.py", risk="high"))))
    assert (done.task.status, done.failure.service) == ("waiting", "analyzer" if analysed == "high" else "planner")


async def test_after_a_failed_patch_a_model_plans(demo_run):
    assert (
        await demo_run.fix(small_fix(code_1=wrong_patch(), classify=cause("implementation")))
    ).task.status == "completed"
    assert [request.attempt for request in demo_run.model.requests if request.stage == "plan"] == [2]


async def test_files_that_a_later_plan_corrected_do_not_come_back_with_mended_tests(demo_run):
    stuck = [reply(call("give_up", reason="The cause is in another file."))]
    stages = {"code_1": stuck, "classify": cause("implementation")}
    stages["review_2"] = [reply(call("submit", verdict="redo_tests", reason="Too weak."))]
    stages["diagnose_3"] = [reply(call("submit"))]
    assert (
        await demo_run.fix(small_fix(diagnosed={"files": ["portal/guard.py"]}, **stages))
    ).task.status == "completed"
    assert [request.attempt for request in demo_run.model.requests if request.stage == "plan"] == [2, 3]
    # Tests that were blamed and come back unchanged are refused once.
    assert [request.turn for request in demo_run.requests("diagnose") if request.attempt == 3] == [1, 2]
