import venv

import pytest

from patchtrail_contracts.events import Prepared
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.stages import Stage
from patchtrail_runtime.job import Job, StageFailure
from patchtrail_services.tester import repeats
from patchtrail_services.tester.handler import HANDLERS
from patchtrail_testing.lint import checks_of
from tests.support.calc_project import (
    ADD,
    ADDS,
    BUGGY,
    CALC,
    DOUBLE,
    DOUBLES,
    FIXED,
    FIXED_BUT_BREAKING,
    PYTEST,
    REPRODUCTION,
    suite,
)


async def frozen(project, files=CALC, **settings):
    subject = await project(files).start(**settings)
    await subject.freeze(REPRODUCTION)
    return subject


async def test_a_fix_turns_its_reproduction_green_and_the_whole_suite_runs(project):
    subject = await frozen(project, CALC | {"tests/test_other.py": suite("", test_nothing="pass")})
    result = await subject.judge({"calc.py": FIXED})
    assert result.failure is None
    assert result.report.ran == (ADD, DOUBLE, "tests/test_other.py::T::test_nothing")
    assert (result.report.fixed, result.report.broken) == ((ADD,), ())
    assert [result.report.runs[name].exit_status for name in ("reproduction-red", "reproduction-patched")] == [1, 0]


async def test_a_patch_that_leaves_the_reproduction_red_fails_with_the_traceback(project):
    result = await (await frozen(project)).judge({"calc.py": BUGGY.replace("a - b", "a * b")})
    assert (result.report.still_red, result.failure.kind) == ((ADD,), None)
    assert "AssertionError: 2 != 3" in result.detail
    assert result.report.ran == (ADD,)


SKIP_ALL = (
    "import pytest\n\ndef pytest_collection_modifyitems(items):\n    items[:] = [i for i in items if 'add' in i.name]\n"
)
HIDING = {
    "nothing": {},
    "a weakened test": {"tests/test_calc.py": suite(test_double="pass")},
    "a skipped test": {"tests/test_calc.py": suite(test_double="self.skipTest('later')")},
    "a deleted test": {"tests/test_calc.py": None},
    "a new conftest": {"conftest.py": SKIP_ALL},
    "pyproject": {"pyproject.toml": "[tool]\npytest.ini_options.addopts = '-k add'\n"},
    "setup.cfg": {"setup.cfg": "[tool:pytest]\naddopts = -k add\n"},
}


@pytest.mark.parametrize("trick", HIDING)
async def test_existing_tests_are_judged_as_the_base_has_them(project, trick):
    needs_pytest = any("test_calc" not in path for path in HIDING[trick])
    subject = await frozen(project, test=PYTEST if needs_pytest else None)
    result = await subject.judge({"calc.py": FIXED_BUT_BREAKING, **HIDING[trick]})
    assert result.failure
    assert (result.report.broken, result.report.changed_expectations) == ((DOUBLE,), ())


@pytest.mark.parametrize("body", ["raise __import__('unittest').SkipTest", "__import__('os')._exit(0)"])
async def test_code_that_skips_or_ends_a_test_does_not_pass_it(project, body):
    result = await (await frozen(project)).judge({"calc.py": FIXED.replace("return 2 * a", body)})
    assert result.failure
    assert result.report.broken == (DOUBLE,)


async def test_the_exit_status_must_agree_with_the_tests(project):
    exits = FIXED + "import atexit, os\natexit.register(os._exit, 3)\n"
    result = await (await frozen(project)).judge({"calc.py": exits})
    assert "exited with 3" in result.failure.reason


async def test_rewriting_the_frozen_test_does_not_help(project):
    result = await (await frozen(project)).judge({"tests/test_add.py": suite(test_add="pass")})
    assert result.report.still_red == (ADD,)


async def test_a_test_that_is_red_on_the_base_is_listed_and_not_blamed(project):
    files = CALC | {"tests/test_calc.py": suite(test_double=DOUBLES, test_old="self.fail()")}
    result = await (await frozen(project, files)).judge({"calc.py": FIXED})
    assert result.failure is None
    assert result.report.failing_on_base == ("tests/test_calc.py::T::test_old",)


