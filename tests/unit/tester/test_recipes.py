import json
import random

import pytest

from patchtrail_testing.detect_command import Project
from patchtrail_testing.recipes import projects_of, recipe_of
from tests.support.repos import write_files

TEST = {"tests/test_a.py": "import pytest"}
PROJECT = '[project]\nname = "app"\ndependencies = ["packaging>=21", "colorama; os_name == \'nt\'"]\n'
GROUPS = '[dependency-groups]\ntests = ["pytest"]\ndocs = ["sphinx"]\nlint = ["ruff"]\ncrypto = ["rsa"]\n'
PIP = ".venv/bin/python -m pip install"


def package(folder=".", **fields):
    return {f"{folder}/package.json".removeprefix("./"): json.dumps({"scripts": {"test": "jest"}} | fields)}


def workflow(*commands):
    steps = [{"uses": "actions/checkout"}, *({"run": command} for command in commands)]
    return {".github/workflows/ci.yml": json.dumps({"jobs": {"test": {"steps": steps}, "other": {"steps": 1}}})}


WORKSPACE = {
    **package(workspaces=["packages/*"], scripts={}),
    **package("packages/app", name="app", dependencies={"ui": "*"}),
    **package("packages/ui", name="ui", main="dist/a.js", dependencies={"core": "*"}, scripts={"build": "tsc"}),
    **package("packages/core", name="core", exports={".": "./lib/a.js"}, scripts={"build": "tsc"}),
}
PREPARED = package(main="lib/a.js", scripts={"test": "jest", "prepare": "babel src -d lib"}) | {
    "test/a.js": "require('..')"
}


@pytest.fixture
def detected(tmp_path):
    def projects(files):
        write_files(tmp_path, files)
        project = Project(tmp_path, files)
        return projects_of(project.files, project.suites().values())

    return projects


@pytest.mark.parametrize(
    ("files", "setup"),
    [
        (TEST | {"pyproject.toml": PROJECT + GROUPS, "uv.lock": ""}, "uv sync --locked --group tests --group lint"),
        (
            TEST | {"pyproject.toml": PROJECT + GROUPS, "uv.lock": ""} | workflow("uv run --group crypto pytest"),
            "uv sync --locked --group tests --group crypto --group lint",
        ),
        (
            TEST | {"pyproject.toml": '[tool.poetry.group.qa.dependencies]\npytest = "^8"'},
            "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --with qa",
        ),
        (
            TEST | {"pyproject.toml": '[tool.pdm.dev-dependencies]\ndev = ["pytest"]', "pdm.lock": ""},
            "python3 -m venv .venv && pdm install --check --group dev",
        ),
        (
            TEST | {"pyproject.toml": f'\ufeff{PROJECT}[project.optional-dependencies]\r\ntest = ["pytest"]\ndoc = []'},
            f"python3 -m venv .venv && {PIP} -e '.[test]'",
        ),
        (
            TEST | {"requirements.txt": "a", "requirements/test.txt": "pytest", "requirements/docs.txt": "b"},
            f"python3 -m venv .venv && {PIP} -r requirements.txt && {PIP} -r requirements/test.txt",
        ),
        (
            TEST | {"setup.py": "setup()", "tox.ini": "[testenv]\ndeps =\n pytest<9\n py27: mock"},
            f"python3 -m venv .venv && {PIP} 'pytest<9' && {PIP} -e .",
        ),
        (
            TEST
            | {
                "setup.py": "setup(extras_require={'diagrams': ['a'], 'site': ['b']})",
                "tox.ini": "[testenv]\ndeps = unit: pytest\nextras =\n unit: diagrams\n docs: site",
            },
            f"python3 -m venv .venv && {PIP} pytest && {PIP} -e '.[diagrams]'",
        ),
        (
            TEST | {"pyproject.toml": PROJECT, "uv.lock": "", "requirements-test.txt": "pytest"},
            "uv sync --locked && uv pip install --python .venv -r requirements-test.txt",
        ),
        (
            TEST | {"pyproject.toml": PROJECT + GROUPS, "uv.lock": "", "requirements.txt": "pytest"},
            "uv sync --locked --group tests --group lint",
        ),
        (
            {
                "tests/test_a.py": "import pytest\ntry:\n    import pytz\nfinally:\n    pytest.importorskip('yaml')",
                "setup.py": "setup(extras_require={'tz': ['pytz'], 'yaml': ['PyYAML>5'], 'all': ['pytz', 'rich']})",
            },
            f"python3 -m venv .venv && {PIP} pytest && {PIP} -e '.[tz,yaml]'",
        ),
        (
            TEST | {"pyproject.toml": PROJECT + GROUPS + "# addopts = '--cov'", "uv.lock": ""},
            "uv sync --locked --group tests --group lint",
        ),
        (package(), "npm install"),
        (package() | {"package-lock.json": ""}, "npm ci"),
        (package() | {"pnpm-lock.yaml": "cypress"}, "CYPRESS_INSTALL_BINARY=0 pnpm install --frozen-lockfile"),
        (package(packageManager="pnpm@9.1.0") | {"yarn.lock": ""}, "pnpm install"),
        (package() | {"yarn.lock": "# v1"}, "yarn install --frozen-lockfile"),
        (package() | {"yarn.lock": "#\n__metadata:"}, "yarn install --immutable"),
        (package() | {"bun.lock": ""}, "bun install --frozen-lockfile"),
        (package(main="dist/a.js", scripts={"test": "jest", "prepare": "tsc"}), "npm install && rm -rf ./dist"),
        (PREPARED, "npm install && rm -rf ./lib"),
        (package(main="lib/a.js", scripts={"test": "jest", "prepare": "husky || true"}), "npm install"),
        (WORKSPACE, "npm install"),
        ({"go.mod": "", "web/Cargo.toml": ""}, "go mod download && (cd ./web && cargo fetch)"),
        ({"Cargo.toml": "[workspace]", "Cargo.lock": "", "a/Cargo.toml": ""}, "cargo fetch --locked"),
        ({"tests/test_a.py": "import unittest"}, None),
    ],
)
def test_the_setup_is_found(detected, files, setup):
    assert recipe_of(detected(files)).setup == setup


