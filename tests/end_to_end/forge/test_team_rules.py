"""A repository on a real Gitea demands fix/* branches, sign-off and Conventional Commits, and has a pre-commit hook."""

import pytest

from tests.support.repos import git, write_files

pytestmark = pytest.mark.toolchain

PRE_COMMIT = "#!/bin/sh\ngit diff --cached --name-only | grep -q portal/auth.py && git diff --cached --check\n"


@pytest.fixture
def strict(team):
    def with_rules(settings):
        write_files(team.clone, {"patchtrail.toml": settings, ".githooks/pre-commit": PRE_COMMIT})
        (team.clone / ".githooks/pre-commit").chmod(0o755)
        git(team.clone, "add", "-A")
        for subject in ("chore: add rules", "docs: explain them", "fix: follow them"):
            git(team.clone, "commit", "-q", "--allow-empty", "-m", subject)
        git(team.clone, "push", "-q", "origin", "trunk")
        team.enforce_rules()
        return team.open_issue()["html_url"]

    return with_rules


def test_the_first_push_is_accepted(cli, team, model, strict):
    issue = strict('branch_name = "fix/{issue}-{slug}"\n')
    git(team.clone, "config", "format.signOff", "true")
    git(team.clone, "config", "core.hooksPath", ".githooks")
    run = cli("fix", issue, "--pr", "--json", model=model, env=team.variables(), cwd=team.clone).json
    assert run["failure"] is None
    [pull] = team.pulls()
    assert pull["head"]["ref"] == run["branch"] and run["branch"].startswith("fix/1-refreshing-the-page")
    assert pull["title"].startswith("fix: ") and "commit hooks accept this commit: `pre-commit`" in pull["body"]
    assert cli("replay", run["run_id"], "--json").json["commit"] == pull["head"]["sha"]


def test_a_refused_push_quotes_the_rule_and_the_corrected_setting_costs_no_model_call(
    cli, team, model, strict, tmp_path
):
    def command(*words, **variables):
        return cli(*words, "--json", model=model, env=team.variables() | variables, cwd=tmp_path).json

    run = command("fix", strict("sign_off = true\n"), "--pr")
    assert "The branch name must match fix/*." in run["task"]["question"] and "`branch_name`" in run["task"]["question"]
    calls = len(model.requests)
    run = command("resume", run["run_id"], PATCHTRAIL_BRANCH_NAME="fix/*")
    assert (run["failure"], len(model.requests)) == (None, calls)
    assert team.branches()[run["branch"]] == command("replay", run["run_id"])["commit"]
