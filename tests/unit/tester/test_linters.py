"""Which checks a project is taken to use, and which of their complaints are new."""

import json
import random

import pytest

from patchtrail_contracts.lint_results import Complaint
from patchtrail_contracts.settings import Settings
from patchtrail_testing.linters.complaints import FileEdit, complaints_in, new_complaints
from patchtrail_testing.linters.detect import checks_for
from patchtrail_testing.linters.settings_files import parsed, with_settings_of
from tests.support.repos import write_files


def package(**fields):
    return {"package.json": json.dumps(fields)}


HOOKS = r"""
exclude: ^vendor/
repos:
- repo: https://github.com/astral-sh/ruff-pre-commit
  hooks:
  - id: ruff
    args: [--fix, --exit-non-zero-on-fix]
    exclude: |
      (?x)^(
        docs/.*  # Examples are wrong on purpose.
      )$
  - {id: ruff-format, stages: [manual]}
- repo: https://github.com/codespell-project/codespell
  hooks: [{id: codespell}]
- repo: local
  hooks: [{id: headers, entry: bin/headers, language: script, types: [python]}]
"""
PROJECTS = {
    "nothing": ({"pyproject.toml": "[project]\nname = 'a'\n", "tsconfig.json": "{}", ".prettierrc": "{}"}, []),
    "ruff only lints": ({"pyproject.toml": "[tool.ruff]\n[tool.isort]\n"}, ["ruff check . --no-fix"]),
    "ruff has replaced black": (
        {"pyproject.toml": "\ufeff[tool.black]\r\n[tool.ruff.format]\r\n"},
        ["ruff format --force-exclude", "ruff check . --no-fix"],
    ),
    "ini files": ({"setup.cfg": "[flake8]\n[mypy]\nfiles = a\n"}, ["flake8", "mypy --no-pretty"]),
    "a makefile": (
        {"Makefile": "SRC = a b\nlint:\n\t@uv run black --check $(SRC)\n\tflake8 . --exit-zero\n\tpylint a || true\n"},
        ["black a b"],
    ),
    "tox": (
        {"tox.ini": "[testenv:t]\ndeps =\n  flake8\n  black >= 1\ncommands = python -m mypy {posargs:src}\n"},
        ["mypy src --no-pretty"],
    ),
    "tasks in Python and TOML": (
        {
            "noxfile.py": 'session.install("black", "x")\nsession.run(\n  "flake8", "a b", *session.posargs\n)\n',
            "pyproject.toml": "[tool.tox.env.t]\ndeps = ['isort -x']\ncommands = [['pyright', 'a']]\n"
            "[tool.hatch.envs.x.scripts]\nstyle = ['ruff format --check {args:.}']\n",
        },
        ["flake8 'a b'", "pyright a", "ruff format ."],
    ),
    "scripts within scripts": (
        package(scripts={"lint": "run-s lint:*", "lint:a": "eslint --fix src", "lint:b": 'prettier -c "**/*.{js,md}"'}),
        ["eslint src", 'prettier "**/*.{js,md}" -w'],
    ),
    "checks in the test script": (
        package(scripts={"test": "xo && ava && npm run t", "t": "tsc --noEmit", "dev": "tsc -w"}),
        ["xo", "tsc --noEmit --pretty false"],
    ),
    "an unknown program": (
        package(scripts={"typecheck": "next typegen && tsc"}),
        ["s=0; next typegen || s=$?; tsc || s=$?; exit $s"],
    ),
    "a build that a check already runs": (
        package(scripts={"test:types": "npm run build && size", "build": "tsc -p ."}),
        ["s=0; tsc -p . || s=$?; size || s=$?; exit $s"],
    ),
    "settings and a dependency": (package(devDependencies={"eslint": "9"}) | {"eslint.config.js": ""}, ["eslint ."]),
    "what follows the tests": (package(scripts={"test": "mocha", "posttest": "node size.js"}), ["node size.js"]),
    "go in CI": (
        {".github/workflows/ci.yml": "- name: Run gofmt too\n- run: diff -u <(echo -n) <(gofmt -d -s .)\n"},
        ["gofmt -s -w"],
    ),
    "go and rust with no checks": ({"go.mod": "module a\n", "Cargo.toml": "[package]\n"}, []),
    "rust": (
        {"clippy.toml": "", "rustfmt.toml": "", "justfile": "fmt:\n  cargo +nightly fmt --check\n"},
        ["cargo +nightly fmt", "cargo clippy"],
    ),
    "broken files": ({"package.json": "[", "pyproject.toml": "[[", "setup.cfg": "x"}, []),
}


@pytest.mark.parametrize("name", PROJECTS)
def test_only_the_checks_that_a_project_uses_are_found(tmp_path, name):
    files, commands = PROJECTS[name]
    write_files(tmp_path, files)
    assert [check.command for check in checks_for(tmp_path, ["a.py"], Settings())] == commands


