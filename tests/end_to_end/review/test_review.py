"""`patchtrail review`, through the real command."""

import subprocess
import sys

import pytest

from patchtrail import demo
from patchtrail.demo.scripted import ScriptedModel
from tests.support.challenges import FINDING, finds, flawed, rules
from tests.support.demo_project import DemoProject
from tests.support.repos import git


@pytest.fixture
def project(tmp_path):
    """The flawed patch is on a branch, which is checked out."""
    project = DemoProject(demo.create_repository(tmp_path / "portal"))
    git(project.repo, "checkout", "-qb", "work")
    (project.repo / "portal/auth.py").write_text(flawed(project.read()))
    git(project.repo, "commit", "-qam", "Renew the token when a page loads")
    return project


def test_a_finding_fails_the_review_and_its_test_fails_by_hand(cli, project, tmp_path):
    out = tmp_path / "out"
    with ScriptedModel({"challenge": [finds(FINDING)], "weigh": rules("matters")}) as project.model:
        done = cli("review", "--base", "main", "--json", "--out", out, model=project.model, cwd=project.repo)
    assert done.status == 1, done.stderr
    [finding] = done.json["findings"]
    assert [finding[name] for name in ("kind", "path", "line")] == ["regression", "portal/auth.py", 25]
    assert (finding["before"], finding["test"]) == ("(200, 'Invoices for ada')", FINDING["test"])
    assert "ConnectionError" in finding["after"] and finding["after"] in (out / "review.md").read_text()
    assert all(gate["passed"] for gate in done.json["gates"].values())
    assert "Renew the token when a page loads" in project.prompts("challenge")[0]
    assert "route_guard" in project.prompts("challenge")[0]

    git(project.repo, "apply", out / "tests.diff")
    by_hand = subprocess.run([sys.executable, "-m", "unittest"], cwd=project.repo, capture_output=True, text=True)
    assert "FAILED (errors=1)" in by_hand.stderr
    assert cli("replay", done.json["run_id"], "--json").json["findings"] == [finding]
    assert finding["before"] in cli("show", done.json["run_id"]).stdout


def test_an_intended_difference_is_no_finding_and_a_refused_patch_is_still_challenged(cli, project, tmp_path):
    patch = git(project.repo, "diff", "main").decode()
    words = ("review", "-", "--base", "main", "--issue", demo.ISSUE, "--json")
    with ScriptedModel({"challenge": [finds(FINDING)], "weigh": rules("intended")}) as project.model:
        done = cli(*words, stdin=patch, model=project.model, cwd=project.repo)
        refused = cli(
            *words, stdin=patch, model=project.model, cwd=project.repo, env={"PATCHTRAIL_MAX_CHANGED_LINES": "1"}
        )
    assert (done.status, done.json["findings"], done.json["tried"]) == (0, [], "Page loads of every kind."), done
    assert [it["ruling"] for it in done.json["differences"]] == ["intended"]
    assert "signs me out" in project.prompts("weigh")[0]
    assert (refused.status, refused.json["failure"]["service"]) == (1, "reviewer")
    assert refused.json["differences"] == done.json["differences"]