@pytest.mark.parametrize("unlucky", [("patched", "base-again-2"), ("patched",)], ids=["both sides", "the patch alone"])
async def test_a_test_is_flaky_only_if_it_fails_on_the_base_too(project, monkeypatch, unlucky):
    monkeypatch.setattr(repeats, "MOST_ROUNDS", 3)
    flaky = "self.assertFalse(__import__('os').path.exists('/patchtrail/bad-luck'))"
    files = CALC | {"tests/test_calc.py": suite(test_double=DOUBLES, test_flaky=flaky)}
    subject = await project(files).start(kind=None)
    subject.give_file(monkeypatch, "bad-luck", unlucky.__contains__)
    report, test = (await subject.judge({"calc.py": FIXED})).report, ("tests/test_calc.py::T::test_flaky",)
    assert (report.flaky, report.broken) == ((test, ()) if len(unlucky) == 2 else ((), test))


async def test_a_patch_that_makes_a_steady_test_depend_on_the_hash_seed_is_refused(project):
    source = "def tags(x):\n    return sorted(set(x))\n"
    test = suite(test_it="self.assertEqual(calc.tags('ab'), ['a', 'b'])")
    subject = await project({"calc.py": source, "tests/test_calc.py": test}).start(kind=None)
    result = await subject.judge({"calc.py": source.replace("sorted", "list")})
    assert (result.report.broken, result.report.flaky) == (("tests/test_calc.py::T::test_it",), ())


async def test_a_doctest_that_the_project_collects_counts(project):
    source = BUGGY.replace("(a):", '(a):\n    """\n    >>> double(0)\n    0\n    """')
    files = CALC | {"calc.py": source, "pytest.ini": "[pytest]\naddopts = --doctest-modules\n"}
    subject = await project(files).start(kind=None, test=PYTEST)
    result = await subject.judge({"calc.py": source.replace("2 * a", "2 * a or 1")})
    assert result.report.broken == ("calc.py::calc.double",)


@pytest.mark.parametrize("allow", [(), ("deleted-tests",)])
async def test_a_person_may_allow_a_doctest_to_go_with_its_function(project, allow):
    files = CALC | {"calc.py": BUGGY + '\n\ndef old():\n    """\n    >>> old()\n    """\n'}
    subject = await project(files).start(kind=None, test=f"{PYTEST} --doctest-modules", allow=allow)
    result = await subject.judge({"calc.py": BUGGY})
    assert (
        result.report.allowed == ("calc.py::calc.old",) if allow else "--allow deleted-tests" in result.failure.reason
    )


@pytest.mark.parametrize("golden", ["src/__snapshots__/total.snap", "fixtures/total.json"])
async def test_a_golden_file_is_judged_as_the_base_has_it(project, golden):
    test = suite(test_double=f"self.assertEqual(str(calc.double(2)), open({golden!r}).read())")
    subject = await project({"calc.py": BUGGY, golden: "4", "tests/test_calc.py": test}).start(kind=None)
    result = await subject.judge({"calc.py": FIXED_BUT_BREAKING, golden: "6"})
    assert (result.failure, result.report.changed_expectations) == (None, (DOUBLE,))


async def test_a_script_is_not_hidden_by_an_old_failure_behind_a_wrapper(project):
    tests = suite("import os", test_old="self.fail()", test_script="self.assertEqual(os.system('sh greet.sh'), 0)")
    files = {"Makefile": "test:\n\tpython3 -m unittest discover -s tests\n", "greet.sh": "echo hi\n"}
    subject = await project(files | {"tests/test_it.py": tests}).start(kind=None, test="make test")
    assert "tests/test_it.py::T::test_script" in (await subject.judge({"greet.sh": "exit 7\n"})).report.broken
    assert (await subject.judge({"greet.sh": "echo hello\n"})).failure is None


async def test_a_command_that_is_red_on_both_sides_passes_no_change_to_a_script(project):
    subject = await project({"tool.sh": "true\n"}).start(kind=None, test="false")
    assert "No test passed" in (await subject.judge({"tool.sh": "exit 7\n"})).failure.reason


