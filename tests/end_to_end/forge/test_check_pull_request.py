"""`check` of a pull request's URL."""

import pytest

from tests.end_to_end.forge.fake_github import READ_TOKEN
from tests.end_to_end.forge.team import eventually
from tests.support.repos import git, write_files

pytestmark = pytest.mark.toolchain


def test_a_pull_request_on_gitea_is_judged_from_its_merge_base_before_and_after_its_merge(cli, team):
    git(team.clone, "push", "-q", "origin", "trunk:work")
    head = team.push("README.md", "A portal.\n", "work")
    team.push("portal/app.py", "raise SystemExit\n")
    pull = team.owner("POST", "/pulls", head="work", base="trunk", title="Reword")
    eventually(lambda: git(team.clone, "ls-remote", "origin", "refs/pull/*"))
    finished = cli("check", f"{pull['html_url']}/files", "--json", env=team.variables(), cwd=team.clone)
    assert (finished.status, finished.json["repo"]) == (0, str(team.clone)), finished
    assert head[:12] in finished.json["title"]
    team.merge(pull["number"])
    finished = cli("check", pull["html_url"], "--json", env=team.variables())
    assert (finished.status, finished.json["repo"]) == (0, team.url), finished


def test_a_pull_request_from_a_fork_on_github_is_refused_for_what_it_breaks(cli, github, tmp_path):
    clone = tmp_path / "portal"
    write_files(clone, {"portal/app.py": (clone / "portal/app.py").read_text() + "\nPAGES.clear()\n"})
    git(clone, "commit", "-qam", "Drop the pages")
    git(clone, "push", "-q", github.repo, "HEAD:refs/pull/2/head")
    github.add_pull("main", fork=True)["head"]["sha"] = git(clone, "rev-parse", "HEAD").decode().strip()
    variables = {"GITHUB_SERVER_URL": github.url, "GITHUB_TOKEN": READ_TOKEN}
    finished = cli("check", f"{github.project}/pull/2", "--json", env=variables)
    assert (finished.status, bool(finished.json["tests"]["broken"])) == (1, True), finished
    assert "not a pull request's URL" in cli("check", f"{github.project}/issues/1", env=variables).stderr
