"""What a model may leave out of a call, and what it gets back."""

import re

import pytest

from patchtrail_agent.context.workspace_reader import NoSuchPlace, Reader
from patchtrail_agent.editing.text import inserted
from patchtrail_agent.tools.insertion import insertion_point
from patchtrail_contracts.stages import Stage
from tests.support.repos import git, make_repo, store_head
from tests.support.scripts import BUG, FIX, call, node, patch, plan, reply, script

PYTHON = """\
class A:
    def one(self):
        pass

    @slow
    def two(self):
        pass


class B:
    def two(self):
        pass
"""
JAVA = "class A {\n    void one() {}\n}\n"
JAVASCRIPT = "describe('cart', () => {\n  it('adds 1.5', () => {\n    add();\n  });\n  it('pays', pay);\n});\n"


async def added(trees, tmp_path, path, content, after, text):
    reader = Reader(trees, await store_head(trees, make_repo(tmp_path, {path: content})))
    return inserted(path, await reader.content(path), *await insertion_point(reader, path, after, text)).decode()


@pytest.mark.parametrize(
    ("after", "text", "before"),
    [
        ("one", "\n    def new(self): ...\n", "\n    @slow"),
        ("a.py::A::two", "\n    def new(self): ...\n", "\n\nclass B"),
        ("A", "\n    def new(self): ...\n", "\n\nclass B"),
        ("A", "\n\ndef new(): ...\n", "\n\nclass B"),
    ],
)
async def test_text_goes_after_a_definition_of_its_own_depth_spaced_as_the_file_is(
    trees, tmp_path, after, text, before
):
    assert await added(trees, tmp_path, "a.py", PYTHON, after, text.strip("\n")) == PYTHON.replace(
        before, text + before
    )


async def test_text_goes_after_a_test_with_a_title(trees, tmp_path):
    new = "  it('empties', empty);\n"
    for title, last in (("adds 1.5", "  });\n"), ("pays", "pay);\n")):
        result = await added(trees, tmp_path / title, "a.test.js", JAVASCRIPT, title, new)
        assert result == JAVASCRIPT.replace(last, f"{last}\n{new}")


async def test_added_text_keeps_the_line_ends_and_every_other_byte(trees, tmp_path):
    result = await added(trees, tmp_path, "a.py", "\ufeffdef a():\r\n    pass", "a", "def b():\n    pass\n")
    assert result == "\ufeffdef a():\r\n    pass\r\n\r\ndef b():\r\n    pass"


async def test_a_method_after_a_class_with_braces_goes_inside_it(trees, tmp_path):
    result = await added(trees, tmp_path, "A.java", JAVA, "A", "  \n    void two() {}")
    assert result == JAVA.replace("{}\n", "{}\n\n    void two() {}\n")


async def test_a_template_does_not_end_a_test(trees, tmp_path):
    content = "it('prints', () => {\n  check(`\n});\n`);\n// done\n});\n"
    assert await added(trees, tmp_path, "a.js", content, "prints", "it('b', b);") == content + "\nit('b', b);\n"


@pytest.mark.parametrize(
    ("path", "content", "after", "text", "told"),
    [
        ("a.py", PYTHON, "two", "    x = 1", "A.two, B.two"),
        ("a.py", PYTHON, "three", "    x = 1", "A, A.one"),
        ("a.py", PYTHON, "one", "    \ndef new(): ...", r"4\D+0"),
        ("a.py", PYTHON, "one", "    x = 1\ndef new():\n    pass", r"\bone\b.*\bsearch\b"),
        ("a.py", "if X:\n    def f(): ...\n    READY = True\n", "f", "def g():\n    pass", r"\b4\b"),
        ("A.java", JAVA, "one", "void two() {}", r"\b4\b"),
        ("a.js", "it('x', a);\nit('x', b);\n", "x", "it('y', c);", r"1\D+2"),
    ],
)
async def test_an_unclear_or_unsafe_place_is_refused(trees, tmp_path, path, content, after, text, told):
    with pytest.raises(NoSuchPlace, match=told):
        await added(trees, tmp_path, path, content, after, text)


async def test_an_edit_that_could_mean_two_things_is_refused(demo_run):
    comment = call("edit", path="portal/auth.py", search="class Auth", text="# Sessions.\nclass Auth")
    unclear = reply(
        comment,
        call("read", at="portal/guard.py"),
        call("edit", search=BUG, text=FIX),
        call("edit", path="portal/auth.py", search=BUG, after="Auth", text=FIX),
    )
    two_files = plan(node("portal/auth.py", "portal/guard.py"))
    await demo_run.passes(Stage.CODE, script(plan=two_files, code=[unclear, *script()["code"]]))
    accepted, _, no_path, two_places = demo_run.tool_results("code")
    assert no_path != accepted and "path" in no_path
    assert two_places != accepted and "search" in two_places and "after" in two_places