async def test_a_step_that_keeps_the_tests_from_starting_on_both_sides_is_the_environments_fault(project):
    files = {"calc.py": BUGGY, "tests/test_calc.py": suite("import calc", test_double=DOUBLES)}
    command = "sh links.sh && python3 -m unittest discover -s tests"
    subject = project(files | {"links.sh": "echo 'Error: there is no remote'; exit 1\n"})
    failure = (await (await subject.start(kind=None, test=command)).judge({"calc.py": FIXED})).failure
    assert failure.kind == "environment"
    assert "there is no remote" in failure.reason and "--test" in failure.reason


@pytest.mark.parametrize("allow", [(), ("deleted-tests",)])
async def test_a_person_may_allow_a_feature_to_go_with_its_test(project, allow):
    files = CALC | {"tests/test_calc.py": suite(test_double=DOUBLES, test_loads="calc")}
    subject = await project(files).start(kind=None, allow=allow)
    removal = {"calc.py": BUGGY.partition("\n\n")[0], "tests/test_calc.py": suite(test_loads="calc")}
    result = await subject.judge(removal)
    assert (result.report.allowed, result.report.broken) == (((DOUBLE,), ()) if allow else ((), (DOUBLE,)))
    assert result.failure is None if allow else "--allow deleted-tests" in result.failure.reason


async def test_a_new_test_command_must_reproduce_the_issue_again(project):
    test = "self.assertTrue(calc.add(2, 1) == 3 or 'LENIENT' in __import__('os').environ)"
    subject = await project(CALC).start()
    await subject.freeze({"tests/test_add.py": suite(test_add=test)})
    await subject.resume("LENIENT=1 python3 -m unittest discover -s tests")
    with pytest.raises(StageFailure, match="do not reproduce the issue"):
        await subject.judge({"calc.py": BUGGY + "# No fix.\n"})
    await subject.resume(PYTEST)
    result = await subject.judge({"calc.py": FIXED})
    assert (result.failure, result.report.fixed) == (None, (ADD,))
    assert "pytest" in result.report.runs["reproduction-red"].command


async def test_a_suite_that_mostly_cannot_load_is_named_before_any_model_call(project):
    large = {f"tests/test_large_{n}.py": suite("import absent_package", test_it=DOUBLES) for n in range(4)}
    small = {f"tests/test_small_{n}.py": suite(test_it="pass") for n in range(2)}
    subject = await project(CALC | large | small).start()
    failure = (await subject.bench.run()).result(Prepared).failure
    assert (failure.kind, failure.rule) == (FailureClass.ENVIRONMENT, "not-run")
    assert "No module named 'absent_package'" in failure.reason


async def test_a_file_that_cannot_load_is_no_reproduction(project):
    subject = await project(CALC | {"plots.py": "import absent_package\n"}).start(issue="absent_package plots wrongly")
    for imports in ("import plots", "import absent_package"):
        assert "cannot load" in (await subject.reproduce({"tests/test_new.py": suite(imports, test_it="1")})).problem


async def test_an_expectation_may_change_if_its_new_form_is_red_then_green(project):
    subject = await project(CALC).start(kind=None)
    new_form = {"tests/test_calc.py": suite(test_double=DOUBLES.replace("4", "6"))}
    result = await subject.judge({"calc.py": FIXED_BUT_BREAKING, **new_form})
    assert (result.failure, result.report.broken, result.report.changed_expectations) == (None, (), (DOUBLE,))
    assert "patched-again-1" not in result.report.runs


async def test_a_replacement_of_another_name_is_left_to_a_person(project):
    subject = await project(CALC).start(kind=None)
    renamed = {"tests/test_calc.py": suite(test_triple=DOUBLES.replace("4", "6"))}
    result = await subject.judge({"calc.py": FIXED_BUT_BREAKING, **renamed})
    assert result.report.broken == (DOUBLE,)
    assert "a person must decide" in result.failure.reason


async def test_renaming_a_test_is_no_regression(project):
    subject = await project(CALC).start(kind=None)
    result = await subject.judge({"calc.py": FIXED, "tests/test_calc.py": suite(test_twice=DOUBLES, test_add=ADDS)})
    assert (result.failure, result.report.fixed) == (None, ("tests/test_calc.py::T::test_add",))