@pytest.mark.parametrize(
    ("files", "build"),
    [
        (WORKSPACE, "(cd ./packages/core && npm run build) && (cd ./packages/ui && npm run build)"),
        (WORKSPACE | workflow("npm ci", "npm test"), None),
        (WORKSPACE | {"vitest.config.ts": "alias: { 'ui': 'packages/ui/src', 'core': 'packages/core/src' }"}, None),
        (
            WORKSPACE
            | package("packages/app", name="app")
            | package("packages/site", dependencies={"ui": "*"}, scripts={}),
            None,
        ),
        (WORKSPACE | {"packages/core/lib/a.js": "", "packages/ui/dist/a.js": ""}, None),
        (package(main="dist/a.js", scripts={"test": "jest", "build": "tsc"}) | {"a.test.js": "import './a'"}, None),
        (
            package(main="dist/a.js", scripts={"test": "jest", "build": "tsc"}) | {"test/a.js": "require('..')"},
            "npm run build",
        ),
        (PREPARED | workflow("npm install", "npm test"), "npm run prepare"),
        (TEST | {"setup.py": "setup()", "a.c": ""}, None),
        (
            TEST | {"setup.py": "setup(ext_modules=[])", "a.c": ""},
            f"{PIP} --no-deps --no-index --no-build-isolation --target /tmp/built -e .",
        ),
    ],
)
def test_a_build_is_found_only_where_tests_load_its_products(detected, files, build):
    assert recipe_of(detected(files)).build == build


@pytest.mark.parametrize(
    ("prefix", "installed", "lack"),
    [
        ("/workspace/.venv", ["packaging-24.2", "pytest-8.0"], None),
        ("/workspace/.venv", ["packaging-24.2"], "pytest is not installed"),
        ("/workspace/.venv", ["packaging-20.0", "pytest-8.0"], "asks for >=21"),
        ("/workspace/.venv", ["packaging-24.1", "pytest-8.0"], "uv.lock has another"),
        ("", ["packaging-24.2", "pytest-8.0"], "app is not installed"),
        ("/opt/conda", ["packaging-24.2", "pytest-8.0", "app-1.0"], None),
    ],
)
def test_installed_python_packages_fit_only_the_manifest_and_the_lock(detected, prefix, installed, lack):
    lock = '[[package]]\nname = "packaging"\nversion = "24.2"\n'
    [python] = detected(TEST | {"pyproject.toml": PROJECT + GROUPS, "uv.lock": lock})
    found = python.lacks(0, json.dumps(["3.11.7", prefix, [f"{name}.dist-info" for name in installed]]))
    assert lack in found if lack else found is None


@pytest.mark.parametrize(
    "lock",
    [
        {"package-lock.json": '"node_modules/@a/b": {\n      "version": "1.3.0",'},
        {"pnpm-lock.yaml": "      '@a/b':\n        specifier: ^1.2.0\n        version: 1.3.0\n  '@a/b@1.3.0':\n"},
        {"yarn.lock": '"@a/b@^1.2.0":\n  version "1.3.0"\n'},
        {"bun.lock": '"@a/b": "^1.2.0",\n"@a/b": ["@a/b@1.3.0", ""]'},
    ],
)
def test_installed_node_packages_fit_only_in_the_locked_version(detected, lock):
    [project] = detected(package(dependencies={"@a/b": "^1.2.0"}) | lock)
    found = ({"@a/b": "1.3.0"}, {"@a/b": "1.2.0"}, {})
    assert [bool(project.lacks(0, json.dumps({".": each}))) for each in found] == [False, True, True]


@pytest.mark.parametrize("seed", range(20))
def test_no_manifest_however_wrong_stops_detection(detected, seed):
    pick = random.Random(seed).choice
    odd = [1, "x", [], [1, {"a": 2}], {"a": [1]}, {"packages": 1}, True]
    fields = ("name", "main", "exports", "workspaces", "dependencies", "packageManager", "devEngines")
    keys = ("project.name", "project.dependencies", "dependency-groups.test", "tool.poetry", "tool.uv", "build-system")
    files = TEST | package("web", **{field: pick(odd) for field in fields}) | workflow(pick(odd))
    files["pyproject.toml"] = "\n".join(f"{key} = {json.dumps(pick(odd)).replace(':', '=')}" for key in keys)
    files |= {"tox.ini": pick(["[", "[testenv]\ndeps = %("]), "web/pnpm-workspace.yaml": pick(["*a", "- [", "a: 1"])}
    assert all(recipe_of(detected(files), strict=strict).setup for strict in (True, False))