async def test_empty_fields_wipe_nothing_that_is_required(demo_run):
    edit, submit = script()["diagnose"][0]["calls"]
    filled = call("submit", hypotheses=[], risk="", title=None, kind="", nodes=[])
    await demo_run.passes(Stage.DIAGNOSE, script(diagnose=[reply(submit | {"risk": "tiny"}), reply(edit, filled)]))
    assert len(demo_run.prompts("diagnose")) == 2


async def test_an_approval_that_was_dropped_does_not_stand(demo_run):
    dropped = reply(call("read", at="no/such/file"), call("submit", verdict="approve"))
    done = await demo_run.fix(script(review=[dropped, reply(call("submit", reason="Do not merge."))]))
    assert (done.task.status, done.failure.service) == ("failed", "reviewer")


async def test_after_a_failed_edit_only_the_edit_is_sent_again(demo_run):
    first = reply(call("edit", search="nowhere", text=FIX), call("submit", summary="Said just once."))
    second = reply(call("edit", search=BUG, text=FIX), call("submit"))
    await demo_run.passes(Stage.DESCRIBE, script(code=[first, second]))
    assert "Said just once." in (await demo_run.pull_request_body())


async def test_another_stages_result_is_refused_with_the_name_of_the_right_one(demo_run):
    await demo_run.passes(Stage.ANALYZE, script(analyze=[*script()["review"], *script()["analyze"]]))
    assert "submit_analysis" in demo_run.tool_results("analyze")[0]


async def test_evidence_may_be_a_bare_name_unless_that_is_unclear(demo_run):
    demo_run.commit({f"portal/{name}.py": "def twin(): ...\n" for name in "xy"})
    edit, submit = script()["diagnose"][0]["calls"]
    guesses = [[submit["hypotheses"][0] | {"evidence": [name]}] for name in ("twin", "route_guard")]
    diagnose = [reply(edit, submit | {"hypotheses": guesses[0]}), reply(call("submit", hypotheses=guesses[1]))]
    await demo_run.passes(Stage.DESCRIBE, script(diagnose=diagnose))
    assert all(fact in demo_run.tool_results("diagnose")[-1] for fact in ("twin", "portal/x.py", "portal/y.py"))
    assert "`portal/guard.py:" in (await demo_run.pull_request_body())


async def test_a_long_file_is_read_as_its_outline(demo_run):
    demo_run.commit({"portal/long.py": "def first():\n" + "    pass\n" * 400 + "def last(): ...\n"})
    await demo_run.passes(
        Stage.ANALYZE, script(analyze=[reply(call("read", at="portal/long.py")), *script()["analyze"]])
    )
    assert demo_run.model.requests[1].body["messages"][-1]["content"].endswith("\nfirst:1-401\nlast:402-402")


async def test_files_are_filled_moved_and_deleted(demo_run):
    demo_run.commit({"empty.txt": "", "old.txt": "words\n", "gone.txt": "more\n"})
    edits = [call("edit", path="empty.txt", text="full\n"), call("move", path="old.txt", to="new.txt")]
    edits += [call("move", path="gone.txt", to=""), *script()["code"][0]["calls"]]
    files = ("portal/auth.py", "empty.txt", "old.txt", "new.txt", "gone.txt")
    done = await demo_run.fix(script(plan=plan(node(*files)), code=[reply(*edits)]))
    changed = git(demo_run.repo, "diff", "--name-status", "main", done.branch, "--", "*.txt").decode()
    assert changed.split() == ["M", "empty.txt", "D", "gone.txt", "R100", "old.txt", "new.txt"]


async def test_the_models_tools_see_its_drafts(demo_run):
    looking = reply(
        patch()[0]["calls"][0],
        call("read", at="portal/auth.py::restore_session"),
        call("read", at=".", grep=r"await self\.refresh"),
        call("read", at="Auth.restore_session"),
        call("run", command="echo junk > junk.txt; grep -c await portal/auth.py"),
        call("read", at="portal"),
        call("test"),
    )
    done = await demo_run.fix(script(code=[looking, reply(call("submit", summary="Awaited."))]))
    _, read, grep, name, run, folder, test = demo_run.tool_results("code")
    assert FIX in read
    assert grep.startswith("portal/auth.py\n ") and grep.endswith(f": {FIX.strip()}")
    assert name.startswith(read)
    assert re.search("route_guard.*Auth.restore_session", name.removeprefix(read))
    assert re.findall(r"\d+", run) == ["0", "3"]
    assert "tokens.py" in folder.split()
    assert test.startswith("4 passed")
    changed = git(demo_run.repo, "diff", "--name-only", "main", done.branch).decode().split()
    assert changed == ["portal/auth.py", "tests/test_pages.py"]