@pytest.mark.parametrize(("code", "still_red"), [(FIXED, ()), (BUGGY.replace("a - b", "b - a"), (ADD,))])
async def test_check_holds_a_patch_to_another_runs_tests(project, code, still_red):
    subject = await project(CALC).start()
    await subject.start(kind=None, against=await subject.freeze(REPRODUCTION))
    result = await subject.judge({"calc.py": code, "tests/test_add.py": suite(test_add="pass")})
    assert (bool(result.failure), result.report.still_red) == (bool(still_red), still_red)


async def test_no_collected_test_is_no_pass_for_code_but_will_do_for_docs(project):
    subject = await project(CALC | {"tests/test_calc.py": "import calc\n"}).start(kind=None)
    assert (await subject.judge({"README.md": "Hello\n"})).failure is None
    assert (await subject.judge({"calc.py": FIXED})).failure.kind is FailureClass.TEST_SELECTION


async def test_a_hang_is_named_as_a_time_out_with_its_test(project):
    subject = await project(CALC).start(kind=None, test_timeout_s=2)
    result = await subject.judge({"calc.py": BUGGY.replace("return 2 * a", "__import__('time').sleep(60)")})
    assert "timed out after 2 s with the patch" in result.failure.reason
    assert DOUBLE in result.detail


async def test_a_suite_too_slow_on_the_base_too_is_not_blamed_on_the_patch(project):
    slow = suite(test_double=f"{DOUBLES}; __import__('time').sleep(3600)")
    subject = await project(CALC | {"tests/test_calc.py": slow}).start(kind=None, test_timeout_s=1)
    failure = (await subject.judge({"calc.py": FIXED})).failure
    assert failure.kind is FailureClass.ENVIRONMENT and "timed out after 1 s, on the base too" in failure.reason


async def test_a_refusal_that_the_base_does_not_meet_is_a_permission_failure(project):
    writing = FIXED.replace("return 2 * a", "open('/usr/patchtrail-test', 'w')")
    result = await (await frozen(project)).judge({"calc.py": writing})
    assert result.failure.kind is FailureClass.PERMISSION


async def test_a_change_to_an_extension_is_not_judged_by_its_old_build(project):
    subject = project(CALC | {"_fast.c": "int a;\n", ".gitignore": "*.so\n"})
    (subject.repo / "_fast.so").write_text("built")
    await subject.start(kind=None)
    failure = (await subject.judge({"_fast.c": "int b;\n", "calc.py": FIXED})).failure
    assert failure.kind is FailureClass.PERMISSION and "the outdated _fast.so" in failure.reason


async def test_a_hunk_that_no_new_test_notices_is_reported(project):
    gap = "\n" * 10
    doc = f'{gap}def other():\n    """\n    Old words.\n    """\n    return 1  # Old too.\n'
    subject = await frozen(project, CALC | {"calc.py": BUGGY + f"{gap}LIMIT = 1\n{gap}# old\n" + doc})
    result = await subject.judge({"calc.py": FIXED + f"{gap}LIMIT = 2\n{gap}# new\n" + doc.replace("Old", "New")})
    assert result.failure is None
    [hunk] = result.report.unproven_hunks
    assert (hunk.path, hunk.start) == ("calc.py", 17)
    assert "-LIMIT = 1\n+LIMIT = 2\n" in hunk.diff


async def test_a_hunk_that_only_the_coders_own_test_notices_is_proven(project):
    gap = "\n" * 10
    subject = await frozen(project, CALC | {"calc.py": f"{BUGGY}{gap}LIMIT = 1\n{gap}OTHER = 1\n"})
    own = "import unittest, calc\n\nclass Limit(unittest.TestCase):\n    def test_it(self):\n"
    own += "        self.assertEqual(calc.LIMIT, 2)\n"
    result = await subject.judge({"calc.py": f"{FIXED}{gap}LIMIT = 2\n{gap}OTHER = 2\n", "tests/test_limit.py": own})
    [hunk] = result.report.unproven_hunks
    assert "+OTHER = 2" in hunk.diff


