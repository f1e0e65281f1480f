"""A cause is confirmed only by evidence that bears on the fix."""

from patchtrail_contracts.events import Diagnosed, Reviewed
from patchtrail_contracts.stages import Stage
from tests.support.scripts import FIX, call, patch, reply, script

TEST, SUBMIT = script()["diagnose"][0]["calls"]
CAUSE = SUBMIT["hypotheses"][0]
TRIAL = patch()[0]["calls"][0]


def guessing(*changes):
    return SUBMIT | {"hypotheses": [CAUSE | change for change in changes]}


async def test_a_trial_fix_tries_the_test_and_the_check_and_is_thrown_away(demo_run):
    wrong = TEST | {"text": TEST["text"].replace("Dashboard for", "Page of")}
    mend = call("edit", path=TEST["path"], search="Page of", text="Dashboard for")
    diagnose = [reply(wrong, TRIAL, SUBMIT), reply(mend, guessing({"check": "ls"})), reply(SUBMIT)]
    await demo_run.passes(Stage.PLAN, script(diagnose=diagnose))
    *_, still_red, _, idle_check = demo_run.tool_results("diagnose")
    assert "Page of" in still_red and "exits 0" in idle_check
    assert demo_run.run.workspace.paths == (TEST["path"],)
    assert f"+{FIX}" in demo_run.prompts("plan")[0]


async def test_cited_code_that_the_red_test_never_runs_confirms_nothing(demo_run):
    demo_run.commit({"portal/unused.py": "def idle():\n    return 1\n"})
    elsewhere = {"evidence": ["portal/unused.py::idle"]}
    await demo_run.passes(
        Stage.DIAGNOSE, script(diagnose=[reply(TEST, guessing(elsewhere)), reply(guessing(elsewhere, {}))])
    )
    diagnosis = await demo_run.ledger.load(demo_run.run.result(Diagnosed).diagnosis)
    assert [hypothesis.confirmed for hypothesis in diagnosis.hypotheses] == [False, True]
    assert "load_page" in {call.caller.name for call in diagnosis.callers}


async def test_a_check_that_the_patch_does_not_change_needs_a_better_one(demo_run):
    review = [reply(call("submit", verdict="approve", check=check)) for check in ("", "pwd", "false", CAUSE["check"])]
    await demo_run.passes(Stage.REVIEW, script(diagnose=[reply(TEST, guessing({"check": "ls"}))], review=review))
    assert (await demo_run.ledger.load(demo_run.run.result(Reviewed).review)).cause_check == CAUSE["check"]


async def test_a_claim_that_the_patch_does_not_bear_out_stays_out_of_the_pull_request(demo_run):
    diagnose = [reply(TEST, guessing({}, {"claim": "The moon is full.", "check": "ls"}))]
    await demo_run.passes(Stage.DESCRIBE, script(diagnose=diagnose))
    body = await demo_run.pull_request_body()
    assert "without awaiting" in body and "moon" not in body
