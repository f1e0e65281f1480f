"""`patchtrail review`, through the real command."""

import subprocess
import sys

import pytest

from patchtrail import demo
from patchtrail.demo.scripted import ScriptedModel
from tests.support.challenges import FINDING, finds, flawed, rules
from tests.support.demo_project import DemoProject
from tests.support.repos import git, make_repo, write_files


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


@pytest.mark.toolchain
def test_a_javascript_findings_test_is_told_apart_from_its_files_other_tests(cli, tool, tmp_path):
    tool("node")
    opening = 'const test = require("node:test");\nconst assert = require("assert");\nconst { pad } = require("..");\n'
    case = 'test("{}", () => {{\n  assert.strictEqual(pad({}), "{}");\n}});\n'
    files = {"package.json": '{"scripts": {"test": "node --test"}}', "index.js": "exports.pad = (n) => `0${n}`;\n"}
    repo = make_repo(tmp_path / "pad", files | {"test/pad.test.js": opening + case.format("pads", 1, "01")})
    write_files(repo, {"index.js": 'exports.pad = (n) => `0${n || ""}`;\n'})
    finding = {"summary": "Zero is lost.", "at": "index.js:1", "command": """node -p 'require(".").pad(0)'"""}
    finding |= {"test_path": "test/pad.test.js", "test_follows": "pads", "test": case.format("keeps zero", 0, "00")}
    with ScriptedModel({"challenge": [finds(finding)], "weigh": rules("matters")}) as model:
        done = cli("review", "--uncommitted", "--json", model=model, cwd=repo)
    shown = [(it["before"], it["after"], it["test_ids"]) for it in done.json["findings"]]
    assert (done.status, shown) == (1, [("00", "0", ["test/pad.test.js::keeps zero"])]), done
