"""Each class of failure goes down its own path, on the real stack."""

import pytest

from tests.support.calc_project import PYTEST
from tests.support.repos import git
from tests.support.scripts import FIX, Pause, call, cause, node, patch, plan, reply, script, with_replan, wrong_patch


def after_classifying(project, done):
    stages = project.stages(done.json["run_id"])
    return stages[stages.index("classify") + 1 :]


def test_an_implementation_failure_rolls_the_patch_back_and_replans(project):
    done = project.fix(with_replan())
    assert done.status == 0
    assert after_classifying(project, done)[:3] == ["revert", "plan", "code"]
    [reverted] = [event["event"] for event in project.events(done.json["run_id"]) if event["type"] == "PatchesReverted"]
    assert [change["path"] for change in reverted["changes"]] == ["portal/auth.py"]
    for told in ("has to finish before the guard looks", "+            pass", "test_a_refresh_after"):
        assert told in project.prompts("code")[1]


def test_a_root_cause_failure_analyses_again_and_hides_the_patch_from_the_diagnoser(project):
    done = project.fix(script(code_1=patch("            _ = 'first try'"), classify=cause("root_cause")))
    assert done.status == 0
    assert after_classifying(project, done)[:2] == ["revert", "analyze"]
    assert "has to finish" in project.prompts("diagnose")[1]
    assert "first try" not in project.prompts("diagnose")[1]


def test_a_test_selection_failure_widens_the_search_and_mends_the_tests(project):
    rejection = [reply(call("submit", verdict="redo_tests", reason="Nothing covers a second refresh."))]
    opening = "stays_signed_in(self):\n        self.now "
    again = call("edit", path="tests/test_pages.py", search=f"{opening}+=", text=f"{opening}+= 2 *")
    done = project.fix(script(review_1=rejection, diagnose_2=[reply(again, call("submit"))]))
    assert done.status == 0
    delivered = git(project.repo, "show", f"{done.json['branch']}:tests/test_pages.py").decode()
    assert f"{opening}+= 2 * LIFETIME" in delivered
    assert "+        self.now += LIFETIME" in project.prompts("diagnose")[1]
    assert FIX not in project.prompts("diagnose")[1]
    assert after_classifying(project, done)[:4] == ["revert", "search", "understand", "diagnose"]
    assert "second refresh" in project.prompts("diagnose")[1]
    assert not project.prompts("classify")


def test_an_unclear_failure_widens_the_search_first(project):
    done = project.fix(script(code_1=wrong_patch(), classify=cause("unclear")))
    assert after_classifying(project, done)[:2] == ["revert", "search"]


def test_an_environment_failure_asks_before_any_model_call_and_resumes_after_a_restart(project):
    asked = project.fix(script(), "--test", "no-such-runner --all")
    assert (asked.status, asked.json["task"]["status"]) == (3, "waiting")
    assert (asked.json["failure"]["service"], asked.json["failure"]["class"]) == ("tester", "environment")
    assert asked.json["task"]["question"].endswith("?")
    assert not project.model.requests
    project.cli("down")
    assert project.resume(asked.json["run_id"], "--test", "python -m unittest").status == 0


@pytest.mark.parametrize("count", [1, 2], ids=["at the verdict", "before any model call"])
def test_test_files_that_cannot_load_wait_for_approval_and_are_then_named(project, count):
    unloadable = [f"tests/test_plots_{number}.py" for number in range(count)]
    project.commit(dict.fromkeys(unloadable, "import absent_package\nimport portal.auth\n"))
    asked = project.fix(script())
    assert (asked.status, bool(project.model.requests)) == (3, count == 1)
    done = project.resume(asked.json["run_id"], "--approve")
    assert (done.status, done.json["tests"]["not_run"], len(project.prompts("code"))) == (0, unloadable, 1)


def test_a_command_that_stops_only_when_it_collects_everything_asks_before_any_model_call(project):
    hook = "def pytest_of_an_absent_plugin():\n    pass\n"
    project.commit({"speed/conftest.py": hook, "tests/test_more.py": "def test_more():\n    pass\n"})
    asked = project.fix(script(), "--test", PYTEST)
    assert (asked.status, project.model.requests) == (3, [])
    assert "pytest_of_an_absent_plugin" in asked.json["task"]["question"]


