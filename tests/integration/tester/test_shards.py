"""Shards give the verdict that the unsharded command would."""

import asyncio
import re

import pytest

from patchtrail_contracts.failure import FailureClass
from patchtrail_services.tester import sharding
from patchtrail_testing import run_tests
from tests.support.calc_project import BUGGY, CALC, DOUBLE, DOUBLES, FIXED, FIXED_BUT_BREAKING, PYTEST, suite
from tests.support.repos import make_repo

OTHERS = {f"tests/test_other_{n}.py": suite("", test_it="pass") for n in range(3)}
FAR = "tests/test_z.py::T::test_it"


@pytest.fixture(autouse=True)
def every_suite_is_long(monkeypatch):
    monkeypatch.setattr(sharding, "SHORT_SUITE_S", 0)


async def check(project, files, patch, **settings):
    subject = await project(files).start(kind=None, **settings)
    return subject, await subject.judge(patch)


async def test_every_test_runs_once_and_the_base_only_for_the_likeliest(project):
    subject, result = await check(project, CALC | OTHERS, {"calc.py": FIXED})
    assert (result.failure, len(result.report.ran), result.report.redone_unsharded) == (None, 4, False)
    assert result.selection.shards["1"] == ("tests/test_calc.py",)
    shards = [run for label, run in result.report.runs.items() if label.startswith("patched")]
    assert sorted(case.id for run in shards for case in run.cases) == list(result.report.ran)
    assert [step for step in await subject.steps() if "base" in step] == ["base"]


@pytest.mark.parametrize("command", [None, PYTEST], ids=["unittest", "pytest"])
async def test_a_check_does_not_wait_for_a_slow_file_to_learn_that_the_tests_start(project, command, monkeypatch):
    monkeypatch.setattr("patchtrail_testing.preparation.smoke_run._SMOKE_RUN_S", 60)  # A busy machine starts slowly.
    slow = suite("import time", test_a="pass", test_b="time.sleep(600)")
    files = {"tests/test_a.py": slow, "tests/test_b.py": slow + "# Larger.\n"}
    subject = await project(files).start(kind=None, test=command)
    assert "trial-smallest" in await subject.steps()
    assert "trial-smallest" not in await (await subject.start(kind=None, test=command)).steps()


async def test_a_break_in_the_likeliest_file_ends_the_run(project):
    _, result = await check(project, CALC | OTHERS, {"calc.py": FIXED_BUT_BREAKING})
    assert (result.report.broken, result.report.ran, result.report.ended_early) == ((DOUBLE,), (DOUBLE,), True)


async def test_a_test_that_only_runs_the_program_is_not_missed(project):
    runs = "self.assertEqual(int(subprocess.check_output([sys.executable, 'ma' + 'in.py'])), 4)"
    files = {
        "calc.py": BUGGY,
        "main.py": "import calc\nprint(getattr(calc, 'dou' + 'ble')(2))\n",
        "tests/test_calc.py": suite(test_it="calc.add(1, 1)"),
        "tests/test_z.py": suite("import subprocess, sys", test_it=runs),
    }
    _, result = await check(project, files | OTHERS, {"calc.py": FIXED_BUT_BREAKING})
    assert result.report.broken == (FAR,)


ORDERED = {
    "by a module": ("calc.is_set_up = True", "calc.is_set_up"),
    "by a file": ("open('made', 'w').close()", "open('made').close()"),
    "by a port": (
        "calc.server = __import__('socket').create_server(('127.0.0.1', 8123))",
        "__import__('socket').create_connection(('127.0.0.1', 8123)).close()",
    ),
}


@pytest.mark.parametrize("way", ORDERED)
async def test_a_suite_that_depends_on_its_order_is_judged_in_that_order(project, way):
    makes, needs = ORDERED[way]
    files = {"tests/test_a.py": suite(test_it=makes), "tests/test_z.py": suite(test_it=f"{needs}; {DOUBLES}")}
    subject, result = await check(project, files | {"calc.py": BUGGY}, {"calc.py": FIXED_BUT_BREAKING})
    assert (result.report.broken, result.report.failing_on_base) == ((FAR,), ())
    for shards in (2, 1):
        await subject.start(kind=None)
        result = await subject.judge({"calc.py": FIXED})
        assert (result.failure, result.report.failing_on_base, len(result.selection.shards)) == (None, (), shards)


async def test_a_new_test_may_depend_on_the_order_too(project):
    files = CALC | {"tests/test_a.py": suite(test_it="calc.is_set_up = True")}
    _, result = await check(project, files, {"tests/test_z.py": suite(test_it="calc.is_set_up")})
    assert (result.failure, result.report.redone_unsharded) == (None, True)


