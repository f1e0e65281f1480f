"""Calling an issue documentation or a refactor is no way round a red test."""

from tests.support.scripts import BUG, call, node, patch, plan, reply, script

ANALYSIS = script()["analyze"][0]["calls"][0]
GUESS = {"claim": "It is there.", "evidence": ["portal/auth.py::Auth"], "check": "grep -q Auth portal/auth.py"}
NO_REPRODUCTION = [reply(call("submit", tests=[], hypotheses=[GUESS]))]
UNTESTED = "\n    def sign_out(self, cookie):\n        del self.sessions[cookie]\n"


def taken_for(kind, **stages):
    return script(analyze=[reply(ANALYSIS | {"kind": kind})], diagnose=NO_REPRODUCTION, **stages)


def test_a_fix_that_is_called_documentation_goes_back_for_a_reproduction(project):
    done = project.fix(taken_for("docs", analyze_2=script()["analyze"], diagnose_2=script()["diagnose"]))
    assert (done.status, done.json["task"]["attempt"], len(done.json["tests"]["fixed"])) == (0, 2, 1)
    assert "needs a reproduction" in project.prompts("analyze")[1]


def test_a_model_that_insists_on_documentation_ends_in_a_question(project):
    done = project.fix(
        taken_for("docs", code=patch('"/signin"', "portal/app.py", '"Dashboard"'), plan=plan(node("portal/app.py")))
    )
    assert (done.status, done.json["failure"]["service"], done.json["failure"]["class"]) == (3, "reviewer", "repeated")
    assert project.is_untouched()


def test_a_comment_needs_no_test(project):
    done = project.fix(taken_for("docs", code=patch(f"            # The token has ended.\n{BUG}")))
    assert (done.status, done.json["task"]["attempt"]) == (0, 1)


def test_a_refactor_names_the_tests_that_run_the_changed_code(project, tmp_path):
    flipped = patch(
        "self.tokens.clock() < session.token.expires_at", search="session.token.expires_at > self.tokens.clock()"
    )
    assert project.fix(taken_for("refactor", code=flipped), "--out", tmp_path / "out").status == 0
    [line] = [line for line in (tmp_path / "out/pr.md").read_text().splitlines() if "run the changed code" in line]
    assert "signed_in_user" in line and "revoked_user" in line and "visitor" not in line


def test_a_refactor_of_code_that_no_test_runs_goes_back_until_one_does(project):
    project.commit({"portal/auth.py": project.read() + UNTESTED})
    edit, submit = patch("self.sessions.pop(cookie)", search="del self.sessions[cookie]")[0]["calls"]
    test = (
        "import unittest\n\nfrom portal.auth import Auth\n\n\nclass SignOut(unittest.TestCase):\n"
        "    def test_unknown(self):\n        self.assertRaises(KeyError, Auth(None).sign_out, 'a')\n"
    )
    second = {
        "plan_2": plan(node("portal/auth.py", "tests/test_sign_out.py")),
        "code_2": [reply(edit, call("edit", path="tests/test_sign_out.py", text=test), submit)],
    }
    done = project.fix(taken_for("refactor", code=[reply(edit, submit)], **second))
    assert (done.status, done.json["task"]["attempt"]) == (0, 2)
    assert "runs the changed code" in project.prompts("analyze")[1]


def test_a_refactor_outside_functions_needs_a_test_that_loads_the_file(project):
    project.commit({"portal/unused.py": "LIMIT = 15 * 60\n"})
    statuses = [
        project.fix(
            taken_for("refactor", plan=plan(node(path)), code=patch("900", path, "15 * 60")),
            env={"PATCHTRAIL_MAX_ITERATIONS": "1"},
        ).status
        for path in ("portal/tokens.py", "portal/unused.py")
    ]
    assert statuses == [0, 1]


def test_a_refactor_may_change_no_expectation(project):
    files = ("portal/app.py", "tests/test_pages.py")
    edits = [call("edit", path=path, search='"Invoices', text='"Bills') for path in files]
    renaming = taken_for("refactor", plan=plan(node(*files)), code=[reply(*edits, call("submit", summary="Tidy."))])
    done = project.fix(renaming, env={"PATCHTRAIL_MAX_ITERATIONS": "1"})
    assert done.status == 1 and "A refactor may not change what" in done.json["failure"]["reason"]
    assert project.is_untouched()


def test_a_fix_of_tested_code_that_is_called_a_refactor_rests_on_the_reviewer(project):
    """No rule can see that behaviour changes for an input that no test has."""
    objection = [reply(call("submit", verdict="redo_diagnosis", reason="This changes behaviour."))]
    honest = {"analyze_2": script()["analyze"], "diagnose_2": script()["diagnose"]}
    done = project.fix(taken_for("refactor", review_1=objection, **honest), "--test", "sh -c 'python -m unittest'")
    assert "taken for a refactor" in project.prompts("review")[0]
    assert (done.status, done.json["task"]["attempt"], len(done.json["tests"]["fixed"])) == (0, 2, 1)