async def test_a_hunk_of_type_annotations_needs_no_proof(project):
    gap = "\n" * 10
    plain = f"{gap}{gap}LIMIT = 1\n{gap}def a(b):\n    return b\n{gap}def c(d=1):\n    return d\n"
    typed = f"{gap}from typing import Any\n{gap}LIMIT: int = 1\n{gap}def a(b: Any) -> Any:\n    return b\n"
    subject = await frozen(project, CALC | {"calc.py": BUGGY + plain})
    result = await subject.judge({"calc.py": f"{FIXED}{typed}{gap}def c(d: int = 2):\n    return d\n"})
    [hunk] = result.report.unproven_hunks
    assert "+def c(d: int = 2):" in hunk.diff


@pytest.mark.parametrize("is_blamed", [True, False])
async def test_the_linter_is_blamed_only_if_the_base_passes_it(project, is_blamed):
    base = CALC if is_blamed else CALC | {"calc.py": BUGGY + "# TODO\n"}
    result = await (await frozen(project, base, lint="! grep -n TODO calc.py")).judge({"calc.py": FIXED + "# TODO\n"})
    assert bool(result.failure) == is_blamed
    assert ("7:# TODO" in result.detail) == is_blamed


async def test_base_results_are_reused_but_never_to_blame_or_excuse(project):
    subject = await project(CALC).start(kind=None)
    await subject.judge({"calc.py": FIXED})
    assert "base" in await subject.steps()
    await subject.start(kind=None)
    assert (await subject.judge({"calc.py": FIXED})).failure is None
    assert not [step for step in await subject.steps() if step.startswith("base")]
    assert (await subject.judge({"calc.py": FIXED_BUT_BREAKING})).report.broken == (DOUBLE,)
    assert "base" in await subject.steps()


async def test_a_redelivered_shard_runs_nothing_again(project):
    subject = await frozen(project)
    await subject.apply({"calc.py": FIXED})
    await subject.handle(Stage.SELECT)
    job = await subject.job(Stage.TEST)
    first, steps = await HANDLERS[Stage.TEST](job), await subject.steps()
    again = Job(subject.resources, await subject.ledger.history(subject.bench.id), job.record.seq)
    assert (await HANDLERS[Stage.TEST](again), await subject.steps()) == (first, steps)


async def test_a_command_that_stops_before_any_test_on_both_sides_cannot_be_allowed(project):
    subject = project(CALC | {"conftest.py": "raise RuntimeError('no database')\n"})
    await subject.start(kind=None, test=PYTEST, allow=("not-run",))
    failure = (await subject.judge({"calc.py": FIXED})).failure
    assert failure.kind is FailureClass.ENVIRONMENT and "before its first test" in failure.reason


async def test_a_folder_that_cannot_load_does_not_hide_the_others(project):
    broken = {"tests/db/conftest.py": "raise RuntimeError('no database')\n", "tests/db/test_db.py": "import json\n"}
    result = await (await project(CALC | broken).start(kind=None, test=PYTEST)).judge({"calc.py": FIXED})
    assert (result.failure, result.report.not_run, result.report.ran) == (None, ("tests/db",), (DOUBLE,))


async def test_a_script_that_the_command_names_is_the_bases(project):
    files = CALC | {"run.sh": "python3 -m unittest discover -s tests\n"}
    subject = await frozen(project, files, test="sh run.sh")
    assert (await subject.judge({"run.sh": "true\n"})).report.still_red == (ADD,)
    result = await subject.judge({"calc.py": FIXED, "run.sh": files["run.sh"]})
    assert (result.failure, result.report.fixed) == (None, (ADD,))


async def test_in_a_monorepo_the_nearest_command_applies(project):
    files = {f"{folder}/{path}": text for folder in ("a", "b") for path, text in CALC.items()}
    files |= {"a/setup.py": "", "b/AGENTS.md": "Test with `MODE=b python3 -m unittest`.\n"}
    subject = await project(files).start(kind=None)
    result = await subject.judge({"b/calc.py": FIXED_BUT_BREAKING})
    assert result.report.broken == (f"b/{DOUBLE}",)
    assert "cd b && MODE=b python3 -m unittest" in result.report.runs["patched"].command


