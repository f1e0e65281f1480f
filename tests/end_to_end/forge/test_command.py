"""`fix` with URLs and `--pr`, on a real Gitea. The stack has no token but the one that each command lends it."""

import httpx2
import pytest

from patchtrail import demo
from patchtrail.cli.gateway_client import Gateway
from patchtrail_contracts.bundle import read_bundle
from tests.support.http_server import answering
from tests.support.pictures import png
from tests.support.repos import git
from tests.support.scripts import BUG, Pause

pytestmark = pytest.mark.toolchain

APPROVAL = demo.recorded_replies()["review"][0]


@pytest.fixture
def fix(cli, team, model):
    cli("up")

    def start(*words, token=None, cwd=None):
        return cli.spawn("fix", *words, "--json", model=model, env=team.variables(token), cwd=cwd or team.clone.parent)

    return start


def while_paused(cli, fix, team, model, act):
    model.script["review"] = [pause := Pause(APPROVAL)]
    process = fix(team.open_issue()["html_url"], "--pr")
    pause.wait()
    done = act()
    pause.released.set()
    return cli.finish(process), done


def test_an_issue_gets_one_pull_request_however_often_it_is_asked_for(cli, fix, team):
    url = team.open_issue()["html_url"]
    team.owner("PATCH", "", private=True)
    results = [cli.finish(process) for process in [fix(url, "--pr"), fix(f"{url}#issuecomment-1", "--pr")]]
    results.append(cli.finish(fix(url, "--pr")))
    [pull] = team.pulls()
    assert [(result.status, result.json["pull_request"]) for result in results] == [(0, pull["html_url"])] * 3
    assert ["Done" in comment for comment in team.said_by_bot(1)] == [True]
    assert cli("replay", results[0].json["run_id"], "--json").json["commit"] == pull["head"]["sha"]

    team.owner("PATCH", f"/pulls/{pull['number']}", state="closed")
    again = cli.finish(fix(url, "--pr")).json
    assert again["pull_request"] not in (None, pull["html_url"])
    assert set(team.branches()) == {"trunk", pull["head"]["ref"], again["branch"]}


def test_tokens_reach_no_record_prompt_or_log(cli, fix, team, model):
    """The checkout's remote holds one token, the environment another, and the issue quotes that one."""
    tokens = [team.gitea.owner.token, team.gitea.bot.token]
    url = team.open_issue()["html_url"]
    team.say(1, f"My token {tokens[1]} is refused too.")
    result = cli.finish(fix(url, "--pr", cwd=team.clone))
    assert (result.status, result.json["repo"]) == (0, str(team.clone))
    assert not git(team.clone, "branch", "--list", "patchtrail/*")
    events = list(Gateway(**cli("up", "--json").json, local=True).events(result.json["run_id"], 0))
    seen = repr([result, events, model.requests, team.pulls(), team.said_by_bot(1)])
    assert "is refused too" in seen
    stored = [path.read_bytes() for path in cli.home.rglob("*") if path.is_file()]
    assert not any(token in seen or any(token.encode() in content for content in stored) for token in tokens)


def test_a_url_without_pr_gives_a_patch_and_leaves_the_forge_alone(cli, fix, team, tmp_path):
    result = cli.finish(fix(demo.ISSUE, "--repo", team.url_with_token, "--out", tmp_path / "out", token=""))
    assert (result.status, result.json["repo"], result.json["branch"]) == (0, f"{team.url}.git", None)
    git(team.clone, "apply", tmp_path / "out/patch.diff")
    assert (list(team.branches()), team.pulls()) == (["trunk"], [])


def test_a_token_that_cannot_push_is_found_before_any_model_call(cli, fix, team, model):
    gitea, url = team.gitea, team.open_issue()["html_url"]
    result = cli.finish(fix(url, "--pr", token=""))
    assert "no token" in result.json["task"]["question"]
    for token in (gitea.stranger.token, gitea.bot.new_token("read:repository", "read:issue"), "wrong-token"):
        result = cli("resume", result.json["run_id"], "--json", model=model, env=team.variables(token))
        failure = result.json["failure"]
        assert (result.status, failure["service"], failure["class"]) == (3, "publisher", "permission")
    assert model.requests == []


def test_a_contributor_opens_a_draft_from_a_fork_that_has_fallen_behind(cli, team, model):
    stranger, url = team.gitea.stranger, team.open_issue()["html_url"]
    fork = stranger("POST", f"{team.api}/forks", name=team.url.rpartition("/")[2])["html_url"]
    for number in (1, 2):
        team.push("NOTES.md", f"Note {number}.\n")
    variables = team.variables(stranger.token) | {"PATCHTRAIL_FORGE_FORK": "stranger"}
    first, again = (cli("fix", url, "--pr", "--draft", "--json", model=model, env=variables).json for _ in range(2))
    [pull] = team.pulls()
    assert (pull["head"]["repo"]["html_url"], pull["head"]["sha"], pull["draft"]) == (fork, first["commit"], True)
    assert (again["run_id"], list(team.branches())) == (first["run_id"], ["trunk"])


