"""Under a wrapper each test has its own result, and so have the wrapper's other steps."""

import pytest

from patchtrail_contracts.failure import FailureClass
from patchtrail_testing.results import exit_agrees, statuses
from tests.support.calc_project import BUGGY, CALC, DOUBLE, FIXED, FIXED_BUT_BREAKING, PYTEST, REPRODUCTION, suite
from tests.support.runner_projects import GRADLE, SLOW, require

OLD = "tests/test_old.py::T::test_old"
RED_BASE = CALC | {"tests/test_old.py": suite(test_old="self.fail(calc.add(2, 1))"), "greet.sh": "echo hello\n"}
UNITTEST = "python3 -m unittest discover -s tests"
GREETS = "sh greet.sh >said\n\tgrep -q hello said"


@pytest.mark.parametrize(
    "steps", [f"PYTHONPATH=. {PYTEST}", UNITTEST, f"{UNITTEST}\n\tfalse"], ids=["pytest", "unittest", "red-step"]
)
async def test_an_old_failure_under_make_excuses_nothing_else(project, steps):
    subject = project(RED_BASE | {"Makefile": f"test:\n\t{steps}\n\t{GREETS}\n"})
    await subject.start(kind=None, test="make test")
    assert not subject.setup.shardable
    sound = await subject.judge({"calc.py": FIXED})
    assert sound.failure is None and OLD in sound.report.failing_on_base, sound.detail
    assert DOUBLE in (await subject.judge({"calc.py": FIXED_BUT_BREAKING})).report.broken
    refused = await subject.judge({"calc.py": BUGGY, "greet.sh": "exit 7\n"})
    assert refused.failure and any("Error 7" in test for test in refused.report.broken)


async def test_a_wrapper_is_not_blamed_when_its_only_test_changes_its_expectation(project):
    subject = await project(CALC).start(kind=None, test=f"true && {UNITTEST}")
    new_form = {"tests/test_calc.py": suite(test_double="self.assertEqual(calc.double(2), 6)")}
    result = await subject.judge({"calc.py": FIXED_BUT_BREAKING, **new_form})
    assert (result.failure, result.report.changed_expectations) == (None, (DOUBLE,))


async def test_a_fix_is_proved_though_another_step_stays_red(project):
    subject = await project(RED_BASE).start(test=f"{UNITTEST} && exit 3")
    assert (await subject.freeze(REPRODUCTION)).must_pass == ("tests/test_add.py::T::test_add",)
    result = await subject.judge({"calc.py": FIXED})
    assert result.failure is None, result.detail


async def test_tests_that_an_old_red_step_keeps_from_running_are_named_and_are_no_pass(project):
    files = CALC | {"first/test_first.py": "def test_first():\n    assert True\n", "other.py": "A = 1\n"}
    subject = await project(files).start(kind=None, test=f"{PYTEST} first && false && {UNITTEST}")
    reaching = await subject.judge({"calc.py": FIXED_BUT_BREAKING})
    assert (reaching.failure.kind, reaching.failure.rule) == (FailureClass.ENVIRONMENT, "not-run")
    assert "tests/test_calc.py" in reaching.failure.reason
    elsewhere = await subject.judge({"calc.py": BUGGY, "other.py": "A = 2\n"})
    assert (elsewhere.failure, elsewhere.report.not_run) == (None, ("tests/test_calc.py",))


async def test_tests_in_shell_alone_are_told_apart_by_what_they_say(project):
    script = 'for t in old greet other; do if sh $t.sh; then echo "PASS: $t"; else echo "FAIL: $t"; s=1; fi; done\n'
    files = {
        "run.sh": script + 'echo "failed after $$ ms"; exit $s',
        "old.sh": "false",
        "greet.sh": ":",
        "other.sh": ":",
    }
    subject = await project(files).start(kind=None, test="sh run.sh")
    assert (await subject.judge({"greet.sh": "true"})).failure is None
    assert "sh run.sh said: FAIL: greet" in (await subject.judge({"greet.sh": "exit 7"})).report.broken


async def test_a_runner_reports_from_a_made_up_environment_and_each_time_that_it_runs(project):
    driver = """import subprocess, sys
for value in "01":
    subprocess.run([sys.executable, "-m", "unittest", "test_a"], env={"VALUE": value}, cwd="sub", check=True)
"""
    files = {"drive.py": driver, "sub/test_a.py": suite("import os", test_a="assert os.environ['VALUE'] == '1'")}
    run = await (await project(files).start(test="python3 drive.py")).run()
    test = "sub/test_a.py::T::test_a"
    assert statuses(run) == {test: "failed", f"{test}[run 2]": "passed", "python3 drive.py": "passed"}
    assert exit_agrees(run)


