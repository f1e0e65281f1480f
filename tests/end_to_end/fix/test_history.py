"""Replay, bundles, forks, `why` and retention."""

import random
import shutil

import msgspec
import pytest

from patchtrail.cli.commands.replay import changed_outcomes
from patchtrail.demo.scripted import ScriptedModel
from patchtrail_contracts.bundle import read_bundle
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.report import TestLists as Lists
from patchtrail_gateway.why import _same_line
from tests.support.cli import Cli
from tests.support.repos import git, write_files
from tests.support.scripts import FIX, cause, node, patch, plan, script, small_fix, with_replan, wrong_patch


@pytest.fixture
def elsewhere(tmp_path):
    command = Cli(tmp_path / "other-home")
    yield command
    command("down")


def test_a_bundle_rebuilds_the_commit_where_the_repository_was_never_seen(project, elsewhere, tmp_path):
    report = project.fix(with_replan(), "--out", tmp_path / "then").json
    assert project.cli("export", report["run_id"], tmp_path / "run.bundle").status == 0
    shutil.rmtree(project.repo)
    replayed = elsewhere("replay", tmp_path / "run.bundle", "--rerun", "--json", "--out", tmp_path / "now")
    assert replayed.status == 0, replayed.stdout
    assert (replayed.json["commit"], replayed.json["rerun"]["differences"]) == (report["commit"], [])
    for name in ("patch.diff", "pr.md"):
        assert (tmp_path / "now" / name).read_bytes() == (tmp_path / "then" / name).read_bytes()


def test_a_bundles_setup_command_runs_only_when_it_is_allowed(project, elsewhere, tmp_path):
    def rerun(*words):
        done = elsewhere("replay", tmp_path / "run.bundle", "--rerun", "--json", *words)
        return done, len(list(elsewhere.home.glob("cache/environments/*/home/was-set-up")))

    report = project.fix(script(), env={"PATCHTRAIL_SETUP": "touch ~/was-set-up"}).json
    project.cli("export", report["run_id"], tmp_path / "run.bundle")
    refused, set_up = rerun()
    assert (refused.status, set_up) == (2, 0)
    assert "--allow-setup" in refused.json["error"] and "touch ~/was-set-up" in refused.json["error"]

    lent, set_up = rerun("--repo", project.repo)
    assert (lent.status, set_up) == (0, 0)
    check = lent.json["rerun"]["run_id"]
    assert elsewhere("replay", check, "--rerun", "--json").json["repo"] == f"bundle {report['run_id']}"
    assert not list(elsewhere.home.glob("cache/environments/*"))

    allowed, set_up = rerun("--allow-setup")
    assert (allowed.status, set_up) == (0, 1)


def test_any_changed_byte_or_cut_is_refused_with_its_line(project, tmp_path):
    project.cli("export", project.fix(script()).json["run_id"], tmp_path / "run.bundle")
    whole, pick = (tmp_path / "run.bundle").read_bytes(), random.Random(7)
    assert read_bundle(whole.replace(b"\n", b"\r\n")) == read_bundle(whole)
    for place in pick.sample(range(len(whole) - 1), 300):
        line = whole.count(b"\n", 0, place) + 1
        changed = whole[:place] + bytes([whole[place] ^ 1 << pick.randrange(8)]) + whole[place + 1 :]
        with pytest.raises(BadInput, match=f"at line ({line}|{len(whole.splitlines())}):"):
            read_bundle(changed)
        with pytest.raises(BadInput, match=f"at line ({line}|{line - 1}):"):
            read_bundle(whole[:place])

    (tmp_path / "run.bundle").write_bytes(whole.replace(b'"kind":"bug"', b'"kind":"docs"'))
    refused = project.cli("replay", tmp_path / "run.bundle", "--json")
    assert refused.status == 2
    assert "the hash chain breaks at event" in refused.json["error"]
    with (tmp_path / "run.bundle").open("wb") as file:
        file.truncate(2**30)
    assert "larger than" in project.cli("replay", tmp_path / "run.bundle", "--json").json["error"]


def test_a_rerun_reports_a_test_that_now_ends_otherwise(project):
    marked = (
        "import pathlib, unittest\nimport portal.auth\n\n\nclass T(unittest.TestCase):\n    def test_marker(self):\n"
    )
    marked += "        self.assertEqual(pathlib.Path('node_modules/marker').read_text(), 'one')\n"
    write_files(
        project.repo, {"tests/test_auth.py": marked, ".gitignore": "node_modules\n", "node_modules/marker": "one"}
    )
    git(project.repo, "add", "-A")
    git(project.repo, "commit", "-qm", "Depend on something installed")
    run = project.fix(script()).json["run_id"]
    write_files(project.repo, {"node_modules/marker": "two"})
    again = project.cli("replay", run, "--rerun", "--json")
    assert again.status == 1
    assert again.json["rerun"]["differences"] == ["tests/test_auth.py::T::test_marker: was ran, now failing on base"]


