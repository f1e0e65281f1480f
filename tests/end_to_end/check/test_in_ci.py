"""`check` as a CI job and an agent's hook use it."""

import msgspec
from markdown_it import MarkdownIt

from patchtrail_contracts.report import RunReport
from tests.support.calc_project import BUGGY, CALC, DOUBLES, FIXED, FIXED_BUT_BREAKING, suite
from tests.support.repos import git, make_repo, write_files

UNITTEST = "python3 -m unittest discover -s tests"


def commit(repo, files):
    write_files(repo, files)
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Change it")


def test_a_branch_is_judged_since_its_merge_base_and_only_a_person_can_allow_a_rule(cli, tmp_path):
    repo = make_repo(tmp_path / "repo", CALC | {"tests/test_twice.py": suite(test_again=DOUBLES)})
    git(repo, "branch", "work")
    commit(repo, {"calc.py": BUGGY + "raise SystemExit\n"})
    git(repo, "checkout", "-q", "work")
    git(repo, "rm", "-q", "tests/test_twice.py")
    commit(repo, {"calc.py": FIXED, "patchtrail.toml": 'allow = ["deleted-tests"]\n'})
    words = ("check", "--base", "main", "--repo", repo, "--test", UNITTEST, "--json", "--allow", "protected-paths")
    refused = cli(*words)
    assert (refused.status, "--allow deleted-tests" in refused.json["failure"]["reason"]) == (1, True), refused
    passed = cli(*words, "--allow", "deleted_tests")
    assert (passed.status, passed.json["allowed"]) == (0, ["protected-paths", "deleted-tests"]), passed


def test_uncommitted_work_is_refused_with_a_summary_and_annotations_in_which_names_stay_text(cli, tmp_path):
    name = "a,b <img> ##[error]%.py"
    repo = make_repo(tmp_path / "repo", CALC | {"ruff.toml": "lint.select = ['F']\n"})
    write_files(repo, {"calc.py": FIXED, name: "import os\n"})
    actions = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md")}
    finished = cli("check", "--uncommitted", "--repo", repo, "--test", UNITTEST, env=actions)
    assert (finished.status, "--allow lint" in finished.stdout) == (1, True), finished
    assert "\n::error title=ruff check,file=a%2Cb <img> ##\\[error]%25.py,line=1::" in finished.stderr
    assert "##[" not in finished.stdout + finished.stderr
    page = MarkdownIt("commonmark").enable("table").render((tmp_path / "summary.md").read_text())
    assert ("&lt;img&gt;" in page, "<img>" in page, "<td>FAIL</td>" in page) == (True, False, True)


def test_what_cannot_be_read_exits_2_and_what_does_not_apply_exits_1(cli, tmp_path):
    repo = make_repo(tmp_path / "repo", CALC)
    write_files(repo, {"calc.py": FIXED_BUT_BREAKING})
    patch, words = git(repo, "diff").decode(), ("check", "-", "--repo", repo, "--test", UNITTEST, "--json")
    surplus = cli(*words, stdin=patch + "+import os\n")
    assert (surplus.status, "`+import os` lies beyond" in surplus.json["error"]) == (2, True)
    stale = cli(*words, stdin=patch.replace("a - b", "b - a"))
    assert (stale.status, "does not apply" in stale.json["failure"]["reason"]) == (1, True)
    assert msgspec.json.decode(stale.stdout, type=RunReport).is_refusal
    assert "choose from" in cli(*words, "--allow", "everything", stdin=patch).json["error"]


def test_a_refusal_shows_the_failing_assertion_once_and_blames_no_gate_that_it_did_not_reach(cli, tmp_path):
    repo = make_repo(tmp_path / "repo", CALC)
    write_files(repo, {"calc.py": FIXED_BUT_BREAKING})
    refused = cli("check", "--uncommitted", "--repo", repo, "--test", UNITTEST)
    assert (refused.status, "AssertionError" in refused.stdout) == (1, True), refused
    assert ("TEST     FAIL" in refused.stdout, "DIFF     skip" in refused.stdout) == (True, True)
    assert refused.stderr.count("The patch breaks") == 1
    assert "name another, such as main" in cli("check", "--base", "master", "--repo", repo).stderr
