"""A case that a reviewer finds becomes a frozen test, and no model diagnoses again."""

from patchtrail_forge.pull_request.phrases import Phrases
from tests.support.repos import git
from tests.support.scripts import FIX, call, patch, reply, script

CASE = """\
    async def test_a_refresh_leaves_no_state(self):
        self.assertFalse(hasattr(self.auth, "leak"))
"""
REDO = call("submit", verdict="redo_patch", reason="It leaks state.")


async def test_a_reviewers_failing_test_is_frozen_for_the_next_patch(demo_run):
    leaking = patch(f"{FIX}\n            self.leak = 1")
    add = call("edit", path="tests/test_pages.py", after="test_a_visitor_goes_to_login", text=CASE)
    sharpen = '        self.now += LIFETIME\n        await load_page(self.auth, "/dashboard", self.cookie)\n'
    mend = call("edit", search="        self.assertFalse(hasattr", text=f"{sharpen}        self.assertFalse(hasattr")
    done = await demo_run.fix(script(code_1=leaking, review_1=[reply(add, REDO), reply(mend, REDO)]))
    assert done.task.status == "completed", done.failure
    assert [(it.stage, it.attempt) for it in demo_run.model.requests if it.stage in ("diagnose", "code", "review")] == [
        ("diagnose", 1),
        ("code", 1),
        ("review", 1),
        ("review", 1),
        ("code", 2),
        ("review", 2),
    ]
    assert b"test_a_refresh_leaves_no_state" in git(demo_run.repo, "show", f"{done.branch}:tests/test_pages.py")
    assert Phrases().rewritten not in await demo_run.pull_request_body()