# A file that does not compile. Java's compiler would stop the whole module.
BAD_FILES = {"go": "other/bad_test.go", "cargo": "tests/bad.rs", "bun": "test/bad.test.js"}
BAD_SOURCE = 'package other\n\nimport "testing"\n\nfunc TestBad(t *testing.T) { missing() }\n'
CALLS = {"go": "go test ./...", "cargo": "cargo test -q", "maven": "mvn -o test", "gradle": "gradle --no-daemon test"}


@pytest.mark.toolchain
@pytest.mark.parametrize("name", ["node", "jest", "jest-22", "mocha", "vitest", "bun", *CALLS])
async def test_each_runner_reports_through_a_wrapper_and_lets_it_go_on(project, name):
    sample = SLOW.get(name, GRADLE)
    require(sample)
    bad = [BAD_FILES[name]] if name in BAD_FILES else []
    command = f"true && {CALLS.get(name, 'npm test')} && echo went on"
    files = sample.files | sample.reproduction | dict.fromkeys(bad, BAD_SOURCE)
    subject = await project(files).start(test=command, setup=sample.setup or "")
    run = await subject.run()
    log = (await subject.ledger.read(run.log)).decode()
    expected = {sample.existing_id: "passed", sample.new_id: "failed", command: "passed"}
    assert statuses(run) == expected | dict.fromkeys(bad, "error"), log
    assert [case.id for case in run.cases if case.load_error] == bad
    assert "went on" in log and run.exit_status


@pytest.mark.toolchain
async def test_gradle_is_found_and_runs_the_classes_that_are_asked_for(project):
    require(GRADLE)
    subject = await project(GRADLE.files | GRADLE.reproduction).start(setup="")
    assert statuses(await subject.run(*GRADLE.reproduction)) == {GRADLE.new_id: "failed"}


@pytest.mark.toolchain
async def test_tox_and_nox_run_offline_on_what_is_installed(project):
    files = RED_BASE | {
        "tox.ini": "[tox]\nrequires = absent\n[testenv]\ndeps = pytest\ncommands = python -m pytest\n",
        "pyproject.toml": "[project]\nname = 'calc'\nversion = '1'\n",
        "noxfile.py": "import nox\n@nox.session\ndef tests(session):\n"
        "    session.install('pytest')\n    session.run('python', '-m', 'pytest')\n",
    }
    setup = "python3 -m venv .venv && .venv/bin/pip install -q tox nox pytest"
    subject = await project(files).start(test="tox && nox", setup=setup)
    run = await subject.run()
    once = {DOUBLE: "passed", OLD: "failed"}
    expected = once | {f"{test}[run 2]": status for test, status in once.items()} | {"tox && nox": "passed"}
    assert statuses(run) == expected, (await subject.ledger.read(run.log)).decode()


@pytest.mark.toolchain
async def test_under_turbo_a_jest_snapshot_that_follows_its_code_is_a_changed_expectation(project):
    snapshot = '// Jest Snapshot v1, https://goo.gl/fbAQLP\n\nexports[`total 1`] = `"Total 5"`;\n'
    files = {
        "package.json": '{"name": "root", "packageManager": "npm@10.8.2", "workspaces": ["cart"]}',
        "turbo.json": '{"tasks": {"test": {}}}',
        "cart/package.json": '{"name": "cart", "scripts": {"test": "jest"}}',
        "cart/total.js": "module.exports = `Total ${5}`;\n",
        "cart/total.test.js": 'test("total", () => expect(require("./total")).toMatchSnapshot());\n',
        "cart/__snapshots__/total.test.js.snap": snapshot,
    }
    setup = "npm install --no-save jest@29 turbo@2"
    subject = await project(files).start(kind=None, test="npx turbo run test", setup=setup)
    changed = {path: files[path].replace("5", "undefined") for path in files if path.endswith(("total.js", ".snap"))}
    result = await subject.judge(changed)
    assert (result.failure, result.report.changed_expectations) == (None, ("cart/total.test.js::total",))


