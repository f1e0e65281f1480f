"""The real command, with no test command given, on a small project in each language."""

import subprocess

import pytest

from patchtrail.demo.scripted import ScriptedModel
from tests.support.repos import git, make_repo
from tests.support.scripts import call, node, plan, reply, script
from tests.tester.projects import LANGUAGES, require


@pytest.mark.toolchain
@pytest.mark.parametrize("language", LANGUAGES)
def test_a_bug_is_fixed_and_proven(cli, tmp_path, language):
    sample = LANGUAGES[language]
    require(sample)
    repo = make_repo(tmp_path / "calc", sample.files)
    if sample.setup:  # As its developer would, in the checkout.
        subprocess.run(sample.setup, shell=True, cwd=repo, check=True, capture_output=True)
    [(test, content)] = sample.reproduction.items()
    found = {"phenomenon": "add subtracts", "trigger": "Any call", "scope": ["add"], "success_criteria": ["It adds."]}
    cause = {"claim": "It subtracts.", "evidence": [sample.source], "check": f"grep 'a - b' {sample.source}"}
    proof = call("submit_diagnosis", tests=[sample.new_id], hypotheses=[cause])
    edit = call("edit", path=sample.source, search="a - b", replace="a + b")
    replies = script(
        analyze=[reply(call("submit_analysis", kind="bug", risk_level="low", **found))],
        diagnose=[reply(call("create", path=test, content=content), proof)],
        plan=plan(node(sample.source)),
        code=[reply(edit, call("submit_patch", summary="It adds."))],
    )
    with ScriptedModel(replies) as model:
        done = cli("fix", "-", "--json", "--out", tmp_path / "out", stdin="`add` subtracts", model=model, cwd=repo)

    assert done.status == 0, (done.stderr, done.json["failure"], model.requests[-1:])
    shown = next(request for request in model.requests if request.stage == "diagnose")
    assert "a - b" in str(shown.body["messages"])
    branch = done.json["branch"]
    assert set(git(repo, "diff", "--name-only", "main", branch).decode().split()) == {sample.source, test}
    assert b"a + b" in git(repo, "show", f"{branch}:{sample.source}")
    assert sample.new_id in (tmp_path / "out/pr.md").read_text()
    assert "2 tests ran: 1 turned from red to green" in str(done.json["gates"]["TEST"])
