"""Where commits must be signed, the pushed one is, or the run stops and says why."""

import subprocess

import pytest

from patchtrail import demo
from tests.end_to_end.forge.service import SECRET, Service
from tests.support.repos import git

pytestmark = pytest.mark.toolchain


@pytest.fixture
def key(team, tmp_path):
    """The checkout signs with it, but it does not exist yet."""
    for setting in (("commit.gpgsign", "true"), ("gpg.format", "ssh"), ("user.signingkey", str(tmp_path / "key"))):
        git(team.clone, "config", *setting)
    return tmp_path / "key"


@pytest.fixture
def stack(cli, team, model):
    return cli("up", "--json", model=model, env=team.variables() | {"PATCHTRAIL_WEBHOOK_SECRET": SECRET}).json


def create(key):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    key.with_name("signers").write_text(f"* {key.with_suffix('.pub').read_text()}")


def verified_tip(team, key, branch):
    git(team.clone, "fetch", "-q", "origin", branch)
    git(team.clone, "-c", f"gpg.ssh.allowedSignersFile={key.with_name('signers')}", "verify-commit", "FETCH_HEAD")
    return git(team.clone, "rev-parse", "FETCH_HEAD").decode().strip()


def test_the_pushed_commit_and_its_follow_up_are_signed_and_replay_gives_their_ids(cli, stack, team, model, key):
    def resume():
        return cli("resume", waiting.json["run_id"], "--json", model=model, env=team.variables())

    url = team.open_issue()["html_url"]
    waiting = cli("fix", url, "--pr", "--json", model=model, env=team.variables(), cwd=team.clone)
    assert waiting.status == 3 and "signing failed" in waiting.json["failure"]["reason"]
    assert list(team.branches()) == ["trunk"]

    create(key)
    team.owner("POST", "/branch_protections", rule_name="patchtrail/*", enable_push=False)
    refused = resume()
    team.owner("DELETE", "/branch_protections/patchtrail%2F*")
    key.rename(away := key.with_name("away"))
    first = resume().json
    assert first["commit"][:12] in refused.json["failure"]["reason"]
    assert verified_tip(team, key, first["branch"]) == first["commit"]

    away.rename(key)
    service = Service(**stack, team=team)
    service.subscribe()
    git(team.clone, "reflog", "expire", "--expire=now", "--all")
    git(team.clone, "update-ref", "-d", f"refs/remotes/origin/{first['branch']}")
    git(team.clone, "prune")
    team.review(team.pulls()[0]["number"], "Add the page /settings")
    team.status_says(1, "has a new commit")
    second = cli("runs", "--repo", team.clone, "--json").json[0]
    assert verified_tip(team, key, first["branch"]) == second["commit"] != first["commit"]
    for run in (first, second):
        assert cli("replay", run["run_id"], "--json").json["commit"] == run["commit"]


def test_a_remote_gateway_cannot_sign_and_says_so_before_any_model_call(cli, stack, team, model, key):
    create(key)
    remote = {"PATCHTRAIL_URL": stack["url"], "PATCHTRAIL_TOKEN": stack["token"]}
    done = cli("fix", demo.ISSUE, "--repo", team.clone, "--pr", "--json", env=remote)
    assert (done.status, model.requests) == (1, [])
    assert "cannot reach your key" in done.json["failure"]["reason"]


def test_a_branch_that_demands_signatures_stops_a_run_that_has_no_key(cli, stack, team, model):
    team.owner("POST", "/branch_protections", rule_name="tr*", require_signed_commits=True)
    done = cli("fix", demo.ISSUE, "--repo", team.url, "--pr", "--json", model=model, env=team.variables())
    assert (done.status, model.requests) == (1, [])
    assert "only signed commits on trunk" in done.json["failure"]["reason"]
