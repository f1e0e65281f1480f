"""A small fix of low risk is planned by rule, and anything else by a model."""

import pytest

from patchtrail.demo.scripted import ScriptedModel
from tests.support.repos import git
from tests.support.scripts import BUG, FIX, call, cause, node, plan, reply, script, wrong_patch

FOUR = ("app", "auth", "guard", "tokens")
TITLE = "Wait for the new token"


def small(analysed="low", diagnosed=None, **stages):
    [analysis], (edit, diagnosis) = script()["analyze"][0]["calls"], script()["diagnose"][0]["calls"]
    sketch = {"title": TITLE, "files": ["portal/auth.py"], "risk": "low"} | (diagnosed or {})
    return script(analyze=[reply(analysis | {"risk": analysed})], diagnose=[reply(edit, diagnosis | sketch)], **stages)


def test_a_small_fix_gets_its_plan_with_no_model_call(project):
    done = project.fix(small(code=[reply(call("edit", search=BUG, text=FIX), call("submit", summary="Awaited."))]))
    assert done.status == 0
    assert "plan" in project.stages(done.json["run_id"])
    assert [request.stage for request in project.model.requests] == ["analyze", "diagnose", "code", "review"]
    assert git(project.repo, "log", "-1", "--format=%s", done.json["branch"]).decode().strip() == TITLE


def test_that_plan_binds_the_coder_to_its_files(project):
    done = project.fix(small(diagnosed={"files": ["portal/guard.py"]}))
    assert done.status == 1
    assert "only portal/guard.py" in done.json["failure"]["reason"]
    assert project.is_untouched()


@pytest.mark.parametrize(
    ("analysed", "diagnosed"),
    [
        ("high", {}),
        ("low", {"risk": "medium"}),
        ("low", {"risk": None}),
        ("low", {"files": ["auth.py"]}),
        ("low", {"files": [f"portal/{name}.py" for name in FOUR]}),
    ],
)
def test_a_risky_or_larger_fix_is_planned_by_a_model_and_may_wait_for_approval(project, analysed, diagnosed):
    done = project.fix(small(analysed, diagnosed, plan=plan(node("portal/auth.py", risk="high"))))
    assert (done.status, done.json["failure"]["service"]) == (3, "planner")


def test_after_a_failed_patch_a_model_plans(project):
    assert project.fix(small(code_1=wrong_patch(), classify=cause("implementation"))).status == 0
    assert [request.attempt for request in project.model.requests if request.stage == "plan"] == [2]


def test_a_fork_cannot_shed_the_approval_that_its_parent_waits_for(project):
    risky = small(
        code_1=wrong_patch(), classify=cause("implementation"), plan=plan(node("portal/auth.py", risk="high"))
    )
    waiting = project.fix(risky)
    assert waiting.status == 3
    with ScriptedModel(risky | {"code@1": risky["code"]}) as model:
        assert project.cli("fork", waiting.json["run_id"], "--at", "plan", "--json", model=model).status == 3


def test_files_that_a_later_plan_corrected_do_not_come_back_with_mended_tests(project):
    stuck = [reply(call("give_up", reason="The cause is in another file."))]
    stages = {"code_1": stuck, "classify": cause("implementation")}
    stages["review_2"] = [reply(call("submit", verdict="redo_tests", reason="Too weak."))]
    stages["diagnose_3"] = [reply(call("submit"))]
    assert project.fix(small(diagnosed={"files": ["portal/guard.py"]}, **stages)).status == 0
    assert [request.attempt for request in project.model.requests if request.stage == "plan"] == [2, 3]
    assert "found wanting" in project.prompts("diagnose")[2]