async def test_a_port_that_another_shard_holds_refuses_nothing(project, monkeypatch):
    """Here no sandbox shares a port, so the clash is supplied from outside to every run but the unsharded ones."""
    clash = "assert not __import__('os').path.exists('/patchtrail/taken'), 'Address already in use'"
    subject = await project(CALC | {"tests/test_z.py": suite(test_it=clash)}).start(kind=None)
    subject.give_file(monkeypatch, "taken", lambda step: step.startswith("patched"))
    result = await subject.judge({"calc.py": FIXED})
    assert (result.failure, result.report.flaky, result.report.redone_unsharded) == (None, (), True)


async def test_state_that_the_patch_lets_one_test_leave_for_another_is_noticed(project):
    source = "PRICES = {'tea': 2}\n\n\ndef prices():\n    return dict(PRICES)\n"
    files = {
        "shop.py": source,
        "tests/test_a.py": suite("import shop", test_it="shop.prices().clear()"),
        "tests/test_z.py": suite("import shop", test_it="self.assertTrue(shop.prices())"),
    }
    _, result = await check(project, files, {"shop.py": source.replace("dict(PRICES)", "PRICES")})
    assert result.report.broken == (FAR,)


async def test_an_old_failure_is_confirmed_on_the_unsharded_base(project):
    _, result = await check(project, CALC | {"tests/test_z.py": suite("", test_it="self.fail()")}, {"calc.py": FIXED})
    assert (result.failure, result.report.failing_on_base, result.report.redone_unsharded) == (None, (FAR,), False)
    assert len(result.report.runs["base-unsharded"].cases) == 2


async def test_a_changed_helper_is_tried_with_every_test(project):
    files = CALC | {
        "tests/sizes.py": "BIG = 1\n",
        "tests/test_z.py": suite("from tests import sizes", test_it="sizes.BIG"),
    }
    _, result = await check(project, files, {"tests/sizes.py": "LARGE = 1\n"})
    assert result.report.broken == (FAR,)


async def test_what_the_budget_does_not_last_for_is_named(project, monkeypatch):
    subject = await project(CALC | OTHERS).start(kind=None, suite_budget_s=1e-6)
    result = await subject.judge({"calc.py": FIXED})
    assert (result.failure, result.report.ran, result.report.not_run) == (None, (DOUBLE,), tuple(OTHERS))


UNLOADABLE = "tests/test_z.py"


@pytest.mark.parametrize(
    ("imports", "allow", "kind"),
    [("", (), None), (", calc", (), FailureClass.ENVIRONMENT), (", calc", ("not-run",), None)],
    ids=["not reached", "reached", "allowed"],
)
async def test_a_file_that_cannot_load_is_not_run_and_no_old_failure(project, imports, allow, kind):
    files = CALC | {UNLOADABLE: suite(f"import absent_package{imports}", test_it="pass")}
    _, result = await check(project, files, {"calc.py": FIXED}, allow=allow)
    assert (result.report.not_run, result.report.failing_on_base, result.report.ran) == ((UNLOADABLE,), (), (DOUBLE,))
    assert (result.failure and result.failure.kind) == kind


async def test_a_class_that_cannot_be_collected_is_an_old_failure_and_its_file_has_run(project):
    tests = "import calc, pytest\n\n\nclass TestOdd:\n    @pytest.mark.parametrize('absent', [1])\n"
    tests += "    def test_odd(self):\n        pass\n\n\ndef test_it():\n    assert calc\n"
    _, result = await check(project, CALC | {UNLOADABLE: tests}, {"calc.py": FIXED}, test=PYTEST)
    assert (result.failure, result.report.not_run) == (None, ())
    assert result.report.failing_on_base == (f"{UNLOADABLE}::TestOdd",)
    assert f"{UNLOADABLE}::test_it" in result.report.ran


async def test_the_files_that_import_the_change_keep_their_order_whatever_its_lines_show(project):
    source = "def cheapest(prices):\n    return sorted(prices)[0]\n"
    files = {
        "shop.py": source,
        "tests/stock.py": "PRICES = [3, 1]\n",
        "tests/test_a.py": suite("import shop; from tests import stock", test_it="shop.cheapest(stock.PRICES)"),
        "tests/test_z.py": suite("import shop; from tests import stock", test_it="assert stock.PRICES[0] == 3"),
    }
    _, result = await check(
        project, files | OTHERS, {"shop.py": source.replace("sorted(prices)", "(prices.reverse() or prices)")}
    )
    assert ("tests/test_a.py", "tests/test_z.py") in result.selection.shards.values()
    assert result.report.broken == (FAR,)


