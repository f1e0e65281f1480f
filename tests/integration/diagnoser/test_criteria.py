"""Each success criterion is tied to a test, and every test that the diagnoser adds is frozen."""

import re

import pytest

from patchtrail_agent.context.workspace_reader import Reader
from patchtrail_agent.tools.named_tests import find_tests
from patchtrail_contracts.events import TestsCompared
from patchtrail_contracts.stages import Stage
from patchtrail_testing.labels import FROZEN_ON_BASE
from patchtrail_workspace.objects import File
from tests.support.repos import make_repo, store_head
from tests.support.scripts import call, reply, script

NEW_TEST = "test_a_refresh_after_the_token_ends_stays_signed_in"
UNNAMED_TEST = """\
import unittest

from portal import auth


class Sources(unittest.TestCase):
    def test_nobody_named_me(self):
        self.assertTrue(hasattr(auth, "Auth") and "await self.refresh" in open(auth.__file__).read())
"""


def with_criteria(*criteria):
    [analysis] = script()["analyze"][0]["calls"]
    return [reply({**analysis, "criteria": criteria})]


def naming(*tests):
    return {**script()["diagnose"][0]["calls"][1], "tests": tests}


async def test_a_criterion_needs_a_test_or_an_admission_that_it_has_none(demo_run):
    edit = script()["diagnose"][0]["calls"][0]
    diagnose = [reply(edit, naming()), reply(naming(NEW_TEST, "test_made_up")), reply(naming(NEW_TEST, ""))]
    analyze = with_criteria("The page shows.", "It feels quick.")
    await demo_run.passes(Stage.DESCRIBE, script(analyze=analyze, diagnose=diagnose))
    _, too_few, unknown = demo_run.tool_results("diagnose")
    assert re.search(r"\b2\b", too_few) and "test_made_up" in unknown
    described = await demo_run.pull_request_body()
    shown, _, folded = described.partition("<details>")
    assert "- No test checks this: It feels quick\n" in shown
    assert f"- The page shows: checked by `{NEW_TEST}`\n" in folded

    # The reviewer's prompt gains one line for the admission, which names that criterion alone.
    [admitted] = demo_run.prompts("review")
    await demo_run.passes(Stage.DESCRIBE, script(analyze=analyze, diagnose=[reply(edit, naming(NEW_TEST))]))
    [added] = set(admitted.splitlines()) - set(demo_run.prompts("review")[0].splitlines())
    assert re.findall(r"\d+", added) == ["2"]


@pytest.mark.parametrize(("criteria", "tests"), [(["It shows."], []), (["It shows.", "It stays."], [NEW_TEST])])
async def test_one_test_may_check_every_criterion(demo_run, criteria, tests):
    diagnose = [reply(script()["diagnose"][0]["calls"][0], naming(*tests))]
    await demo_run.passes(Stage.DESCRIBE, script(analyze=with_criteria(*criteria), diagnose=diagnose))
    assert (await demo_run.pull_request_body()).count(f"checked by `{NEW_TEST}`") == len(criteria)


async def test_a_new_test_that_is_not_named_must_turn_green_too(demo_run):
    edit = script()["diagnose"][0]["calls"][0]
    unnamed = call("edit", path="tests/test_sources.py", text=UNNAMED_TEST)
    done = await demo_run.fix(script(diagnose=[reply(edit, unnamed, naming(NEW_TEST))]))
    assert done.task.status == "completed"
    tested = await demo_run.ledger.load(demo_run.run.result(TestsCompared).report)
    assert b"test_nobody_named_me" in await demo_run.ledger.read(tested.runs[FROZEN_ON_BASE].log)


async def test_a_fixture_that_is_named_like_a_test_is_not_run_as_one(trees, tmp_path):
    base = await store_head(trees, make_repo(tmp_path / "repo", {"a.py": ""}))
    text = b"import pytest\n\n@pytest.fixture\ndef test_client(): ...\n\ndef test_a(test_client): ...\n"
    drafted = base.edited(await trees.changes(base, {"test_a.py": File(text)}))
    named = await find_tests(("test_a",), ["test_a.py"], Reader(trees, base), Reader(trees, drafted))
    assert named.targets == ("test_a.py::test_a",)


async def test_a_test_that_is_red_from_an_unforeseen_crash_is_shown_to_its_writer_once(demo_run):
    edit, submit = script()["diagnose"][0]["calls"]
    visit = "await load_page(self.auth, '/dashboard', self.cookie)"
    crashing = edit | {"text": edit["text"].replace("self.now += LIFETIME", f"{visit}; self.now += {{}}['ends']")}
    mend = call("edit", search="{}['ends']", text="LIFETIME")
    await demo_run.passes(Stage.DIAGNOSE, script(diagnose=[reply(crashing, submit), reply(mend, call("submit"))]))
    assert len(demo_run.requests("diagnose")) == 2
    assert "KeyError: 'ends'" in demo_run.model.requests[2].body["messages"][-1]["content"]

    await demo_run.passes(Stage.FREEZE, script(diagnose=[reply(crashing, submit), reply(call("submit"))]))
