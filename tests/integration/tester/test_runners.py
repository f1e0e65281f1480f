import pytest

from patchtrail_testing import describe_run
from tests.support.calc_project import ADD, CALC, PYTEST, REPRODUCTION, suite
from tests.support.runner_projects import QUICK, SLOW, require

SAMPLES = [
    *(pytest.param(sample, id=name) for name, sample in QUICK.items()),
    *(pytest.param(sample, id=name, marks=pytest.mark.toolchain) for name, sample in SLOW.items()),
]


@pytest.mark.parametrize("sample", SAMPLES)
async def test_each_runner_proves_a_fix_and_catches_a_regression(project, sample):
    require(sample)
    subject = project(sample.files)
    await subject.start(issue="Fix `add`, and offer `triple`", test=sample.test, setup=sample.setup)

    def calling(name):
        return {path: text.replace("add(2", f"{name}(2") for path, text in sample.reproduction.items()}

    assert (await subject.reproduce(calling("triple"))).problem is None
    assert "`ad` does not exist" in (await subject.reproduce(calling("ad"))).problem
    assert (await subject.freeze(sample.reproduction)).must_pass == (sample.new_id,)

    fixed = sample.files[sample.source].replace("a - b", "a + b")
    result = await subject.judge({sample.source: fixed})
    assert (result.failure, result.report.fixed) == (None, (sample.new_id,)), result.detail
    assert set(result.report.ran) - {sample.test} == {sample.existing_id, sample.new_id}
    # Where tests live in the source file, the patch also weakens them.
    weakened = fixed.replace("assert_eq!(super::double(2), 4);", "")
    result = await subject.judge({sample.source: weakened.replace("2 * a", "3 * a")})
    assert set(result.report.broken) - {sample.test} == {sample.existing_id}
    assert "6" in result.detail


@pytest.mark.parametrize("command", [None, PYTEST], ids=["unittest", "pytest"])
async def test_subtests_fixtures_and_nested_runs_are_reported_as_they_ended(project, command):
    source = suite(
        "",
        test_subtests="for n in (1, 2):\n            with self.subTest(n): self.assertEqual(n, 1)",
        test_skipped="self.skipTest('no')",
        test_nested="unittest.TextTestRunner().run(unittest.FunctionTestCase(self.fail))",
        test_bytes="__import__('os').write(1, b'\\xff'); self.fail('\\udcff')",
    )
    fixture = suite("def setUpModule(): raise OSError('no fixture')", test_never="pass")
    subject = await project({"tests/test_a.py": source, "tests/test_b.py": fixture}).start(test=command)
    run = await subject.run("tests")
    assert {case.id.rpartition("::")[2]: case.status for case in run.cases if "test_a" in case.id} == {
        "test_subtests": "failed",
        "test_skipped": "skipped",
        "test_nested": "passed",
        "test_bytes": "failed",
    }
    assert [case.status for case in run.cases if case.id.startswith("tests/test_b.py")] == ["error"]
    text = await describe_run(await subject.job(), run)
    assert text.startswith("1 error, 2 failed, 1 passed, 1 skipped; exit status 1.")
    assert "2 != 1" in text and "no fixture" in text and "/workspace" not in text


async def test_a_target_may_be_spelled_the_runners_way_but_is_never_shell(project):
    subject = await project(CALC | REPRODUCTION).start()
    run = await subject.run("tests.test_add.T.test_add", "tests/test_calc.py::T::x; echo injected$((1 + 1))")
    assert [case.id for case in run.cases if case.status == "failed"] == [ADD]
    assert b"injected2" not in await subject.ledger.read(run.log)
