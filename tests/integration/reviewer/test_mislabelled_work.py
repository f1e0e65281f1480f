"""Calling an issue documentation or a refactor is no way round a red test."""

from patchtrail_contracts.events import Reviewed, TestsCompared
from patchtrail_contracts.stages import Stage
from tests.support.scripts import BUG, call, node, patch, plan, reply, script

ANALYSIS = script()["analyze"][0]["calls"][0]
GUESS = {"claim": "It is there.", "evidence": ["portal/auth.py::Auth"], "check": "grep -q Auth portal/auth.py"}
NO_REPRODUCTION = [reply(call("submit", tests=[], hypotheses=[GUESS]))]
UNTESTED = "\n    def sign_out(self, cookie):\n        del self.sessions[cookie]\n"


def taken_for(kind, **stages):
    return script(analyze=[reply(ANALYSIS | {"kind": kind})], diagnose=NO_REPRODUCTION, **stages)


async def first_remark(demo_run, rule):
    reviews = [await demo_run.ledger.load(event.review) for event in await demo_run.events(Reviewed)]
    return next(remark.message for review in reviews for remark in review.remarks if remark.source == rule)


async def fixed_tests(demo_run):
    return (await demo_run.ledger.load(demo_run.run.result(TestsCompared).report)).fixed


async def test_a_fix_that_is_called_documentation_goes_back_for_a_reproduction(demo_run):
    done = await demo_run.fix(taken_for("docs", analyze_2=script()["analyze"], diagnose_2=script()["diagnose"]))
    assert (done.task.status, done.task.attempt, len(await fixed_tests(demo_run))) == ("completed", 2, 1)
    assert await first_remark(demo_run, "code_in_docs_change") in demo_run.prompts("analyze")[1]


async def test_a_model_that_insists_on_documentation_ends_in_a_question(demo_run):
    done = await demo_run.fix(
        taken_for("docs", code=patch('"/signin"', "portal/app.py", '"Dashboard"'), plan=plan(node("portal/app.py")))
    )
    assert (done.task.status, done.failure.service, done.failure.kind) == ("waiting", "reviewer", "repeated")
    assert demo_run.is_untouched()


async def test_a_comment_needs_no_test(demo_run):
    done = await demo_run.fix(taken_for("docs", code=patch(f"            # The token has ended.\n{BUG}")))
    assert (done.task.status, done.task.attempt) == ("completed", 1)


async def test_a_refactor_names_the_tests_that_run_the_changed_code(demo_run):
    flipped = patch(
        "self.tokens.clock() < session.token.expires_at", search="session.token.expires_at > self.tokens.clock()"
    )
    await demo_run.passes(Stage.DESCRIBE, taken_for("refactor", code=flipped))
    [line] = [line for line in (await demo_run.pull_request_body()).splitlines() if "run the changed code" in line]
    assert "signed_in_user" in line and "revoked_user" in line and "visitor" not in line


async def test_a_refactor_of_code_that_no_test_runs_goes_back_until_one_does(demo_run):
    demo_run.commit({"portal/auth.py": demo_run.read() + UNTESTED})
    edit, submit = patch("self.sessions.pop(cookie)", search="del self.sessions[cookie]")[0]["calls"]
    test = (
        "import unittest\n\nfrom portal.auth import Auth\n\n\nclass SignOut(unittest.TestCase):\n"
        "    def test_unknown(self):\n        self.assertRaises(KeyError, Auth(None).sign_out, 'a')\n"
    )
    second = {
        "plan_2": plan(node("portal/auth.py", "tests/test_sign_out.py")),
        "code_2": [reply(edit, call("edit", path="tests/test_sign_out.py", text=test), submit)],
    }
    done = await demo_run.fix(taken_for("refactor", code=[reply(edit, submit)], **second))
    assert (done.task.status, done.task.attempt) == ("completed", 2)
    assert await first_remark(demo_run, "unproven_refactor") in demo_run.prompts("analyze")[1]


async def test_a_refactor_outside_functions_needs_a_test_that_loads_the_file(demo_run):
    demo_run.commit({"portal/unused.py": "LIMIT = 15 * 60\n"})
    for path, status in (("portal/tokens.py", "completed"), ("portal/unused.py", "failed")):
        replies = taken_for("refactor", plan=plan(node(path)), code=patch("900", path, "15 * 60"))
        done = await demo_run.fix(replies, max_iterations=1)
        assert done.task.status == status


async def test_a_test_that_only_follows_a_rename_keeps_its_expectation(demo_run):
    files = ("portal/app.py", "tests/test_pages.py")
    done = {}
    for name, more in (("renamed", ""), ("changed", "; s/Invoices/Bills/")):
        rename = call("run", command=f"sed -i 's/load_page/open_page/g{more}' {' '.join(files)}")
        code = [reply(rename), reply(call("submit", summary="Renamed."))]
        done[name] = await demo_run.fix(taken_for("refactor", plan=plan(node(*files)), code=code), max_iterations=1)
        if not more:
            assert done[name].task.status == "completed", done[name].failure
            body = await demo_run.pull_request_body()
            assert "only follow the new names" in body and "Changed expectations" not in body and "❌" not in body
    assert "A refactor may not change what" in done["changed"].failure.reason


async def test_a_test_may_be_named_after_the_new_name(demo_run):
    files = ("portal/app.py", "tests/test_pages.py")
    demo_run.commit({files[1]: demo_run.read(files[1]).replace("PageTests", "TestLoadPage")})
    rename = call("run", command=f"sed -i 's/load_page/open_page/g; s/LoadPage/OpenPage/' {' '.join(files)}")
    code = [reply(rename), reply(call("submit", summary="Renamed."))]
    done = await demo_run.fix(taken_for("refactor", plan=plan(node(*files)), code=code), max_iterations=1)
    assert done.task.status == "completed", done.failure


async def test_a_refactor_may_change_no_expectation(demo_run):
    files = ("portal/app.py", "tests/test_pages.py")
    edits = [call("edit", path=path, search='"Invoices', text='"Bills') for path in files]
    renaming = taken_for("refactor", plan=plan(node(*files)), code=[reply(*edits, call("submit", summary="Tidy."))])
    done = await demo_run.fix(renaming, max_iterations=1)
    assert done.task.status == "failed" and "A refactor may not change what" in done.failure.reason
    assert demo_run.is_untouched()


async def test_a_fix_of_tested_code_that_is_called_a_refactor_rests_on_the_reviewer(demo_run):
    """No rule can see that behaviour changes for an input that no test has."""
    objection = [reply(call("submit", verdict="redo_diagnosis", reason="This changes behaviour."))]
    honest = {"analyze_2": script()["analyze"], "diagnose_2": script()["diagnose"]}
    done = await demo_run.fix(taken_for("refactor", review_1=objection, **honest), test="sh -c 'python -m unittest'")
    assert await first_remark(demo_run, "unproven_refactor") in demo_run.prompts("review")[0]
    assert (done.task.status, done.task.attempt, len(await fixed_tests(demo_run))) == ("completed", 2, 1)