async def test_a_wrapper_with_an_old_failure_runs_once_on_the_patch(project, monkeypatch):
    monkeypatch.setattr("patchtrail_services.tester.shard._WORTH_STOPPING_S", -10)
    subject = project(CALC | {"tests/test_old.py": suite("", test_it="self.fail()")})
    await subject.start(kind=None, test="true && python3 -m unittest discover -s tests")
    assert (await subject.judge({"calc.py": FIXED})).failure is None
    assert [step for step in await subject.steps() if step.startswith("patched")] == ["patched"]


def _checks(double, half):
    lines = [("doubles", f"calc.double(2) == {double}"), ("adds", f"calc.add(2, 1) {half}")]
    script = "".join(
        f"python3 -c 'import calc; exit(not {truth})' && echo ok - {name} || {{ echo not ok - {name}; bad=1; }}\n"
        for name, truth in lines
    )
    return {"tests/run.sh": script + "exit ${bad:-0}\n"}


@pytest.mark.parametrize("hides_a_break", [False, True])
async def test_an_unknown_runners_test_may_change_its_expectation_but_hides_no_other(project, hides_a_break):
    subject = await project({"calc.py": BUGGY} | _checks(4, "== 1")).start(kind=None, test="sh tests/run.sh")
    code = FIXED_BUT_BREAKING if hides_a_break else FIXED
    result = await subject.judge({"calc.py": code} | _checks("calc.double(2)", "== 3"))
    assert result.report.broken == (("sh tests/run.sh said: ok doubles",) if hides_a_break else ())
    assert bool(result.failure) == hides_a_break
    assert "sh tests/run.sh said: ok adds" in result.report.changed_expectations


async def test_a_patch_may_upgrade_a_formatter_that_the_test_command_runs_on_the_tests(project):
    style = 'grep -q "^# style $(cat .venv/style)" tests/test_calc.py || { echo Style error; exit 1; }'
    tests = CALC["tests/test_calc.py"]
    files = {"calc.py": BUGGY, "requirements.txt": "1", "tests/test_calc.py": f"# style 1\n{tests}"}
    setup = "python3 -m venv --without-pip .venv && cp requirements.txt .venv/style"
    subject = await project(files).start(kind=None, setup=setup, test=f"{style}; {UNITTEST}")
    patch = {"requirements.txt": "2", "tests/test_calc.py": f"# style 2\n# style 1\n{tests}"}
    assert (await subject.judge(patch)).failure is None
    loosened = patch["tests/test_calc.py"].replace("assertEqual", "assertIsNotNone")
    assert (await subject.judge(patch | {"calc.py": FIXED_BUT_BREAKING, "tests/test_calc.py": loosened})).failure


async def test_tests_choose_their_own_colours(project):
    subject = await project(CALC).start(kind=None, test='test -z "$NO_COLOR" && echo ok - colours')
    assert set(statuses(await subject.run()).values()) == {"passed"}


async def test_a_script_that_stops_at_a_new_red_test_does_not_excuse_a_weakened_one_after_it(project):
    def script(*tests):
        lines = (f"python3 -c 'import calc; exit(not {truth})'\necho ok - {name}\n" for name, truth in tests)
        return {"tests/run.sh": "set -e\n" + "".join(lines)}

    subject = project({"calc.py": BUGGY} | script(("doubles", "calc.double(2) == 4")))
    await subject.start(kind=None, test="sh tests/run.sh")
    weakened = script(("adds", "calc.add(2, 1) == 3"), ("doubles", "calc.double(2)"))
    result = await subject.judge({"calc.py": FIXED_BUT_BREAKING} | weakened)
    assert "sh tests/run.sh said: ok doubles" in result.report.broken


async def test_a_red_step_of_make_cuts_off_no_test(project):
    files = CALC | {"elsewhere/test_slow.py": "import calc\n", "Makefile": f"test:\n\tfalse\n\t{UNITTEST}\n"}
    result = await (await project(files).start(kind=None, test="make test")).judge({"calc.py": FIXED})
    assert (result.failure, result.report.not_run) == (None, ())


async def test_a_step_that_keeps_only_the_bases_tests_from_running_gives_no_verdict(project):
    style = 'test "$(head -1 calc.py)" = "$(head -1 tests/test_calc.py)"'
    files = {path: f"# Old.\n{text}" for path, text in CALC.items()}
    subject = await project(files).start(kind=None, test=f"{style} && {UNITTEST}")
    result = await subject.judge({path: text.replace("# Old", "# New") for path, text in files.items()})
    assert (result.failure.kind, "Give --test" in result.failure.reason) == (FailureClass.ENVIRONMENT, True)
