import json
import subprocess
import sys

import pytest

from patchtrail_contracts.events import WorkBegun
from patchtrail_testing.relock import relock
from tests.support.calc_project import CALC, suite


async def progress(subject):
    events = (record.event for record in await subject.ledger.history(subject.bench.id))
    return [event.text for event in events if isinstance(event, WorkBegun)]


async def test_a_project_that_needs_nothing_is_not_even_probed(project):
    subject = await project(CALC | {"pyproject.toml": '[project]\nname = "calc"\n'}).start()
    assert (sorted(await subject.steps()), await progress(subject)) == (["probe", "trial"], [])


async def test_installed_packages_that_fit_are_used(project):
    subject = await project(CALC | {"requirements.txt": "msgspec>=0.1"}).start()
    assert subject.setup.environment.setup is None
    assert "requirements.txt" in subject.setup.environment.on_change.setup


@pytest.mark.toolchain
async def test_an_upgrade_is_tested_on_the_new_version(project):
    tests = suite("from packaging import version", test_any='version.parse("not a version")')
    subject = project({"requirements.txt": "packaging==21.3\n", "tests/test_versions.py": tests})
    install = f"{sys.executable} -m venv .venv && .venv/bin/pip install -qr requirements.txt"
    subprocess.run(install, shell=True, cwd=subject.repo, check=True)
    await subject.start(kind=None)
    assert await progress(subject) == []
    judged = await subject.judge({"requirements.txt": "packaging==24.2\n"})
    assert judged.report.broken == ("tests/test_versions.py::T::test_any",)


@pytest.mark.toolchain
async def test_a_setup_whose_plugin_stops_pytest_gives_way_to_the_next(project):
    files = {
        "requirements-test.txt": "pytest\niniconfig==2.0.0\n",
        "requirements-lint.txt": "isort\n./plugin\n",
        "plugin/setup.py": "import setuptools\n"
        "setuptools.setup(name='old', py_modules=['old'], entry_points={'pytest11': ['old = old']})\n",
        "plugin/old.py": "def pytest_collect_file(no_such_argument): pass\n",
    }
    subject = await project(CALC | files).start(test="python3 -m pytest")
    assert ["requirements-lint" in line for line in await progress(subject) if "Setup:" in line] == [True, False]


def package(name, scripts, **fields):
    return json.dumps({"name": name, "version": "1.0.0", "scripts": scripts, **fields})


@pytest.mark.toolchain
async def test_a_siblings_build_is_made_on_each_side(project):
    files = {
        "package.json": package("all", {}, workspaces=["packages/*"]),
        "packages/core/package.json": package("core", {"build": "cp -r src dist"}, main="dist/index.js"),
        "packages/core/src/index.js": "exports.two = 2;\n",
        "packages/app/package.json": package("app", {"test": "node --test"}, dependencies={"core": "*"}),
        "packages/app/test/app.test.js": 'require("node:test")("two", () => '
        'require("node:assert").equal(require("core").two, 2));\n',
    }
    subject = await project(files).start(kind=None)
    assert (await progress(subject))[1:] == ["Setup: npm install", "Build: (cd ./packages/core && npm run build)"]
    judged = await subject.judge({"packages/core/src/index.js": "exports.two = 3;\n"})
    assert judged.report.broken == ("packages/app/test/app.test.js::two",)


@pytest.mark.toolchain
async def test_a_lock_file_is_resolved_again_by_the_projects_tool(project):
    scripts = {"test": "node --test"}
    lock = json.dumps({"lockfileVersion": 3, "packages": {"": {"name": "app"}}})
    test = 'require("node:test")("runs", () => {});\n'
    subject = project({"package.json": package("app", scripts), "package-lock.json": lock, "a.test.js": test})
    await subject.start()
    manifest = {"package.json": package("app", scripts, dependencies={"is-number": "7.0.0"})}
    manifest["a.test.js"] = f'require("is-number");\n{test}'
    assert (await subject.run(files=manifest)).exit_status
    job = await subject.job()
    relocked = await relock(job, "lock", job.run.workspace.edited(await subject.changes(manifest)))
    assert [change.path for change in relocked.changes] == ["package-lock.json"], relocked.output
    new_lock = (await subject.ledger.read(relocked.changes[0].after.content)).decode()
    assert (await subject.run(files=manifest | {"package-lock.json": new_lock})).exit_status == 0
