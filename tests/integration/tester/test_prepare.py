import json

import pytest

from patchtrail_contracts.artifacts import Note
from patchtrail_contracts.events import Remembered
from patchtrail_contracts.failure import FailureClass
from patchtrail_ledger.memory import remember
from patchtrail_runtime.job import StageFailure
from patchtrail_testing.detect_command import Project
from tests.support.calc_project import CALC, PYTEST, suite
from tests.support.repos import write_files


def package(**scripts):
    return {"package.json": json.dumps({"scripts": scripts})}


def with_benchmarks(command):
    workflow = json.dumps({"jobs": {"test": {"steps": [{"run": command}]}}})
    files = {"tests/test_a.py": "def test_a(): pass", "speed/conftest.py": "", "speed/bench_a.py": ""}
    return files | {".github/workflows/ci.yml": workflow}


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        (CALC, {".": "python3 -m unittest"}),
        ({"tests/test_a.py": "def test_a(): pass"}, {".": "python3 -m pytest"}),
        (CALC | {"pyproject.toml": "[tool.pytest]", "src/a.py": ""}, {".": 'PYTHONPATH="$PWD/src" python3 -m pytest'}),
        (with_benchmarks("pytest tests/ --cov=a"), {".": "python3 -m pytest --ignore=speed"}),
        (with_benchmarks("pytest tests speed/bench_a.py"), {".": "python3 -m pytest"}),
        (with_benchmarks("pytest tests $MORE"), {".": "python3 -m pytest"}),
        (with_benchmarks("pytest -q"), {".": "python3 -m pytest"}),
        (CALC | {"manage.py": ""}, {".": "python3 manage.py test"}),
        (CALC | {"AGENTS.md": "We use pytest here.\n```\nuv run pytest -q\n```"}, {".": "pytest -q"}),
        (
            CALC | {"AGENTS.md": "echo $(cat <<'EOF it's)\n`pytest --snapshot-update`, `pytest --lf`, `pytest --cov`"},
            {".": "pytest --cov"},
        ),
        (package(test="jest --ci"), {".": "jest --ci"}),
        (package(test="nyc mocha -R spec"), {".": "nyc mocha -R spec"}),
        (package(test="tsc && mocha"), {".": "npm test"}),
        (package(test='echo "Error: no test specified" && exit 1'), {}),
        ({"go.mod": "", "web/Cargo.toml": ""}, {".": "go test ./...", "web": "cd web && cargo test"}),
        ({"pom.xml": "", "core/pom.xml": ""}, {".": "mvn test"}),
        (package(test="tsc && mocha") | {"pnpm-lock.yaml": ""}, {".": "pnpm test"}),
        (package(test="turbo test") | {"a/package.json": '{"scripts": {"test": "jest"}}'}, {"a": "cd a && jest"}),
        (
            package(test="vitest run")
            | {"vitest.config.ts": 'export default { test: { projects: ["packages/*"] } }'}
            | dict.fromkeys(("packages/a/package.json", "b/package.json"), '{"scripts": {"test": "vitest"}}'),
            {".": "vitest run", "b": "cd b && vitest"},
        ),
        (package(**{"test:unit": "tsc && mocha"}), {".": "npm run test:unit"}),
        (CALC | {"examples/a/package.json": '{"scripts": {"test": "jest"}}'}, {".": "python3 -m unittest"}),
        ({"settings.gradle.kts": "", "gradlew": "", "core/build.gradle.kts": ""}, {".": "./gradlew test"}),
        ({"Makefile": "test: all\n"}, {".": "make test"}),
    ],
)
def test_the_test_command_is_found(tmp_path, files, commands):
    write_files(tmp_path, files)
    assert {folder: runner.command for folder, runner in Project(tmp_path, files).suites().items()} == commands


DATABASE = suite(
    "import socket", test_a="s = socket.socket(); s.bind(('127.0.0.1', 0)); s.connect(('127.0.0.1', 5432))"
)
ABORTING = CALC | {"conftest.py": "raise RuntimeError('bad hook')\n"}


@pytest.mark.parametrize(
    ("files", "options", "said"),
    [
        ({"calc.py": ""}, {}, "give one with --test"),
        (CALC, {"test": "no-such-runner"}, "not found"),
        (CALC, {"test": "python3 -S -m pytest"}, "No module named pytest"),
        (CALC, {"test": f"{PYTEST} --no-such-option"}, "unrecognized arguments"),
        (CALC | {"calc.py": "import absent_package"}, {}, "No module named 'absent_package'"),
        (CALC | {"calc.py": "import app._made", "app/a.py": "", ".gitignore": "*/_made.py"}, {}, "build it"),
        (CALC | {"calc.py": "import app._fast", "app/_fast.c": ""}, {}, "build it"),
        (
            {"test/a.js": "require('../dist/a.js')", ".gitignore": "/dist/\r\n"},
            {"test": "node --test"},
            "Git ignores it",
        ),
        ({"tests/test_db.py": DATABASE}, {}, "start what the tests need"),
        (ABORTING, {"test": PYTEST}, "before its first test .RuntimeError: bad hook.*--setup CMD"),
        (CALC, {"setup": "echo no compiler; exit 1"}, "no compiler"),
        (CALC, {"build": "echo no linker; exit 1"}, "no linker.*--build CMD"),
    ],
)
async def test_tests_that_cannot_run_are_an_environment_failure_that_says_why(project, files, options, said):
    with pytest.raises(StageFailure, match=said) as raised:
        await project(files).start(**options)
    assert raised.value.kind is FailureClass.ENVIRONMENT


async def test_an_import_error_that_the_issue_is_about_is_no_obstacle(project):
    subject = await project(CALC | {"calc.py": "import absent_package"}).start(issue="Stop using absent_package")
    assert subject.setup.runner == "unittest"


async def test_an_abort_that_the_issue_is_about_is_no_obstacle(project):
    assert (await project(ABORTING).start(test=PYTEST, issue="pytest says: bad hook")).setup.runner == "pytest"


async def test_a_wrong_import_of_the_projects_own_is_left_for_the_fix(project):
    files = CALC | {"calc.py": "import app.typo", "app/a.py": "", ".gitignore": "dist/\n/app/cache\n"}
    assert (await project(files).start()).setup.runner == "unittest"


async def test_a_remembered_command_serves_only_when_none_is_found(project, ledger):
    for files, expected in (({"calc.py": ""}, "true"), (CALC, "python3 -m unittest")):
        subject = project(files)
        hint = Remembered("test_command", ledger.keep(Note("true")))
        await remember(ledger, str(subject.repo), [hint], key="hint", producer="test")
        assert (await subject.start()).setup.command == expected


async def test_a_monorepo_is_tried_in_one_package_that_takes_files(project):
    inner = {f"{name}/{path}": text for name in "ab" for path, text in (CALC | {"setup.py": ""}).items()}
    steps = await (await project(inner | package(test="exit 0") | {"test/a.js": ""}).start()).steps()
    assert [step for step in steps if step.startswith("trial")] == ["trial:a"]
