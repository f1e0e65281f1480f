"""The real command, with no test command given, on small projects of each language and shape."""

import subprocess

import pytest

from patchtrail.demo.scripted import ScriptedModel
from patchtrail.local.servers.programs import find_postgres
from tests.support.calc_project import DOUBLES, suite
from tests.support.repos import git, make_repo, write_files
from tests.support.runner_projects import LANGUAGES, require
from tests.support.scripts import call, node, plan, reply, script

PYTHON = LANGUAGES["python"]


def fix(cli, repo, sample, *words, env=None):
    [(test, content)] = sample.reproduction.items()
    found = {"symptom": "add subtracts", "trigger": "Any call", "scope": ["add"], "criteria": ["It adds."]}
    cause = {"claim": "It subtracts.", "evidence": [sample.source], "check": f"grep 'a - b' {sample.source}"}
    proof = call("submit", tests=[sample.new_id], hypotheses=[cause])
    edit = call("edit", path=sample.source, search="a - b", text="a + b")
    replies = script(
        analyze=[reply(call("submit", kind="bug", risk="low", **found))],
        diagnose=[reply(call("edit", path=test, text=content), proof)],
        plan=plan(node(sample.source)),
        code=[reply(edit, call("submit", summary="It adds."))],
    )
    with ScriptedModel(replies) as model:
        return cli("fix", "-", "--json", *words, stdin="`add` subtracts", model=model, cwd=repo, env=env), model


@pytest.mark.toolchain
@pytest.mark.parametrize("language", LANGUAGES)
def test_a_bug_is_fixed_and_proven(cli, tmp_path, language):
    sample = LANGUAGES[language]
    require(sample)
    repo = make_repo(tmp_path / "calc", sample.files)
    if sample.setup:  # As its developer would, in the checkout.
        subprocess.run(sample.setup, shell=True, cwd=repo, check=True, capture_output=True)
    done, model = fix(cli, repo, sample, "--out", tmp_path / "out")
    [test] = sample.reproduction

    assert done.status == 0, (done.stderr, done.json["failure"], model.requests[-1:])
    shown = next(request for request in model.requests if request.stage == "diagnose")
    assert "a - b" in str(shown.body["messages"])
    branch = done.json["branch"]
    assert set(git(repo, "diff", "--name-only", "main", branch).decode().split()) == {sample.source, test}
    assert b"a + b" in git(repo, "show", f"{branch}:{sample.source}")
    assert sample.new_id in (tmp_path / "out/pr.md").read_text()
    assert "2 tests ran: 1 turned from red to green" in str(done.json["gates"]["TEST"])


def test_in_a_monorepo_the_nearest_instructions_and_test_command_apply(cli, tmp_path):
    def inside(files):
        return {f"shop/{path}": text for path, text in files.items()}

    files = inside(PYTHON.files | {"AGENTS.md": "Prices are in cents.\nTest with `MODE=shop python3 -m unittest`.\n"})
    files |= {"AGENTS.md": "Be brief.\n", "blog/AGENTS.md": "Posts are in Markdown.\n", "blog/setup.py": ""}
    files |= {"blog/tests/test_posts.py": suite("", test_posts="pass")}
    sample = PYTHON._replace(
        source="shop/calc.py", reproduction=inside(PYTHON.reproduction), new_id=f"shop/{PYTHON.new_id}"
    )
    done, model = fix(cli, make_repo(tmp_path / "all", files), sample, "--out", tmp_path / "out")
    assert done.status == 0, done.json["failure"]
    told = str(next(request for request in model.requests if request.stage == "code").body["messages"])
    assert "Prices are in cents" in told and "Be brief" in told and "Posts are in Markdown" not in told
    assert "MODE=shop" in told
    described = (tmp_path / "out/pr.md").read_text()
    assert "MODE=shop" in described and "cd blog" in described
    again = cli("replay", done.json["run_id"], "--rerun", "--json")
    assert (again.status, again.json["rerun"]["differences"]) == (0, [])


def test_a_database_is_missed_before_any_model_call_and_setup_can_start_it(cli, tmp_path):
    if not (postgres := find_postgres()):
        pytest.skip("needs Postgres")
    connects = "import calc, subprocess\nsubprocess.run('psql -h localhost postgres -c ;'.split(), check=True)"
    repo = make_repo(tmp_path / "calc", PYTHON.files | {"tests/test_calc.py": suite(connects, test_double=DOUBLES)})
    path = {"PATH": f"{postgres.parent}:{cli.env['PATH']}"}
    done, model = fix(cli, repo, PYTHON, env=path)
    assert (done.status, done.json["failure"]["class"], model.requests) == (3, "environment", [])
    assert "`setup`" in done.json["failure"]["reason"]

    setup = """initdb --no-sync ~/db && echo 'pg_ctl -sw -D ~/db -o "-F -k /tmp" -l /tmp/log start' > ~/.profile"""
    done, _ = fix(cli, repo, PYTHON, env=path | {"PATCHTRAIL_SETUP": setup})
    assert done.status == 0, done.json["failure"]
    assert "2 tests ran" in str(done.json["gates"]["TEST"])


def test_a_generated_version_file_needs_no_setting(cli, tmp_path):
    files = PYTHON.files | {".gitignore": "_version.py\n", "calc.py": "import _version\n" + PYTHON.files["calc.py"]}
    repo = make_repo(tmp_path / "calc", files)
    write_files(repo, {"_version.py": "VERSION = 1\n"})
    done, _ = fix(cli, repo, PYTHON)
    assert done.status == 0, done.json["failure"]
    assert b"_version.py" not in git(repo, "ls-tree", "--name-only", done.json["branch"])
