"""New tests, repaired tests and maintenance are each delivered as what they are, with the proof of their kind."""

import pytest

from patchtrail_contracts.events import TestsCompared
from patchtrail_contracts.stages import Stage
from tests.support.scripts import call, node, plan, reply, script

ANALYSIS = script()["analyze"][0]["calls"][0]
PRICES = (
    "def price(count):\n    if count >= 10:\n        return count * 4\n    if count == 7:\n        return 0\n"
    "    return count * 5\n"
)
PATH = "tests/test_prices.py"
OPENING = "import unittest\n\nfrom portal.prices import price\n\n\nclass Prices(unittest.TestCase):\n"
CITED = {"claim": "It is there.", "evidence": ["portal/prices.py::price"], "check": "test -f portal/prices.py"}
FLAKY = 'self.assertEqual(list({"a", "b"}), ["a", "b"])'


def with_test(line):
    return f"{OPENING}    def test_it(self):\n        {line}\n"


def work(kind, *edits, tests=(), files=(PATH,)):
    return script(
        analyze=[reply(ANALYSIS | {"kind": kind})],
        diagnose=[
            reply(call("submit", hypotheses=[CITED], tests=tests)),
            reply(call("give_up", reason="It never fails here.", ask_person=True)),
        ],
        plan=plan(node(*files)),
        code=[reply(*edits, call("submit", summary="Done."))],
        classify=[reply(call("submit", verdict="implementation", reason="No."))],
    )


def repair(line):
    return work("test_repair", call("edit", search=FLAKY, text=line), tests=[f"{PATH}::Prices::test_it"])


async def test_new_tests_must_notice_breaks_and_the_missed_ones_are_told(demo_run):
    demo_run.commit({"portal/prices.py": PRICES})
    test = with_test("self.assertEqual([price(9), price(10)], [45, 40])")
    done = await demo_run.fix(work("tests", call("edit", path=PATH, text=test)))
    assert (done.task.status, done.task.attempt) == ("completed", 1), done.failure
    report = await demo_run.ledger.load(demo_run.run.result(TestsCompared).report)
    assert report.new_tests == (f"{PATH}::Prices::test_it",)
    assert {hunk.start for hunk in report.breaks_missed} == {4, 5}
    assert {hunk.start for hunk in report.breaks_noticed} == {2, 3, 4, 6}
    body = await demo_run.pull_request_body()
    assert "on purpose" in body and "line 5" in body and "No test proves" not in body


async def test_a_new_test_that_checks_nothing_is_refused(demo_run):
    demo_run.commit({"portal/prices.py": PRICES})
    replies = work("tests", call("edit", path=PATH, text=with_test("price(9), price(10)")))
    done = await demo_run.fix(replies, max_iterations=1)
    assert done.task.status == "failed" and "broken on purpose" in done.failure.reason


async def test_a_flaky_test_fails_on_the_base_and_then_passes_many_times_in_a_row(demo_run):
    demo_run.commit({"portal/prices.py": PRICES, PATH: with_test(FLAKY)})
    done = await demo_run.fix(repair(FLAKY.replace("list", "sorted")))
    assert (done.task.status, done.task.attempt) == ("completed", 1), done.failure
    report = await demo_run.ledger.load(demo_run.run.result(TestsCompared).report)
    assert (report.repaired, report.flaky) == ((f"{PATH}::Prices::test_it",), ())
    assert f"{report.passes_in_a_row} times in a row" in await demo_run.pull_request_body()


@pytest.mark.parametrize(
    ("line", "refusal"),
    [(FLAKY.replace('["a", "b"]', '["b", "a"]'), "in a row"), ('self.assertTrue({"a", "b"})', "checks less")],
)
async def test_a_repair_may_neither_stay_flaky_nor_check_less(demo_run, line, refusal):
    demo_run.commit({"portal/prices.py": PRICES, PATH: with_test(FLAKY)})
    done = await demo_run.fix(repair(line), max_iterations=1)
    assert done.task.status == "failed" and refusal in done.failure.reason


async def test_a_test_that_never_fails_has_no_repair(demo_run):
    demo_run.commit({"portal/prices.py": PRICES, PATH: with_test("self.assertEqual(price(1), 5)")})
    done = await demo_run.fix(work("test_repair", tests=[PATH]))
    assert done.task.status == "waiting" and "did not fail" in demo_run.tool_results("diagnose")[0]


async def test_a_fix_cannot_ride_along_with_a_repaired_test(demo_run):
    demo_run.commit({"portal/prices.py": PRICES, PATH: with_test("self.assertEqual(price(7), 35)")})
    edit = call("edit", path="portal/prices.py", search="return 0", text="return 35")
    replies = work("test_repair", edit, tests=[PATH], files=["portal/prices.py"])
    assert "More than tests changes" in (await demo_run.fix(replies, max_iterations=1)).failure.reason


async def test_maintenance_needs_no_test_for_settings_but_does_for_code(demo_run):
    demo_run.commit({"portal/prices.py": PRICES})
    settings = call("edit", path="mkdocs.yml", text="site_name: Portal\n")
    await demo_run.passes(Stage.EVALUATE, work("maintenance", settings, files=["mkdocs.yml"]))
    assert "No test proves" in await demo_run.pull_request_body()
    code = call("edit", path="portal/prices.py", search="return 0", text="return 35")
    done = await demo_run.fix(work("maintenance", code, files=["portal/prices.py"]), max_iterations=1)
    assert "runs the changed code" in done.failure.reason