def test_hooks_keep_their_files_and_those_that_cannot_run_are_named(tmp_path):
    write_files(tmp_path, {".pre-commit-config.yaml": HOOKS})
    ruff, headers, rest = checks_for(tmp_path, [], Settings())
    assert (ruff.command, headers.command) == ("ruff check --force-exclude --no-fix", "./bin/headers")
    paths = ["src/a.py", "docs/a.py", "vendor/a.py", "a.md"]
    assert [list(filter(check.covers, paths)) for check in (ruff, headers)] == [paths[:1], paths[:2]]
    assert "codespell" in rest.obstacle


def test_a_hook_is_pinned_to_the_release_that_its_revision_names(tmp_path):
    hooks = f"""repos:
- repo: https://github.com/pre-commit/mirrors-mypy
  rev: {"a" * 40}  # frozen: v1.10
  hooks: [{{id: mypy, additional_dependencies: [attrs]}}]
- {{repo: 'https://example.com/someone/hooks', rev: v2.0.0, hooks: [{{id: black}}]}}
"""
    write_files(tmp_path, {".pre-commit-config.yaml": hooks})
    assert [check.pinned for check in checks_for(tmp_path, [], Settings())] == [("mypy==1.10", "attrs"), ()]


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("pyproject.toml", "[tool.mypy]\nfiles = '{checks}'\n[tool.uv]\nother = '{other}'\n"),
        ("setup.cfg", "[mypy-a.*]\nfiles = {checks}\n[options]\ninstall_requires =\n  {other}\n"),
        ("package.json", '{{"xo": "{checks}", "dependencies": {{"{other}": "1"}}}}'),
    ],
)
def test_of_a_shared_file_only_the_tables_of_the_checks_are_held_back(name, form):
    def text(checks, other):
        return form.format(checks=checks, other=other)

    held = with_settings_of(name, text("new", "new").encode(), text("old", "old").encode())
    assert parsed(name, held.decode()) == parsed(name, text("old", "new"))


def test_a_changed_test_brings_the_checks_of_its_package_but_not_those_of_a_fixture(tmp_path):
    scripts = json.dumps({"scripts": {"lint": "eslint ."}})
    write_files(tmp_path, {"web/package.json": scripts, "test/app/package.json": scripts})
    checks = checks_for(tmp_path, ["web/a.test.js", "test/app/a.js"], Settings())
    assert [check.name for check in checks] == ["eslint in web"]


def test_a_changed_package_brings_its_checks_and_settings_replace_them(tmp_path):
    scripts = json.dumps({"scripts": {"lint": "eslint . && prettier -c ."}})
    write_files(tmp_path, {"web/package.json": scripts, "admin/package.json": scripts})

    def names(**settings):
        return [check.name for check in checks_for(tmp_path, ["web/src/a.js"], Settings(**settings))]

    assert names() == ["eslint in web", "prettier in web"]
    assert (names(lint="make lint"), names(format=""), names(lint="")) == (["prettier in web", "lint"], names()[:1], [])


@pytest.mark.parametrize(
    "output",
    [
        "src/a b.ts:3:1: Bad thing\nFound 1 error.",
        "\x1b[96m./src/a b.ts\x1b[0m(3,7): Bad thing\n  It goes on.",
        "\n/workspace/web/src/a b.ts\n  3:7  Bad   thing\n\n1 problem",
        "Bad thing\n --> src/a b.ts:3:8\n  |\n3 | x = {'a.b':1, 2: 3}\n",
        "/workspace/web/src/a b.ts\n  /workspace/web/src/a b.ts:3:5 - Bad thing",
        "web lint: src/a b.ts(3,7): Bad thing",
    ],
)
def test_each_usual_form_of_a_complaint_is_read(output):
    assert complaints_in(output, "web", {"web/src/a b.ts"}) == [Complaint("Bad thing", "web/src/a b.ts", 3)]


def found_new(before, after, path="a.py"):
    def complaints(lines, name):
        return [Complaint(f"Bad, see line {at}", name, at) for at, line in enumerate(lines, 1) if "bad" in line]

    old, new = ("".join(f"{line}\n" for line in lines).encode() for lines in (before, after))
    edits = {"a.py": FileEdit(old, new)} if path == "a.py" else {"a.py": FileEdit(old, b""), path: FileEdit(b"", new)}
    return [after[each.line - 1] for each in new_complaints(complaints(before, "a.py"), complaints(after, path), edits)]


def test_mending_one_complaint_does_not_pay_for_another():
    assert found_new(["bad 1", "x", "y"], ["good", "x", "y", "bad 2"]) == ["bad 2"]
    assert found_new(["bad 1", "x"], ["bad 1, edited", "x"]) == []


@pytest.mark.parametrize("seed", range(20))
def test_wherever_old_complaints_move_only_the_added_ones_are_new(seed):
    chance = random.Random(seed)
    before = [f"{chance.choice(['bad', 'good'])} {number}" for number in range(30)]
    added = [f"{chance.choice(['bad', 'good'])} new {number}" for number in range(4)]
    after = chance.sample(before + added, 34)
    new = found_new(before, after, chance.choice(["a.py", "renamed.py"]))
    assert sorted(new) == [line for line in sorted(added) if "bad" in line]
