import pytest

from tests.support.calc_project import ADD, ADDS, CALC, DOUBLES, FIXED, PYTEST, REPRODUCTION, suite

RUNNERS = pytest.mark.parametrize("command", [None, PYTEST], ids=["unittest", "pytest"])
ISSUE = "Please add `calc.triple`"

REJECTED = {
    "pass on the base": suite(test_a=DOUBLES),
    "No test was collected": "import calc\n",
    "NameError": suite(test_a="self.assertEqual(clac.add(2, 1), 3)"),
    "SyntaxError": "def test(:\n",
    "`clac` does not exist": suite("import clac", test_a=ADDS),
    "`ad` does not exist": suite(test_a="calc.ad(2, 1)"),
    "`tripple` does not exist": suite("from calc import tripple", test_a="pass"),
    "assertEqul": suite(test_a="self.assertEqul(1, 2)"),
}


@RUNNERS
async def test_a_test_that_is_not_red_for_the_issues_reason_is_rejected(project, command):
    subject = await project(CALC).start(test=command, issue=ISSUE)
    for expected, source in REJECTED.items():
        found = await subject.reproduce({"tests/test_new.py": source})
        assert expected in (found.problem or ""), source
        assert found.must_pass == ()
    for absent in ("tests/test_add.py::T::test_absent", "tests/test_absent.py"):
        assert "No test was collected" in (await subject.reproduce(REPRODUCTION, absent)).problem


@RUNNERS
async def test_a_requested_name_that_is_missing_at_import_counts_as_red(project, command):
    subject = await project(CALC).start(test=command, issue=ISSUE, kind="feature")
    tests = suite("from calc import triple", test_a="self.assertEqual(triple(1), 3)", test_b="assert triple(0) == 0")
    assert (await subject.freeze({"tests/test_new.py": tests})).must_pass == ("tests/test_new.py",)
    wrong = await subject.judge({"calc.py": FIXED + "def triple(a):\n    return 3\n"})
    assert wrong.report.still_red == ("tests/test_new.py::T::test_b",)
    assert (await subject.judge({"calc.py": FIXED + "def triple(a):\n    return 3 * a\n"})).failure is None


async def test_a_feature_may_name_its_own_api_but_not_misspell_one(project):
    subject = await project(CALC).start(kind="feature", issue="Support halving")
    assert (await subject.reproduce({"tests/test_new.py": suite(test_a="calc.halve(2)")})).problem is None
    assert (await subject.reproduce({"tests/test_new.py": suite(test_a="calc.doubble(2)")})).problem


async def test_what_was_red_anyway_need_not_turn_green(project):
    subject = await project(CALC | {"tests/test_add.py": suite(test_old="self.fail()")}).start()
    found = await subject.reproduce({"tests/test_add.py": suite(test_old="self.fail()", test_add=ADDS)})
    assert found.must_pass == (ADD,)
    found = await subject.reproduce({"tests/test_add.py": suite(test_old="self.fail()", test_new=DOUBLES)})
    assert "fails without your change too" in found.problem


async def test_a_file_that_cannot_be_loaded_yet_does_not_bring_in_an_old_red_test(project):
    subject = await project(CALC | {"tests/test_add.py": suite(test_old="self.fail()")}).start(issue=ISSUE)
    tests = {"tests/test_add.py": suite("from calc import triple", test_old="self.fail()", test_new="triple(1)")}
    assert "test_old" in (await subject.reproduce(tests)).problem
    new = "tests/test_add.py::T::test_new"
    assert (await subject.reproduce(tests, new)).must_pass == (new,)


async def test_a_time_out_is_no_reproduction(project):
    subject = await project(CALC).start(test_timeout_s=1)
    found = await subject.reproduce({"tests/test_new.py": suite("import time", test_a="time.sleep(60)")})
    assert "time limit" in found.problem


async def test_a_reproduction_must_pass_the_linter(project):
    subject = await project(CALC).start(lint="! grep -rn test_add tests")
    assert "linter" in (await subject.reproduce(REPRODUCTION)).problem
