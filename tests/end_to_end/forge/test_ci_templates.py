"""The scripts of the Action and of GitLab's template, run as their runners would run them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.end_to_end.forge import fake_github, fake_gitlab
from tests.support.challenges import finds
from tests.support.cli import KEY
from tests.support.paths import ROOT
from tests.support.repos import git, write_files

pytestmark = pytest.mark.toolchain


@pytest.fixture
def job(cli, model, tmp_path):
    clone = tmp_path / "portal"

    def run(script, **variables):
        variables |= {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": KEY}
        variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{cli.env['PATH']}"
        command = ["bash", "-eo", "pipefail", "-c", script]
        return subprocess.run(command, env=cli.env | variables, cwd=clone, capture_output=True, text=True, timeout=240)

    return run


def push_a_change(server, tmp_path):
    clone = tmp_path / "portal"
    write_files(clone, {"portal/app.py": (clone / "portal/app.py").read_text() + "# The end.\n"})
    git(clone, "add", "-A")
    git(clone, "commit", "-qm", "Reword")
    git(clone, "push", "-q", server.repo, "HEAD:refs/heads/work")


def test_the_action(job, github, model, tmp_path):
    model.script["challenge"] = [finds()]
    [step] = [it for it in yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"] if "BUDGET" in str(it)]
    push_a_change(github, tmp_path)
    pull = github.update_head(github.add_pull("work"))

    def action(**given):
        usual = {"GH_TOKEN": fake_github.TOKEN, "BUDGET": "5", "PULL_URL": pull["html_url"], "IS_RESTRICTED": "false"}
        assert (usual | given).keys() <= step["env"].keys()
        runner = {"GITHUB_SERVER_URL": github.url, "RUNNER_TEMP": str(tmp_path), "GITHUB_ACTIONS": "true"}
        runner["GITHUB_STEP_SUMMARY"] = str(tmp_path / "summary.md")
        done = job(step["run"], **dict.fromkeys(step["env"], "") | usual | given | runner)
        assert done.returncode == 0, done
        return done.stdout

    action()
    [check] = github.checks
    assert (check["name"], check["conclusion"], github.reviews[2]) == ("patchtrail/check", "success", [])
    assert "| TEST | pass |" in check["output"]["summary"]
    assert "Nothing was posted" in action(GH_TOKEN=fake_github.READ_TOKEN)

    # A person's token can write no check run, and still posts the review.
    action(GH_TOKEN=fake_github.PERSONAL_TOKEN, PATCHTRAIL_MODEL="scripted")
    [review] = github.reviews[2]
    assert len(github.checks) == 1
    assert all("Page loads of every kind." in it for it in (review["body"], (tmp_path / "summary.md").read_text()))

    action(PULL_URL="", ISSUE_URL=f"{github.project}/issues/1", PATCHTRAIL_MODEL="scripted")
    assert len(github.pulls) == 2 and (tmp_path / "patchtrail/patch.diff").exists()


def test_the_action_asks_its_own_github_for_write_access(job, github):
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][0]
    runner = {
        "GITHUB_API_URL": github.url + github.API,
        "GITHUB_REPOSITORY": github.NAME,
        "GH_TOKEN": fake_github.TOKEN,
    }
    done = [job(step["run"], GITHUB_ACTOR=login, **runner) for login in ("maintainer", "visitor", "nobody")]
    assert [each.returncode == 0 for each in done] == [True, False, False]
    assert {sent for *_, sent in github.requests} == {f"Bearer {fake_github.TOKEN}"}


def test_gitlabs_template(job, gitlab, tmp_path):
    jobs = yaml.safe_load((ROOT / "deploy/gitlab-ci.yml").read_text())
    push_a_change(gitlab, tmp_path)
    request = gitlab.add_merge_request(gitlab.NAME, "work", "main", "Reword")
    runner = jobs[".patchtrail"]["variables"] | {"CI_SERVER_URL": gitlab.url, "CI_PROJECT_URL": gitlab.project}
    runner |= {"CI_MERGE_REQUEST_PROJECT_URL": gitlab.project, "CI_MERGE_REQUEST_IID": "1"}
    runner |= {"CI_MERGE_REQUEST_DIFF_BASE_SHA": request["diff_refs"]["base_sha"]}

    def run(name, **given):
        done = job(*jobs[name]["script"], **runner | given)
        assert done.returncode == 0, done

    run("patchtrail-review")
    assert gitlab.requests == []
    run("patchtrail-review", GITLAB_TOKEN=fake_gitlab.TOKEN)
    assert ["| TEST | pass |" in note["body"] for note in gitlab.notes["merge_requests", 1]] == [True]
    run("patchtrail-fix", GITLAB_TOKEN=fake_gitlab.TOKEN, PATCHTRAIL_MODEL="scripted", ISSUE_TO_FIX="1")
    assert len(gitlab.merge_requests) == 2
