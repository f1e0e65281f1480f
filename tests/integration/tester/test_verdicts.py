import pytest

from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.stages import Stage
from patchtrail_runtime.job import Job
from patchtrail_services.tester.handler import HANDLERS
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


async def test_a_fix_turns_its_reproduction_green_and_unrelated_tests_do_not_run(project):
    subject = await frozen(project, CALC | {"tests/test_other.py": suite("", test_nothing="pass")})
    result = await subject.judge({"calc.py": FIXED})
    assert result.failure is None
    assert (result.report.ran, result.report.fixed, result.report.broken) == ((ADD, DOUBLE), (ADD,), ())
    assert result.report.test_files_left_out == 1
    assert [result.report.runs[name].exit_status for name in ("reproduction-red", "reproduction-patched")] == [1, 0]


async def test_a_patch_that_leaves_the_reproduction_red_fails_with_the_traceback(project):
    result = await (await frozen(project)).judge({"calc.py": BUGGY.replace("a - b", "a * b")})
    assert (result.report.still_red, result.failure.kind) == ((ADD,), None)
    assert "AssertionError: 2 != 3" in result.detail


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


async def test_a_flaky_test_is_run_again_and_labelled(project, monkeypatch):
    """Sandboxes share nothing, so chance is supplied from outside: a file that only the first patched run has."""
    flaky = "self.assertFalse(__import__('os').path.exists('/patchtrail/bad-luck'))"
    subject = await frozen(project, CALC | {"tests/test_calc.py": suite(test_double=DOUBLES, test_flaky=flaky)})
    execute = Job.execute

    def unlucky(job, name, command):
        return execute(
            job, name, command.replace(files=command.files | {"bad-luck": b""}) if name == "patched" else command
        )

    monkeypatch.setattr(Job, "execute", unlucky)
    result = await subject.judge({"calc.py": FIXED})
    assert (result.failure, result.report.flaky) == (None, ("tests/test_calc.py::T::test_flaky",))
    assert "patched-again-1" in result.report.runs and "patched-again-2" not in result.report.runs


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
    assert "scout-1" in await subject.steps()
    await subject.start(kind=None)
    assert (await subject.judge({"calc.py": FIXED})).failure is None
    assert not [step for step in await subject.steps() if step.startswith(("base", "scout"))]
    assert (await subject.judge({"calc.py": FIXED_BUT_BREAKING})).report.broken == (DOUBLE,)
    assert "base-anew" in await subject.steps()


async def test_a_redelivered_shard_runs_nothing_again(project):
    subject = await frozen(project)
    await subject.apply({"calc.py": FIXED})
    await subject.handle(Stage.SELECT)
    job = await subject.job(Stage.TEST)
    first, steps = await HANDLERS[Stage.TEST](job), await subject.steps()
    again = Job(subject.resources, await subject.ledger.history(subject.bench.id), job.record.seq)
    assert (await HANDLERS[Stage.TEST](again), await subject.steps()) == (first, steps)


async def test_a_file_that_stops_the_runner_on_the_base_does_not_hide_the_others(project):
    broken = {
        "tests/db/conftest.py": "raise RuntimeError('no database')\n",
        "tests/db/test_calc_db.py": "import calc\n",
    }
    subject = await project(CALC | broken).start(kind=None, test=PYTEST)
    result = await subject.judge({"calc.py": FIXED})
    assert (result.failure, result.report.failing_on_base) == (None, ("tests/db/test_calc_db.py",))
    assert DOUBLE in result.report.ran
    result = await subject.judge({"calc.py": FIXED_BUT_BREAKING})
    assert [case.id for case in result.report.runs["patched-again-1"].cases] == [DOUBLE]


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
    assert "cd b && MODE=b python3 -m unittest tests.test_calc" in result.report.runs["patched"].command


async def test_a_test_that_needs_its_neighbours_is_not_excused_by_failing_alone(project):
    files = {
        "calc.py": BUGGY,
        "tests/test_a.py": suite("import calc\ncalc.is_set_up = True", test_it="pass"),
        "tests/test_b.py": suite(test_it=f"calc.is_set_up and {DOUBLES}"),
    }
    report = (await (await project(files).start(kind=None)).judge({"calc.py": FIXED_BUT_BREAKING})).report
    assert (report.broken, report.failing_on_base) == (("tests/test_b.py::T::test_it",), ())


async def test_old_tests_in_a_file_that_a_new_import_breaks_are_not_called_fixed(project):
    old = "import calc\n\n\ndef test_old():\n    assert calc\n"
    new = f"from calc import halve\n{old}\n\ndef test_new():\n    assert halve(2) == 1\n"
    subject = await project(CALC | {"tests/test_half.py": old}).start(kind="feature", issue="Add halve", test=PYTEST)
    await subject.freeze({"tests/test_half.py": new})
    result = await subject.judge({"calc.py": BUGGY + "\n\ndef halve(x):\n    return x / 2\n"})
    assert result.failure is None
    assert result.report.fixed == ("tests/test_half.py", "tests/test_half.py::test_new")