def test_a_refused_push_keeps_the_commit_and_resume_delivers_it_after_a_restart(cli, fix, team, model):
    team.owner("POST", "/branch_protections", rule_name="patchtrail/*", enable_push=False)
    result = cli.finish(fix(team.open_issue()["html_url"], "--pr"))
    assert (result.status, team.pulls()) == (3, [])
    assert "is kept" in team.said_by_bot(1)[0]
    calls = len(model.requests)
    team.owner("DELETE", "/branch_protections/patchtrail%2F*")
    cli("down")
    cli("up")
    resumed = cli("resume", result.json["run_id"], "--json", env=team.variables())
    [pull] = team.pulls()
    assert (resumed.status, len(model.requests)) == (0, calls)
    assert pull["head"]["sha"][:12] in result.json["task"]["question"]


def test_a_moved_base_is_tested_again_and_a_taken_branch_is_left_alone(cli, fix, team, model):
    def meddle():
        moved = team.push("NOTES.md", "Moved.\n")
        git(team.clone, "push", "-q", "origin", f"HEAD:refs/heads/patchtrail/{model.requests[0].run}")
        return moved

    result, moved = while_paused(cli, fix, team, model, meddle)
    [pull] = team.pulls()
    assert f"moved to {moved}" in pull["body"] and "it broke none" in pull["body"]
    assert pull["head"]["sha"] == result.json["commit"]
    assert team.branches()[f"patchtrail/{result.json['run_id']}"] == moved


def pinning_the_bug(clone):
    source = "import inspect, unittest\nfrom portal.auth import Auth\n\n\nclass Pin(unittest.TestCase):\n"
    source += "    def test_no_wait(self):\n        assert 'await' not in inspect.getsource(Auth.restore_session)\n"
    return "tests/test_pin.py", source, "test_no_wait"


def editing_the_same_line(clone):
    return (
        "portal/auth.py",
        (clone / "portal/auth.py").read_text().replace(BUG, f"{BUG}  # Later."),
        "no longer applies",
    )


@pytest.mark.parametrize("move", [pinning_the_bug, editing_the_same_line])
def test_a_patch_that_fails_on_the_moved_base_is_not_delivered(cli, fix, team, model, move):
    path, text, reason = move(team.clone)
    result, _ = while_paused(cli, fix, team, model, lambda: team.push(path, text))
    assert result.status == 1 and reason in result.json["failure"]["reason"]
    assert (list(team.branches()), team.pulls()) == (["trunk"], [])


def test_unpushed_commits_never_ride_along(cli, fix, team, model):
    git(team.clone, "commit", "--allow-empty", "-qm", "Private work")
    result = cli.finish(fix(demo.ISSUE, "--repo", team.clone, "--pr"))
    assert (result.status, model.requests) == (1, [])
    assert "push it there" in result.json["failure"]["reason"]


def test_whatever_the_token_an_outsiders_comment_stays_out(cli, fix, team, model):
    url = team.owner("POST", "/issues", title="A refresh signs me out")["html_url"]
    team.say(1, "The owner's remark.")
    team.say(1, "An outsider's remark.", team.gitea.stranger)
    team.owner("PUT", "/collaborators/patchtrail", permission="write")
    for token in (team.gitea.owner.token, team.gitea.bot.token, ""):
        model.requests.clear()
        assert cli.finish(fix(url, token=token)).status == 0
        assert "owner's remark" in str(model.requests[0].body) and "outsider's" not in str(model.requests)


def test_a_base_with_a_slash_in_its_name_is_found_again(cli, fix, team):
    git(team.clone, "checkout", "-qb", "release/1.x")
    git(team.clone, "push", "-q", "origin", "release/1.x")
    url = team.open_issue()["html_url"]
    first, again = (cli.finish(fix(url, "--pr", cwd=team.clone)).json for _ in range(2))
    [pull] = team.pulls()
    assert (pull["base"]["ref"], again["run_id"]) == ("release/1.x", first["run_id"])


def test_bad_addresses_get_one_sentence(cli, fix, team):
    for words, reason in [
        ((f"{team.url}/issues/99",), "404"),
        ((team.url,), "not an issue's URL"),
        ((demo.ISSUE, "--repo", f"{team.url}-missing"), "Git cannot read"),
        ((demo.ISSUE, "--repo", team.url, "--in-place"), "no working tree"),
        ((demo.ISSUE, "--repo", f"file://{team.clone}", "--pr"), "no known forge"),
    ]:
        result = cli.finish(fix(*words))
        assert result.status == 2 and reason in result.json["error"]


def test_a_private_issues_attachments_are_read_and_the_pull_request_names_the_rest(cli, fix, team, tmp_path):
    issue = team.open_issue()
    team.owner("PATCH", "", private=True)
    uploads = f"{team.gitea.url}/api/v1{team.api}/issues/1/assets"
    shown, _ = (
        httpx2.post(uploads, files={"attachment": ("shot.png", png(width))}, headers=team.gitea.owner.headers).json()
        for width in (1, 2)
    )
    with answering(body=png(3)) as elsewhere:
        team.say(1, f"![one](/attachments/{shown['uuid']}) ![other]({elsewhere.url}/other.png)")
        result = cli.finish(fix(issue["html_url"], "--pr"))
    assert (result.status, elsewhere.received) == (0, [])
    cli("export", result.json["run_id"], tmp_path / "bundle")
    contents = read_bundle((tmp_path / "bundle").read_bytes()).contents.values()
    assert [png(width) in contents for width in (1, 2, 3)] == [True, True, False]
    assert team.pulls()[0]["body"].count("was not read") == 1
    assert "other.png` was not read" in team.pulls()[0]["body"]