async def test_a_fix_is_judged_unsharded_where_that_takes_under_a_minute(project):
    """Neither the patch's lines nor the imports show that the first test now spoils the last."""
    source = "def cheapest(prices):\n    return sorted(prices)[0]\n"
    files = {
        "shop.py": source,
        "tests/stock.py": "PRICES = [3, 1]\n",
        "tests/test_a.py": suite("import shop; from tests import stock", test_it="shop.cheapest(stock.PRICES)"),
        "tests/test_z.py": suite("from tests import stock", test_it="assert stock.PRICES[0] == 3"),
    }
    spoiling = {"shop.py": source.replace("sorted(prices)", "(prices.reverse() or prices)")}
    subject = await project(files).start()
    result = await subject.judge(spoiling)
    assert (result.report.broken, result.report.redone_unsharded) == ((FAR,), True)
    assert not (await (await subject.start()).judge({"shop.py": f"# Prices.\n{source}"})).failure
    result = await (await subject.start()).judge(spoiling)
    assert (result.report.broken, len(result.selection.shards)) == ((FAR,), 1)


@pytest.mark.parametrize("command", [None, PYTEST], ids=["unittest", "pytest"])
async def test_a_file_that_is_most_of_the_suite_is_cut_into_slices_that_miss_no_test(project, command):
    tests = {f"test_{name}": "calc.add(1, 1)" for name in "abcdefg"} | {"test_z": DOUBLES}
    files = {"calc.py": BUGGY, "tests/test_long.py": suite(**tests) + "# A long file is taken for a slow one.\n" * 5000}
    subject, result = await check(project, files, {"calc.py": FIXED}, test=command)
    shards = [run.cases for label, run in result.report.runs.items() if re.fullmatch(r"patched(-shard-.)?", label)]
    assert (result.failure, result.report.redone_unsharded, len(result.report.ran)) == (None, False, 8)
    assert list(map(len, shards)) == [4, 4, 0]
    subject.repo = make_repo(subject.repo.with_name("untimed"), files)
    result = await (await subject.start(kind=None, test=command)).judge({"calc.py": FIXED_BUT_BREAKING})
    assert (result.report.broken, len(result.selection.slices)) == (("tests/test_long.py::T::test_z",), 2)


@pytest.mark.parametrize("command", [None, PYTEST], ids=["unittest", "pytest"])
async def test_in_a_long_file_the_tests_that_use_the_change_go_first(project, command):
    tests = {f"test_{name}": "pass" for name in "abcdefg"} | {"test_z": DOUBLES}
    files = {"calc.py": BUGGY, "tests/test_long.py": suite(**tests) + "# A long file is taken for a slow one.\n" * 5000}
    _, result = await check(project, files, {"calc.py": FIXED_BUT_BREAKING}, test=command)
    assert result.report.broken == result.report.ran == ("tests/test_long.py::T::test_z",)


@pytest.mark.parametrize("breaks", [None, "tests/test_calc.py", "tests/test_z.py"])
async def test_a_fix_runs_the_files_that_its_frozen_tests_leave_alone_only_once(project, monkeypatch, breaks):
    monkeypatch.setattr("patchtrail_services.tester.shard.CHEAP_S", -1)
    monkeypatch.setattr(sharding, "SHORT_SUITE_S", 1000)
    old = {
        file: suite(test_it=DOUBLES if file == breaks else "1") for file in ("tests/test_calc.py", "tests/test_z.py")
    }
    subject = await project({"calc.py": BUGGY} | old).start()
    # Only a suite that has been timed is trusted to be short.
    assert not (await subject.judge({"calc.py": FIXED})).failure
    subject = await subject.start()
    await subject.freeze({"tests/test_calc.py": suite(test_it="1", test_add="assert calc.add(2, 1) == 3")})
    result = await subject.judge({"calc.py": FIXED_BUT_BREAKING})
    assert result.report.broken == ((f"{breaks}::T::test_it",) if breaks else ())
    if not breaks:
        assert (result.failure, len(result.report.ran)) == (None, 3)
        assert not [step for step in await subject.steps() if step.removeprefix("unsharded-") == "patched"]


async def test_shards_that_run_at_once_share_no_port_and_no_file(project):
    holds = (
        "port = socket.create_server(('127.0.0.1', 8123)); "
        "[open(path, 'x').close() for path in ('lock', '/tmp/lock', os.path.expanduser('~/lock'))]; time.sleep(1)"
    )
    files = {f"tests/test_{name}.py": suite("import os, socket, time", test_it=holds) for name in "ab"}
    subject = await project(files).start(kind=None)
    job = await subject.job()
    runs = [run_tests(job, file, subject.setup, job.run.workspace, only=[file]) for file in files]
    assert [[case.status for case in run.cases] for run in await asyncio.gather(*runs)] == [["passed"], ["passed"]]
