"""The project's own checks, with the real Ruff and mypy in the sandbox."""

import pytest

from patchtrail_contracts.events import Requested
from patchtrail_contracts.sandbox import Environment
from patchtrail_contracts.settings import Settings
from patchtrail_contracts.stages import Stage
from patchtrail_runtime.job import Job
from patchtrail_services.patcher.formatter import formatted
from patchtrail_testing.lint import lint, lint_failure
from patchtrail_workspace.objects import File
from tests.support.handler_harness import HandlerHarness
from tests.support.paths import SEARCH_PATH
from tests.support.repos import git, make_repo
from tests.support.runner_projects import SLOW, require
from tests.support.scripts import FIX, call, patch, reply, script

RUFF = "[tool.ruff.lint]\nselect = ['F']\n[tool.ruff.format]\n"
UNTIDY = "import os\n\nold  = 1\nmiddle = 2\n"
BASE = {"pyproject.toml": RUFF, "a.py": UNTIDY}


async def edited(resources, folder, base, files, **settings):
    repo = make_repo(folder, base)
    fields = {
        "settings": Settings(**settings),
        "environment": Environment(str(repo), SEARCH_PATH, settings.get("setup")),
    }
    history = await (await HandlerHarness(resources).start(repo, **fields)).append(Requested(Stage.SELECT))
    job = Job(resources, history, len(history))
    return job, await job.trees.changes(job.run.workspace, {path: File(text.encode()) for path, text in files.items()})


async def results(job, changes, step="lint", **options):
    runs = await lint(job, step, job.run.started.environment, job.run.workspace.edited(changes), **options)
    return {run.lint.name: run.lint for run in runs.values() if run.lint}, await lint_failure(job, runs)


def places(found):
    return {name: [(each.path, each.line) for each in result.new] for name, result in found.items()}


async def test_only_new_complaints_count_when_the_old_have_moved(resources, tmp_path):
    found, failure = await results(*await edited(resources, tmp_path, BASE, {"a.py": f"import re\n{UNTIDY}new  = 3\n"}))
    assert places(found) == {"ruff format": [("a.py", 6)], "ruff check": [("a.py", 1)]}
    assert b"`re` imported but unused" in await resources.ledger.read(failure.detail)


async def test_a_patch_cannot_loosen_its_checks_and_must_meet_those_it_tightens(resources, tmp_path):
    files = {"pyproject.toml": RUFF.replace("'F'", "'T20'"), "b.py": "import re\n\nprint()\n"}
    found = places((await results(*await edited(resources, tmp_path, BASE, files)))[0])
    assert (found["ruff check"], found["ruff check with the patch's settings"]) == ([("b.py", 1)], [("b.py", 3)])


async def test_a_changed_settings_file_is_judged_by_its_own_text(resources, tmp_path):
    hooks = "repos: [{repo: hooks, hooks: [{id: trailing-whitespace}, {id: end-of-file-fixer}]}]\n"
    base = {"pyproject.toml": RUFF, ".pre-commit-config.yaml": hooks}
    tidy = RUFF.replace("'F'", "'F', 'E'")
    assert (await results(*await edited(resources, tmp_path / "tidy", base, {"pyproject.toml": tidy})))[1] is None
    found, _ = await results(*await edited(resources, tmp_path / "untidy", base, {"pyproject.toml": f"{tidy}# a \n"}))
    blamed = {name: lines for name, lines in places(found).items() if lines}
    assert blamed == {"trailing-whitespace with the patch's settings": [("pyproject.toml", 4)]}


async def test_a_check_that_cannot_run_is_named(resources, tmp_path):
    base = {"package.json": '{"scripts": {"lint": "no-such-linter ."}}', "pyproject.toml": "[tool.ruff]\nnonsense = 1"}
    found, failure = await results(*await edited(resources, tmp_path, base, {"a.py": "a = 1\n"}))
    assert "`no-such-linter` is not installed" in found["script lint"].not_run
    assert ("fails here" in found["ruff check"].not_run, failure) == (True, None)


async def test_a_type_error_counts_in_an_untouched_file_but_not_in_a_test_that_awaits_its_fix(resources, tmp_path):
    base = {"mypy.ini": "[mypy]\n", "a.py": "x: int\n", "b.py": "from a import x\n\ny: int = x\n"}
    job, changes = await edited(resources, tmp_path, base, {"a.py": "x: str\n"})
    assert places((await results(job, changes))[0]) == {"mypy": [("b.py", 3)]}
    assert (await results(job, changes, new_tests=True))[1] is None


async def test_fix_formats_what_it_wrote_and_leaves_old_lines_alone(resources, tmp_path):
    files = {"a.py": f"{UNTIDY}new  = 3\n", "test_a.py": "assert  'a'\n"}
    job, changes = await edited(resources, tmp_path, BASE, files)
    changes = await formatted(job, changes)
    contents = [await resources.ledger.read(change.after.content) for change in changes]
    assert contents == [f"{UNTIDY}new = 3\n".encode(), b'assert "a"\n']
    assert (await results(job, changes))[1] is None


async def test_the_hooks_for_white_space_need_no_download(resources, tmp_path):
    hooks = "repos: [{repo: published, hooks: [{id: trailing-whitespace}, {id: end-of-file-fixer}]}]"
    files = {"a.md": "one \r\ntwo\t\r\n", "b.md": "one\n\ntwo\n\n\n", "c.md": "one", "d.bin": "\0 \n"}
    job, changes = await edited(resources, tmp_path, {".pre-commit-config.yaml": hooks}, files)
    found = places((await results(job, changes))[0])
    assert found == {"trailing-whitespace": [("a.md", 1)], "end-of-file-fixer": [("b.md", 4), ("c.md", 1)]}
    contents = [await resources.ledger.read(change.after.content) for change in await formatted(job, changes)]
    assert contents == [b"one\r\ntwo\r\n", b"one\n\ntwo\n", b"one\n", b"\0 \n"]


