"""One suite for every forge: a team goes from a label to the merge, and never touches a command line."""

from contextlib import ExitStack

import pytest

from patchtrail import demo
from tests.end_to_end.forge.service import Service
from tests.end_to_end.forge.stand_in_teams import GitHubTeam, GitLabTeam
from tests.end_to_end.forge.team import eventually
from tests.support.challenges import FINDING, finds, flawed, rules
from tests.support.repos import git
from tests.support.scripts import Pause

pytestmark = pytest.mark.toolchain


@pytest.fixture(params=["gitea", "github", "gitlab"])
def any_team(request, tmp_path):
    with ExitStack() as cleanup:
        if request.param == "gitea":
            yield request.getfixturevalue("team")
        elif request.param == "github":
            yield GitHubTeam(request.getfixturevalue("github"), tmp_path / "portal", cleanup)
        else:
            yield GitLabTeam(request.getfixturevalue("gitlab"), tmp_path / "portal")


def test_from_a_label_through_red_ci_and_reviews_to_the_merge(cli, any_team, model):
    team = any_team
    service = Service.start(cli, team, model)
    team.set_up_ci()
    service.subscribe()
    team.open_issue()

    # The label gives a pull request, though the run outlasts the token that it began with.
    usual, model.script["review"] = model.script["review"], [pause := Pause(demo.recorded_replies()["review"][0])]
    team.label(1)
    pause.wait()
    team.an_hour_passes()
    pause.released.set()
    [first] = service.settled(1)
    assert first["failure"] is None
    model.script["review"] = usual
    [pull] = team.pull_requests()
    assert (pull.url, pull.head, pull.base) == (first["pull_request"], first["commit"], "trunk")
    assert "6 of 6 gates passed" in pull.body and pull.url in team.status_says(1, "Done")
    assert service.metrics() == (None, None)

    # Red CI starts a follow-up that reads the log. A writer's review meanwhile is not lost, and a stranger's is.
    usual, model.script["analyze"] = model.script["analyze"], [pause := Pause({"status": 400})]
    team.fail_ci(pull, "Checking links\nBroken link. Add the page /help")
    pause.wait()
    model.script["analyze"] = usual
    team.an_hour_passes()
    team.drop_the_next_clone()
    team.review(pull.number, "Add the page /unwanted", by_stranger=True)
    team.review(pull.number, "Add the page /settings")
    team.status_says(1, "has a new commit")
    pause.released.set()
    _, gave_way, second = service.settled(3)
    assert (gave_way["task"]["status"], second["parent"]) == ("cancelled", first["run_id"])
    assert [gate["passed"] for gate in second["gates"].values()] == [True] * 6
    assert "In portal/auth.py, at" in str(next(it.body for it in model.requests if it.run == second["run_id"]))
    eventually(lambda: team.pull_requests()[0].head == second["commit"])
    [proof] = team.said_on_pull(pull.number)
    assert second["commit"] in proof and "6 of 6 gates passed" in proof
    refusal = service.send_back(second)
    assert (refusal.status_code, "already pushed" in refusal.json()["detail"]) == (409, True)

    team.merge(pull.number)
    eventually(lambda: service.metrics() == (1, 1))
    pages = team.read("portal/app.py")
    assert [name in pages for name in ("/help", "/settings", "/unwanted", "/cleanup")] == [True, True, False, False]
    assert git(team.clone, "rev-list", "FETCH_HEAD^1..FETCH_HEAD^2").decode().split() == [second["commit"], pull.head]
    assert (len(team.pull_requests()), len(team.said_by_bot(1)), len(service.runs())) == (1, 1, 3)


def test_a_refused_push_is_mended_by_a_commit_of_the_settings_and_a_comment(cli, any_team, model):
    team, settings = any_team, 'bot_author = "Our Bot <bot@example.com>"\n'
    service = Service.start(cli, team, model)
    team.push("patchtrail.toml", settings)
    team.enforce_rules()
    service.subscribe()
    team.open_issue()
    team.label(1)
    assert "The branch name must match" in team.status_says(1, "Waiting")

    calls, rules_met = len(model.requests), 'branch_name = "fix/*"\nsign_off = true\ncommit_style = "conventional"\n'
    team.push("patchtrail.toml", settings + rules_met)
    team.say(1, "It is corrected.")
    team.status_says(1, "Done")
    [run], [pull] = service.settled(1), team.pull_requests()
    assert (run["branch"][:4], pull.head, len(model.requests)) == ("fix/", run["commit"], calls)
    git(team.clone, "fetch", "-q", "origin", pull.head)
    assert b"Signed-off-by: Our Bot <bot@example.com>" in git(team.clone, "log", "-1", pull.head)


def test_a_pull_request_has_one_review_which_a_push_brings_up_to_date(cli, any_team, model):
    team, source = any_team, (any_team.clone / "portal/auth.py").read_text()
    service = Service.start(cli, team, model)
    git(team.clone, "push", "-q", "origin", "HEAD:refs/heads/work")
    broken = team.push("portal/auth.py", flawed(source), "work")
    number = team.open_pull("work", "Renew tokens on every load")
    service.subscribe()

    model.script |= {"challenge": [finds(FINDING)], "weigh": rules("matters")}
    team.say_on_pull(number, "<!-- patchtrail review of nothing -->\nI could rewrite this later.", by_stranger=True)
    team.say_on_pull(number, "@patchtrail review this", by_stranger=True)
    team.label_pull(number)
    [first] = service.settled(1)
    [review] = team.said_on_pull(number)
    assert (first["task"]["status"], first["post_error"]) == ("failed", None)
    assert all(part in review for part in (broken, FINDING["at"], "test_a_current_token"))
    assert "Renew tokens on every load" in str(model.requests[0].body)
    assert team.checks(broken) in (None, {"patchtrail/review": "failure"})

    model.script["challenge"] = [finds()]
    mended = team.push("portal/auth.py", f"{source}# Unchanged.\n", "work")
    service.settled(2)
    [review] = team.said_on_pull(number)
    assert (mended in review, "Page loads of every kind." in review, "test_a_" in review) == (True, True, False)
    assert team.checks(mended) in (None, {"patchtrail/review": "success"})

    # A mention asks again, and the merge ends that.
    model.script["challenge"] = [pause := Pause(finds())]
    team.say_on_pull(number, "@patchtrail once more, please")
    pause.wait()
    team.merge(number)
    assert [run["task"]["status"] for run in service.settled(3)] == ["failed", "completed", "cancelled"]
    pause.released.set()
    assert team.said_on_pull(number) == [review]
