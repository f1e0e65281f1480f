"""Shards with `only`, and a remainder with `without`, are exactly the project's own suite."""

import json

import pytest

from patchtrail_testing.results import exit_agrees, statuses
from tests.support.calc_project import PYTEST, suite
from tests.support.runner_projects import SLOW, require

DOCTEST = 'def double(a):\n    """\n    >>> double(2)\n    4\n    """\n    return 2 * a\n'
PYTHON = {
    "calc.py": DOCTEST,
    "tests/__init__.py": "",
    "tests/base.py": suite("", test_shared="pass").replace("class T", "class Shared"),
    "tests/test_a.py": suite("print('loading a')", test_red="self.fail()", test_then="pass"),
    "tests/test_b.py": suite("from tests.base import Shared", test_b="pass"),
    "tests/test_broken.py": "raise OSError('cannot load')",
}
A, B, BROKEN = "tests/test_a.py", "tests/test_b.py", "tests/test_broken.py"
OF_A = {f"{A}::T::test_red": "failed", f"{A}::T::test_then": "passed"}
OF_ALL = OF_A | {f"{B}::T::test_b": "passed", f"{B}::Shared::test_shared": "passed", BROKEN: "error"}


async def assert_shards_make_the_suite(subject, expected, first, second):
    whole = await subject.run()
    assert statuses(whole) == expected, (await subject.ledger.read(whole.log)).decode()
    assert [case.id for case in whole.cases if case.load_error] == [t for t in expected if expected[t] == "error"]
    shards = [await subject.run(only=[first]), await subject.run(only=[second])]
    shards.append(await subject.run(without=[first, second]))
    assert sorted((case.id, case.status) for run in shards for case in run.cases) == sorted(expected.items())
    assert all(map(exit_agrees, [whole, *shards]))
    return [(await subject.ledger.read(run.log)).decode() for run in shards]


async def test_pytest_keeps_its_doctests_and_its_ignored_files(project):
    settings = "[pytest]\naddopts = -x -s --doctest-modules --doctest-glob=*.txt --ignore=tests/base.py\n"
    files = PYTHON | {"pytest.ini": settings, "guide.txt": ">>> 1\n1\n"}
    subject = await project(files).start(test=PYTEST)
    assert subject.setup.shardable
    expected = OF_ALL | {"calc.py::calc.double": "passed", "guide.txt::guide.txt": "passed", BROKEN: "error"}
    logs = await assert_shards_make_the_suite(subject, expected, A, "guide.txt")
    assert ["loading a" in log for log in logs] == [True, False, False]
    assert not (await subject.run(only=["tests/base.py"])).cases


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (f"{PYTEST} {A}::T::test_then {B}::T", {f"{A}::T::test_then": "passed", f"{B}::T::test_b": "passed"}),
        ("python3 -m unittest", OF_ALL),
        ("python3 -m unittest tests.test_broken tests.test_a", OF_A | {BROKEN: "error"}),
    ],
    ids=["pytest-named", "unittest", "unittest-named"],
)
async def test_a_filter_adds_nothing_to_what_the_command_collects(project, command, expected):
    await assert_shards_make_the_suite(await project(PYTHON).start(test=command), expected, A, B)


@pytest.mark.parametrize("command", [PYTEST, "python3 -m unittest"], ids=["pytest", "unittest"])
async def test_a_run_can_stop_at_its_first_failure_and_be_given_variables(project, command):
    check = "self.assertEqual(__import__('os').environ['SAID'], '$(a) \"b')"
    subject = await project(PYTHON | {B: suite("", test_b=check)}).start(test=command)
    assert statuses(await subject.run(only=[A, B], stop_at_first_failure=True)) == {f"{A}::T::test_red": "failed"}
    assert statuses(await subject.run(only=[B], variables={"SAID": '$(a) "b'})) == {f"{B}::T::test_b": "passed"}


async def test_an_id_keeps_whatever_its_parameters_hold(project):
    source = "import pytest\n@pytest.mark.parametrize('a', ['(::)-x', '::()::', 'a]::[b'])\ndef test(a): pass\n"
    subject = await project({A: source}).start(test=PYTEST)
    tests = [f"{A}::test[{each}]" for each in ("(::)-x", "::()::", "a]::[b")]
    assert list(statuses(await subject.run())) == tests
    assert list(statuses(await subject.run(tests[0]))) == tests[:1]


@pytest.mark.toolchain
@pytest.mark.parametrize(
    ("name", "script"),
    [
        ("node", "node --test"),
        ("jest", 'jest --watchAll -u --coverage --coverageThreshold=\'{"global":{"lines":100}}\' test/'),
        ("vitest", "vitest watch --globals -u --coverage --coverage.thresholds.100"),
        ("mocha", "mocha --watch --bail 'test/*.js'"),
    ],
    ids=lambda each: each.split()[0],
)
async def test_javascript_runners_run_once_and_keep_their_own_collection(project, name, script):
    sample = SLOW[name]
    require(sample)
    head = 'const { it } = require("node:test");\n' if name == "node" else ""
    files = {
        "package.json": json.dumps({"scripts": {"test": script}}),
        "test/a.test.js": head + 'it("same", () => { throw new Error("no"); });\nit("same", () => {});\n',
        "test/b.test.js": head + 'it("b", () => {});\n',
        "test/broken.test.js": 'throw new Error("cannot load");\n',
    }
    expected = {
        "test/a.test.js::same": "failed",
        "test/a.test.js::same[2]": "passed",
        "test/b.test.js::b": "passed",
        "test/broken.test.js": "error",
    }
    subject = await project(files).start(setup=sample.setup)
    await assert_shards_make_the_suite(subject, expected, "test/a.test.js", "test/b.test.js")
    stopped = await subject.run(only=["test/a.test.js"], stop_at_first_failure=True)
    assert statuses(stopped)["test/a.test.js::same"] == "failed" and stopped.exit_status
    if name in ("jest", "vitest"):
        unwritten = {"test/b.test.js": 'it("b", () => expect(1).toMatchSnapshot());\n'}
        assert statuses(await subject.run("test/b.test.js", files=unwritten)) == {"test/b.test.js::b": "failed"}


@pytest.mark.toolchain
@pytest.mark.parametrize("name", ["mocha", "jest"])
async def test_a_server_that_a_red_test_leaves_open_does_not_hold_up_its_runner(project, name):
    require(SLOW[name])
    leaves_open = 'it("red", () => { require("net").createServer().listen(0); throw new Error("no"); });\n'
    files = {"package.json": json.dumps({"scripts": {"test": name}}), "test/a.test.js": leaves_open}
    run = await (await project(files).start(setup=SLOW[name].setup)).run(timeout_s=60)
    assert (run.limit, statuses(run)) == (None, {"test/a.test.js::red": "failed"})
    assert exit_agrees(run)
