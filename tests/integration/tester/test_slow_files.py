"""A test file that overruns its share of the budget."""

import pytest

from tests.integration.tester.slow_suites import BUDGET, SLOW, SPINS, WAITS
from tests.support.calc_project import BUGGY, CALC, DOUBLE, FIXED, PYTEST, suite


@pytest.mark.parametrize(("command", "body"), [(None, SPINS), (PYTEST, SPINS), (None, WAITS)])
async def test_a_file_that_overruns_on_the_base_is_listed_as_not_run_and_remembered(project, command, body):
    subject = project(CALC | {SLOW: suite(test_long=body)})
    for is_first_run in (True, False):
        await subject.start(kind=None, test=command, **BUDGET)
        result = await subject.judge({"calc.py": FIXED})
        assert (result.failure, result.report.too_slow, result.report.ran) == (None, (SLOW,), (DOUBLE,))
        assert ("scout-1" in await subject.steps()) == is_first_run


async def test_a_larger_budget_gives_a_slow_file_another_try(project):
    subject = project(
        CALC | {SLOW: suite(test_long="while calc.add and __import__('time').process_time() < 5.5: pass")}
    )
    await subject.start(kind=None, **BUDGET)
    assert (await subject.judge({"calc.py": FIXED})).report.too_slow == (SLOW,)
    await subject.start(kind=None)
    assert f"{SLOW}::T::test_long" in (await subject.judge({"calc.py": FIXED})).report.ran


async def test_a_file_that_hangs_only_on_the_patch_refuses_it(project):
    subject = await project(CALC).start(kind=None, test_timeout_s=4, **BUDGET)
    result = await subject.judge({"calc.py": BUGGY.replace("return 2 * a", "while True: pass")})
    assert "with the patch, and not on the base" in result.failure.reason
    assert result.report.too_slow == ()