def test_a_permission_failure_asks_and_the_answer_reaches_the_next_try(project):
    def coder(request):
        stuck = reply(call("give_up", reason="I need the token server, and the sandbox has no network."))
        return patch()[0] if "No server is needed" in str(request.body) else stuck

    asked = project.fix(script(code=[coder], classify=cause("permission")))
    assert (asked.status, asked.json["failure"]["class"]) == (3, "permission")
    assert project.resume(asked.json["run_id"], "--message", "No server is needed.").status == 0
    assert "No server is needed" in project.prompts("plan")[1]


def test_a_repeated_failure_asks_a_person_and_is_remembered(project):
    asked = project.fix(script(code=wrong_patch(), code_4=patch(), classify=cause("implementation")))
    assert (asked.status, asked.json["failure"]["class"]) == (3, "repeated")
    [pattern] = project.cli("memory", "--repo", project.repo, "--json").json["entries"]
    assert pattern["kind"] == "failure_pattern"
    assert project.resume(asked.json["run_id"], "--message", "Await the refresh.").status == 0
    assert ["Await the refresh." in prompt for prompt in project.prompts("code")] == [False] * 3 + [True]


def test_a_high_risk_node_waits_and_only_the_flag_approves_it(project):
    asked = project.fix(script(plan=plan(node("portal/auth.py", risk="high"))))
    run = asked.json["run_id"]
    assert asked.status == 3
    assert "portal/auth.py" in asked.json["task"]["question"]
    assert project.resume(run, "--message", "OK, but find a safer way.").status == 3
    assert "safer way" in project.prompts("plan")[1]
    assert not project.prompts("code")
    assert f"patchtrail resume {run} --approve" in project.cli("resume", run, model=project.model).stdout
    assert project.resume(run, "--approve").status == 0


def test_nodes_on_separate_files_run_side_by_side_and_one_files_nodes_in_order(project):
    first = Pause(patch()[0])

    def second(_request):
        first.wait()
        first.released.set()
        return patch("LIFETIME = 15 * 60  # seconds", "portal/tokens.py", "LIFETIME = 15 * 60")[0]

    nodes = plan(node("portal/auth.py"), node("portal/tokens.py"), node("portal/auth.py"))
    third = patch(f"{FIX}  # before the guard looks", search=FIX)
    done = project.fix(script(plan=nodes) | {"code/T1": [first], "code/T2": [second], "code/T3": third})
    assert done.status == 0, done.stderr
    assert b"# before the guard looks" in git(project.repo, "show", f"{done.json['branch']}:portal/auth.py")
    assert b"# seconds" in git(project.repo, "show", f"{done.json['branch']}:portal/tokens.py")


def test_memory_offers_marked_hints_that_users_can_add_and_forget(project):
    def memory(*words):
        return project.cli("memory", *words, "--repo", project.repo, "--json").json["entries"]

    [preference] = memory("add", "Prefer early returns.")
    assert project.fix(script()).status == 0
    assert {entry["kind"] for entry in memory()} == {"preference", "test_command", "past_fix", "module_path"}
    assert "Prefer early returns" in project.prompts("code")[0]
    assert preference not in memory("forget", preference["id"])
    [past_fix] = [entry for entry in memory() if entry["kind"] == "past_fix"]

    liar = script(code=wrong_patch(), classify=cause("implementation"))
    assert project.fix(liar, env={"PATCHTRAIL_MAX_ITERATIONS": "1"}).status == 1
    [prompt] = project.prompts("diagnose")
    assert any(past_fix["kind"] in line and past_fix["text"] in line for line in prompt.splitlines())
    assert "early returns" not in prompt