async def test_fix_delivers_formatted_code_after_the_coder_is_told_the_other_complaints(demo_run):
    demo_run.commit({"ruff.toml": "lint.select = ['F']\n[format]\n"})
    untidy = FIX.replace("(session)", "( session )")
    unused = f"{FIX}\n            unused = 1"
    insists = [*patch(unused), reply(call("submit"))]
    done = await demo_run.fix(script(code_1=insists, code=[*patch(unused), *patch(untidy, search=unused)]))
    assert (done.task.status, done.task.attempt) == ("completed", 2), done.failure
    assert "F841" in demo_run.prompts("code")[1] and "F841" in demo_run.prompts("code")[2]
    assert FIX in git(demo_run.repo, "show", f"{done.branch}:portal/auth.py").decode()


async def test_a_check_that_a_person_set_must_run_unless_they_allow_otherwise(resources, tmp_path):
    for allow, rule in (((), "not-run"), (("not-run",), None)):
        patched = await edited(resources, tmp_path / str(rule), BASE, {"a.py": ""}, lint="no-such-linter", allow=allow)
        found, failure = await results(*patched)
        assert (bool(found["lint"].not_run), failure and failure.rule) == (True, rule)


@pytest.mark.parametrize("stop", ["sleep 60", "python3 -c 1/0"])
async def test_old_complaints_do_not_excuse_a_patch_that_stops_the_check(resources, tmp_path, stop):
    lint = f"echo 'a.py:1: An old complaint'; if [ -e b.py ]; then {stop}; fi; exit 1"
    found, failure = await results(*await edited(resources, tmp_path, BASE, {"b.py": ""}, lint=lint, test_timeout_s=2))
    assert failure and "runs on the base" in found["lint"].new[0].message


async def test_a_new_file_that_the_formatter_cannot_read_is_a_complaint(resources, tmp_path):
    found, failure = await results(*await edited(resources, tmp_path, BASE, {"b.ipynb": "{", "b.py": "b = 1\n"}))
    assert failure and (bool(found["ruff format"].new), found["ruff format"].not_run) == (True, None)


async def test_a_patch_may_change_its_checks_and_its_dependencies_together(resources, tmp_path):
    manifest = "[project]\nname = 'a'\ndependencies = ['one']\n" + RUFF
    files = {"pyproject.toml": manifest.replace("one", "two").replace("'F'", "'F', 'E'"), "a.lock": "two"}
    base = BASE | {"pyproject.toml": manifest, "a.lock": "one"}
    job, changes = await edited(resources, tmp_path, base, files, setup='grep -q "$(cat a.lock)" pyproject.toml')
    found, failure = await results(job, changes)
    assert (failure, found["ruff check"].not_run) == (None, None)


async def test_a_change_of_dependencies_alone_is_checked_too(resources, tmp_path):
    base = {"mypy.ini": "[mypy]\n", "a.py": "", "requirements.txt": ""}
    job, changes = await edited(resources, tmp_path, base, {"requirements.txt": "types-six\n"})
    assert list((await results(job, changes))[0]) == ["mypy"]


@pytest.mark.toolchain
async def test_a_hook_that_is_not_installed_runs_at_the_release_that_it_pins(resources, tmp_path):
    hooks = "repos: [{repo: 'https://github.com/PyCQA/isort', rev: 5.13.2, hooks: [{id: isort}]}]"
    base, files = {".pre-commit-config.yaml": hooks}, {"a.py": "import re\nimport os\n"}
    job, changes = await edited(resources, tmp_path / "published", base, files)
    assert list(places((await results(job, changes))[0])["isort"])
    assert await resources.ledger.read((await formatted(job, changes))[0].after.content) == b"import os\nimport re\n"
    absent = {".pre-commit-config.yaml": hooks.replace("5.13.2", "0.0.0")}
    found, failure = await results(*await edited(resources, tmp_path / "absent", absent, files))
    assert (failure, "`isort` is not installed" in found["isort"].not_run) == (None, True)


GO = 'package a\n\nimport "fmt"\n\nfunc A() string {\n\treturn fmt.Sprintf("%d", 1)\n}\n'
RUST = "pub fn a() -> u8 {\n    1\n}\n"
COMPILED = {
    "go": (
        {
            "go.mod": "module a\n\ngo 1.21\n",
            "a.go": GO,
            "Makefile": 'lint:\n\ttest -z "$$(gofmt -l .)"\n\tgo vet ./...\n',
        },
        {"a.go": GO.replace(", 1", ',  "1"')},
        {"gofmt": [("a.go", 6)], "go vet": [("a.go", 6)]},
    ),
    "cargo": (
        {
            "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": RUST,
            "Makefile": "lint:\n\tcargo fmt --all -- --check\n\tcargo clippy -- -D warnings\n",
        },
        {"src/lib.rs": RUST.replace("1", "return  1;")},
        {"cargo fmt": [("src/lib.rs", 2)], "cargo clippy": [("src/lib.rs", 2)]},
    ),
}


@pytest.mark.toolchain
@pytest.mark.parametrize("language", COMPILED)
async def test_the_tools_of_go_and_rust_count_where_the_project_calls_them(resources, tmp_path, language):
    require(SLOW[language])
    base, files, expected = COMPILED[language]
    found, _ = await results(*await edited(resources, tmp_path, base, files))
    assert places(found) == expected, found
