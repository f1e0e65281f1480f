"""What of a slow file still runs."""

import pytest

from tests.integration.tester.slow_suites import BUDGET, SLOW, SPINS
from tests.support.calc_project import ADDS, BUGGY, CALC, DOUBLE, DOUBLES, FIXED, FIXED_BUT_BREAKING, PYTEST, suite
from tests.support.repos import git, write_files


@pytest.mark.parametrize("is_touched", [True, False])
async def test_a_slow_file_runs_if_the_patch_touches_it_or_nothing_else_would(project, is_touched):
    tests = {"test_double": f"{DOUBLES}\n        while __import__('time').process_time() < 5.5: pass"}
    subject = await project(CALC | {"tests/test_calc.py": suite(**tests)}).start(kind=None, **BUDGET)
    own = {"tests/test_calc.py": suite(**tests, test_add=ADDS)} if is_touched else {}
    result = await subject.judge({"calc.py": FIXED, **own})
    assert (result.failure, result.report.too_slow) == (None, ())
    assert DOUBLE in result.report.ran


@pytest.mark.parametrize(("command", "quick"), [(None, ["test_a"]), (PYTEST, ["test_a", "test_c"])])
async def test_the_quick_tests_of_a_slow_file_still_judge_the_patch(project, command, quick):
    subject = project({"calc.py": BUGGY, SLOW: suite(test_a=DOUBLES, test_b=SPINS, test_c=DOUBLES)})
    for _ in ("first", "remembered"):
        await subject.start(kind=None, test=command, **BUDGET)
        report = (await subject.judge({"calc.py": FIXED_BUT_BREAKING})).report
        assert (report.too_slow, report.broken) == ((SLOW,), tuple(f"{SLOW}::T::{name}" for name in quick))


async def test_time_that_is_left_goes_to_a_test_that_was_stopped(project):
    slow = f"{DOUBLES}\n        while __import__('time').thread_time() < 1.5: sum(range(10**5))"
    subject = project({"calc.py": BUGGY, SLOW: suite(test_a="pass", test_b=slow)})
    await subject.start(kind=None, test=PYTEST, selection_budget_s=12)
    report = (await subject.judge({"calc.py": FIXED_BUT_BREAKING})).report
    assert (report.too_slow, report.broken) == ((), (f"{SLOW}::T::test_b",))


async def test_what_is_remembered_of_a_slow_file_ends_when_the_file_changes(project):
    subject = await project({"calc.py": BUGGY, SLOW: suite(test_a="pass", test_b=SPINS)}).start(kind=None, **BUDGET)
    assert (await subject.judge({"calc.py": FIXED})).report.too_slow == (SLOW,)
    write_files(subject.repo, {SLOW: suite(test_a="pass", test_c=DOUBLES)})
    git(subject.repo, "commit", "-qam", "Replace the slow test")
    await subject.start(kind=None, **BUDGET)
    report = (await subject.judge({"calc.py": FIXED_BUT_BREAKING})).report
    assert (report.too_slow, report.broken) == ((), (f"{SLOW}::T::test_c",))