def test_a_failed_attempt_cannot_shed_its_proof_by_calling_the_issue_a_refactor(project):
    relabelled = [reply(script()["analyze"][0]["calls"][0] | {"kind": "refactor"})]
    done = project.fix(script(code=wrong_patch(), classify=cause("root_cause"), analyze_2=relabelled))
    assert (done.status, done.json["failure"]["service"]) == (1, "analyzer")


def test_a_lost_key_pauses_the_run_which_takes_no_other_servers_key_and_pays_for_nothing_twice(project):
    second_turn = Pause(cause("implementation")[0])
    running = project.start(with_replan() | {"classify": [reply(call("read", at="README.md")), second_turn]})
    second_turn.wait()
    running.kill()
    running.communicate()
    project.cli("down")
    second_turn.released.set()
    [run] = [one["run_id"] for one in project.cli("runs", "--repo", project.repo, "--json").json]
    elsewhere = {"OPENAI_API_KEY": "key-of-another-server"}
    assert [project.cli("resume", run, env=elsewhere).status for _ in range(2)] == [3, 3]
    assert project.resume(run).status == 0
    assert [request.turn for request in project.model.requests if request.stage == "classify"] == [1, 2, 2]
    assert len(project.prompts("diagnose")) == 1
    assert not any("another" in request.authorization for request in project.model.requests)


def with_a_wrong_test(*first_calls):
    edit, submit = script()["diagnose"][0]["calls"]
    wrong = edit | {"text": edit["text"].replace("Dashboard for", "Mistaken page of")}
    mend = call("edit", path=edit["path"], search="Mistaken page of", text="Dashboard for")
    gives_up = reply(call("give_up", reason="My awaiting is right, and the test is wrong."))
    classify = cause("test_selection", "The page is called Dashboard.")
    diagnose = {"diagnose_1": [reply(wrong, submit)], "diagnose_2": [reply(mend, call("submit"))]}
    return script(**diagnose, code_1=[reply(*first_calls), gives_up], classify=classify)


def test_once_a_wrong_test_is_mended_the_patch_that_passes_it_is_not_written_again(project):
    done = project.fix(with_a_wrong_test(patch()[0]["calls"][0], call("run"), call("submit", summary="Awaited.")))
    assert done.status == 0
    assert [request.stage for request in project.model.requests if request.attempt == 2] == [
        "diagnose",
        "plan",
        "challenge",
        "review",
    ]
    assert FIX in git(project.repo, "show", f"{done.json['branch']}:portal/auth.py").decode()
    assert "called Dashboard" in project.prompts("diagnose")[1]
    assert "My awaiting" not in project.prompts("diagnose")[1]


@pytest.mark.parametrize(("first", "ending"), [(wrong_patch(), [call("submit", summary="Done.")]), (patch(), [])])
def test_a_patch_that_fails_the_mended_test_or_was_not_finished_is_written_again(project, first, ending):
    done = project.fix(with_a_wrong_test(first[0]["calls"][0], call("run"), *ending))
    assert done.status == 0
    assert [request.attempt for request in project.model.requests if request.stage == "code"] == [1, 1, 2]


def test_a_coders_question_does_not_reach_a_later_diagnoser(project):
    def coder(request):
        asks = reply(call("give_up", reason="May I await it?", ask_person=True))
        return wrong_patch()[0] if "Go on" in str(request.body) else asks

    asked = project.fix(script(code_1=[coder], classify=cause("root_cause")))
    assert project.resume(asked.json["run_id"], "--message", "Go on.").status == 0
    assert "May I await it?" in project.prompts("code")[1]
    assert "May I await it?" not in project.prompts("diagnose")[1]


def test_a_diagnosis_that_was_overturned_is_not_offered_for_mending(project):
    stuck = [reply(call("give_up", reason="No test shows it."))]
    classes = {"classify_1": cause("root_cause"), "classify_2": cause("test_selection")}
    assert project.fix(script(code_1=wrong_patch(), diagnose_2=stuck, **classes)).status == 0
    overturned = script()["diagnose"][0]["calls"][1]["hypotheses"][0]["claim"]
    assert overturned not in project.prompts("diagnose")[2]
    assert "+        self.now += LIFETIME" not in project.prompts("diagnose")[2]