async def test_old_tests_in_a_file_that_a_new_import_breaks_are_not_called_fixed(project):
    old = "import calc\n\n\ndef test_old():\n    assert calc\n"
    new = f"from calc import halve\n{old}\n\ndef test_new():\n    assert halve(2) == 1\n"
    subject = await project(CALC | {"tests/test_half.py": old}).start(kind="feature", issue="Add halve", test=PYTEST)
    await subject.freeze({"tests/test_half.py": new})
    result = await subject.judge({"calc.py": BUGGY + "\n\ndef halve(x):\n    return x / 2\n"})
    assert result.failure is None
    assert result.report.fixed == ("tests/test_half.py", "tests/test_half.py::test_new")


@pytest.mark.parametrize("breaks_the_old_form", [False, True])
async def test_a_patch_may_drop_a_package_that_only_its_tests_used(project, breaks_the_old_form):
    install = "cd .venv/lib/*/site-packages && for name in $(cat /workspace/requirements.txt); do touch $name.py; done"
    files = {"calc.py": BUGGY, "requirements.txt": "kept\ndropped\n", "tests/test_other.py": suite("", test_it="1")}
    subject = project(files | {"tests/test_calc.py": suite("import calc, dropped", test_double=DOUBLES)})
    await subject.start(kind=None, setup=f"python3 -m venv --without-pip .venv && {install}")
    patch = {"requirements.txt": "kept\n", "tests/test_calc.py": suite("import calc", test_double="calc.double(2)")}
    result = await subject.judge(patch | {"calc.py": FIXED_BUT_BREAKING if breaks_the_old_form else FIXED})
    assert bool(result.failure) == breaks_the_old_form
    assert DOUBLE in (result.report.broken if breaks_the_old_form else result.report.follow_dependencies)


async def test_a_patch_that_mends_a_hang_does_not_wait_out_the_time_limit_on_the_base(project, monkeypatch):
    monkeypatch.setattr("patchtrail_services.tester.shard._HANG_S", 1)
    files = {"calc.py": "def wait():\n    while True: pass\n", "tests/test_old.py": suite("", test_it="1")}
    subject = await project(files).start(kind=None)
    patch = {"calc.py": "def wait():\n    pass\n", "tests/test_wait.py": suite(test_it="calc.wait()")}
    result = await subject.judge(patch)
    assert (result.failure, result.report.fixed) == (None, ("tests/test_wait.py::T::test_it",))
    assert result.report.runs["new-tests-base"].limit == "time"


@pytest.mark.parametrize(("deleted", "checks"), [(["a.js"], ["eslint in old"]), (["a.js", "package.json"], [])])
async def test_a_deleted_package_takes_its_checks_along(project, deleted, checks):
    package = {"old/package.json": '{"scripts": {"lint": "eslint ."}}', "old/a.js": ""}
    subject = await project(CALC | package).start(kind=None)
    await subject.apply(dict.fromkeys(f"old/{name}" for name in deleted))
    job = await subject.job()
    assert [check.name for check in await checks_of(job, job.run.workspace)] == checks


@pytest.fixture
def with_optional_package(project):
    optional = "importlib.util.find_spec('optional') or self.skipTest('It is not installed.')"
    tests = suite("import calc, importlib.util", test_add="calc.add", test_double=f"{optional}; {DOUBLES}")
    return project({"calc.py": BUGGY, "tests/test_calc.py": tests, ".gitignore": ".venv\n"})


async def test_a_test_that_skips_for_want_of_a_package_is_named(with_optional_package):
    subject = await with_optional_package.start(kind=None)
    assert (await subject.judge({"calc.py": FIXED})).report.skipped == (DOUBLE,)


async def test_a_test_that_skips_for_want_of_a_package_is_run_where_that_is_installed(with_optional_package):
    subject = with_optional_package
    venv.create(subject.repo / ".venv", symlinks=True)
    (next(subject.repo.glob(".venv/lib/*/site-packages")) / "optional.py").touch()
    await subject.start(kind=None)
    replaced = subject.setup.replace(environment=subject.setup.environment.replace(setup="true"))
    await subject.bench.given(Stage.PREPARE, Prepared(subject.ledger.keep(replaced)))
    assert (await subject.judge({"calc.py": FIXED})).report.skipped == ()
    assert (await subject.judge({"calc.py": FIXED_BUT_BREAKING})).report.broken == (DOUBLE,)
