"""What one stage learns reaches the next ones and the pull request."""

from patchtrail_contracts.stages import Stage
from tests.support.scripts import BUG, FIX, call, cause, node, patch, plan, reply, script

EDIT = patch()[0]["calls"][0]


def note(kind, text):
    return {"kind": kind, "text": text}


async def test_facts_gaps_and_reads_travel_on(demo_run):
    demo_run.commit({"portal/far.py": "ANSWER = 'read only once'\n"})
    edit, submit = script()["diagnose"][0]["calls"]
    found = [note("fact", "Tokens last an hour."), note("gap", "Logout may race too.")]
    stages = {
        "diagnose": [reply(call("read", at="portal/far.py")), reply(edit, submit | {"notes": found})],
        "code": [reply(EDIT, call("submit", summary="Awaited.", notes=[note("gap", "Two tabs refresh twice.")]))],
        "review": [reply(call("submit", verdict="approve", closed=[1]))],
    }
    await demo_run.passes(Stage.DESCRIBE, script(**stages))
    assert all(text in demo_run.prompts("code")[0] for text in ("last an hour", "may race", "read only once"))
    assert "Two tabs" in demo_run.prompts("review")[0] and "Awaited." in demo_run.prompts("review")[0]
    body = await demo_run.pull_request_body()
    assert "Two tabs refresh twice." in body and "Tokens last an hour." in body and "may race" not in body


async def test_a_criterion_that_is_known_to_be_unmet_is_not_approved(demo_run):
    stages = {
        "code_1": [reply(EDIT, call("submit", summary="Half.", notes=[note("unmet", "Long pauses still fail.")]))],
        "review_1": [
            reply(call("submit", verdict="approve", closed=[1])),
            reply(call("submit", verdict="redo_patch", reason="Finish it.")),
        ],
        "review_2": [reply(call("submit", verdict="approve", unmet=[1])), *script()["review"]],
    }
    await demo_run.passes(Stage.REVIEW, script(**stages))
    assert [request.attempt for request in demo_run.requests("review")] == [1, 1, 2, 2]
    assert "Long pauses still fail." in demo_run.prompts("plan")[1]


async def test_a_replan_sees_every_node_of_the_last_attempt(demo_run):
    stages = {
        "plan_1": plan(node("portal/auth.py"), node("portal/guard.py")),
        "code/T1@1": patch("            pass  # first node"),
        "code/T2@1": patch("# second node\nasync def route_guard", "portal/guard.py", "async def route_guard"),
        "code_2": [
            reply(call("run", command="git apply /tmp/last-attempt.diff; grep -r ' node' portal")),
            *patch(search="            pass  # first node"),
        ],
    }
    await demo_run.passes(Stage.COMPARE, script(classify=cause("implementation"), **stages))
    assert all(text in demo_run.prompts("plan")[1] for text in ("+            pass  # first node", "+# second node"))


async def test_a_nodes_check_must_pass(demo_run):
    checked = plan(node("portal/auth.py") | {"check": "! grep -q NOT_YET portal/auth.py"})
    first = patch(f"{FIX}  # NOT_YET", search=BUG)
    await demo_run.passes(Stage.CODE, script(plan=checked, code=[*first, *patch("", search="  # NOT_YET")]))
    assert len(demo_run.requests("code")) == 2


async def test_one_test_that_keeps_failing_is_a_repeat_whatever_else_fails(demo_run):
    edit, submit = script()["diagnose"][0]["calls"]
    second = '    def test_marked(self):\n        self.assertIn("# tried", open("portal/auth.py").read())\n\n'
    stages = {
        "diagnose": [reply(edit | {"text": second + edit["text"]}, submit)],
        "code": patch("            pass  # tried"),
        "code_2": patch("            pass"),
    }
    done = await demo_run.fix(script(classify=cause("implementation"), **stages))
    assert len({attempt.failure.reason for attempt in demo_run.run.failed_attempts}) == 2
    assert (done.task.status, done.failure.kind, demo_run.run.attempt) == ("waiting", "repeated", 3)