def test_a_fork_pays_only_for_its_stage_and_those_after(project):
    parent = project.fix(script()).json
    project.model.script, project.model.requests = script(code=patch(f"{FIX}  # as hinted")), []
    words = ("--at", "coder", "--hint", "Say why in a comment.", "--model", "other", "--json")
    child = project.cli("fork", parent["run_id"], *words, model=project.model).json
    assert (child["task"]["status"], child["parent"], child["usage"]["model_calls"]) == (
        "completed",
        parent["run_id"],
        3,
    )
    assert [(request.stage, request.body["model"]) for request in project.model.requests] == [
        ("code", "other"),
        ("challenge", "other"),
        ("review", "other"),
    ]
    assert "Say why in a comment." in project.prompts("code")[0]
    assert sorted(project.branches()) == sorted([parent["branch"], child["branch"]])
    assert project.cli("replay", child["run_id"], "--json").json["commit"] == child["commit"]


def test_why_follows_a_line_through_a_squash_and_later_edits(project):
    def why(path, text, *words):
        line = next(number for number, one in enumerate(project.read(path).splitlines(), 1) if text in one)
        return project.cli("why", f"{path}:{line}", "--repo", project.repo, "--json", *words)

    report = project.fix(script()).json
    assert why("portal/auth.py", "self.refresh_session").status == 1
    assert why("portal/auth.py", "self.refresh_session", "--run", report["run_id"]).json["node"]["id"] == "T1"
    git(project.repo, "merge", "--squash", report["branch"])
    write_files(project.repo, {"portal/auth.py": "# One\n# Two\n" + project.read()})
    found = why("portal/auth.py", FIX).json
    assert (found["run_id"], found["node"]["id"]) == (report["run_id"], "T1")
    assert "without awaiting" in found["hypotheses"][0]["claim"]
    assert found["issue"]["title"].startswith("Refreshing the page")
    assert why("tests/test_pages.py", "stays_signed_in").json["node"] is None
    assert why("portal/auth.py", "class Auth").status == 1
    assert why("portal/auth.py", FIX, "--run", "nosuchrun").status == 2


def test_a_line_is_followed_through_any_edits_around_it():
    pick = random.Random(3)
    for _ in range(8):
        old = [b"line %d" % number for number in range(12)]
        new = [line for line in old if pick.random() < 0.7]
        for number in range(pick.randrange(4)):
            new.insert(pick.randint(0, len(new)), b"@@ -1 +1 @@ \0 new %d" % number)
        found = [_same_line(old, new, index) for index in range(len(new) + 1)]
        assert found == [*(old.index(line) if line in old else None for line in new), None]
    assert [_same_line([b"}", b"a"], [b"}", b"a", b"}"], index) for index in range(3)] == [0, 1, None]


def test_views_are_rebuilt_and_a_pruned_run_still_replays(project, elsewhere, tmp_path):
    project.cli = elsewhere
    report = project.fix(script()).json

    def stored_prompts():
        assert elsewhere("export", report["run_id"], tmp_path / "run.bundle").status == 0
        kept = read_bundle((tmp_path / "run.bundle").read_bytes()).contents.values()
        return msgspec.json.encode(project.model.requests[0].body["messages"][0]["content"]) in kept

    assert stored_prompts()
    before = [elsewhere(view, "--json").json for view in ("runs", "stats")]
    assert elsewhere("ledger", "prune", "--days", "1", "--json").json["artifacts"] == 0
    assert elsewhere("ledger", "prune", "--days", "0", "--json").json["artifacts"] > 10
    elsewhere("down")
    assert elsewhere("ledger", "rebuild").status == 0
    assert [elsewhere(view, "--json").json for view in ("runs", "stats")] == before
    assert not stored_prompts()
    assert elsewhere("replay", tmp_path / "run.bundle", "--json").json["commit"] == report["commit"]
    assert project.fix(script()).status == 0


def test_a_rerun_that_had_time_for_other_tests_is_no_difference():
    then = Lists(ran=("a::new", "b::old"), fixed=("a::new",), too_slow=("c",))
    assert changed_outcomes(then, Lists(ran=("a::new", "c::slow"), fixed=("a::new",), too_slow=("b",))) == []
    assert changed_outcomes(then, Lists(ran=("b::old",))) == ["a::new: was fixed, now not run"]


def test_a_fork_cannot_shed_the_approval_that_its_parent_waits_for(project):
    risky = small_fix(
        code_1=wrong_patch(), classify=cause("implementation"), plan=plan(node("portal/auth.py", risk="high"))
    )
    waiting = project.fix(risky)
    assert waiting.status == 3
    with ScriptedModel(risky | {"code@1": risky["code"]}) as model:
        assert project.cli("fork", waiting.json["run_id"], "--at", "plan", "--json", model=model).status == 3
