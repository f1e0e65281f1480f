"""Each success criterion is tied to a test, and every test that the diagnoser adds is frozen."""

import pytest

from patchtrail_agent.context.workspace_reader import Reader
from patchtrail_services.diagnoser.criteria import find_tests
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


def test_a_criterion_needs_a_test_or_an_admission_that_it_has_none(project, tmp_path):
    edit = script()["diagnose"][0]["calls"][0]
    diagnose = [reply(edit, naming()), reply(naming(NEW_TEST, "test_made_up")), reply(naming(NEW_TEST, ""))]
    analyze = with_criteria("The page shows.", "It feels quick.")
    done = project.fix(script(analyze=analyze, diagnose=diagnose), "--out", tmp_path / "out")
    assert done.status == 0
    assert "name a test for each of the 2 criteria" in project.prompts("diagnose")[1]
    assert "no test named test_made_up" in project.prompts("diagnose")[2]
    assert "No test checks criterion 2." in project.prompts("review")[0]
    assert "No test checks criterion 1." not in project.prompts("review")[0]
    described = (tmp_path / "out/pr.md").read_text()
    assert f"- The page shows: checked by `{NEW_TEST}`\n- No test checks this: It feels quick\n" in described


@pytest.mark.parametrize(("criteria", "tests"), [(["It shows."], []), (["It shows.", "It stays."], [NEW_TEST])])
def test_one_test_may_check_every_criterion(project, tmp_path, criteria, tests):
    diagnose = [reply(script()["diagnose"][0]["calls"][0], naming(*tests))]
    assert (
        project.fix(script(analyze=with_criteria(*criteria), diagnose=diagnose), "--out", tmp_path / "out").status == 0
    )
    assert (tmp_path / "out/pr.md").read_text().count(f"checked by `{NEW_TEST}`") == len(criteria)


def test_a_new_test_that_is_not_named_must_turn_green_too(project, tmp_path):
    edit = script()["diagnose"][0]["calls"][0]
    unnamed = call("edit", path="tests/test_sources.py", text=UNNAMED_TEST)
    done = project.fix(script(diagnose=[reply(edit, unnamed, naming(NEW_TEST))]), "--out", tmp_path / "out")
    assert done.status == 0
    assert "test_nobody_named_me" in (tmp_path / "out/tests/reproduction-red.log").read_text()


async def test_a_fixture_that_is_named_like_a_test_is_not_run_as_one(trees, tmp_path):
    base = await store_head(trees, make_repo(tmp_path / "repo", {"a.py": ""}))
    text = b"import pytest\n\n@pytest.fixture\ndef test_client(): ...\n\ndef test_a(test_client): ...\n"
    drafted = base.edited(await trees.changes(base, {"test_a.py": File(text)}))
    named = await find_tests(("test_a",), ["test_a.py"], Reader(trees, base), Reader(trees, drafted))
    assert named.targets == ("test_a.py::test_a",)


def test_a_test_that_is_red_from_an_unforeseen_crash_is_shown_to_its_writer_once(project):
    edit, submit = script()["diagnose"][0]["calls"]
    crashing = edit | {"text": edit["text"].replace("self.now += LIFETIME", "self.now += {}['ends']")}
    mend = call("edit", search="{}['ends']", text="LIFETIME")
    assert project.fix(script(diagnose=[reply(crashing, submit), reply(mend, call("submit"))])).status == 0
    assert "speaks of KeyError" in project.prompts("diagnose")[1]
    assert "KeyError: 'ends'" in project.model.requests[2].body["messages"][-1]["content"]

    insisted = project.fix(
        script(diagnose=[reply(crashing, submit), reply(call("submit"))]), env={"PATCHTRAIL_MAX_ITERATIONS": "1"}
    )
    assert "freeze" in project.stages(insisted.json["run_id"])
