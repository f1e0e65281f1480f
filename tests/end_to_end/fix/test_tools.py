"""What a model may leave out of a call, and what it gets back."""

import pytest

from patchtrail_agent.context.workspace_reader import NoSuchPlace, Reader
from patchtrail_agent.editing.text import inserted
from patchtrail_agent.tools.insertion import placed
from tests.support.repos import git, make_repo, store_head
from tests.support.scripts import BUG, FIX, call, node, plan, reply, script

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
    return inserted(path, await reader.content(path), *await placed(reader, path, after, text)).decode()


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
        ("a.py", PYTHON, "two", "    x = 1", "any of A.two, B.two"),
        ("a.py", PYTHON, "three", "    x = 1", "it has A, A.one"),
        ("a.py", PYTHON, "one", "    \ndef new(): ...", "indented by 4 and your text by 0"),
        ("a.py", PYTHON, "one", "    x = 1\ndef new():\n    pass", "would take in"),
        ("a.py", "if X:\n    def f(): ...\n    READY = True\n", "f", "def g():\n    pass", "indented by 4"),
        ("A.java", JAVA, "one", "void two() {}", "indented by 4"),
        ("a.js", "it('x', a);\nit('x', b);\n", "x", "it('y', c);", "any of line 1, line 2"),
    ],
)
async def test_an_unclear_or_unsafe_place_is_refused(trees, tmp_path, path, content, after, text, told):
    with pytest.raises(NoSuchPlace, match=told):
        await added(trees, tmp_path, path, content, after, text)


def test_an_edit_that_could_mean_two_things_is_refused(project):
    comment = call("edit", path="portal/auth.py", search="class Auth", text="# Sessions.\nclass Auth")
    unclear = reply(
        comment,
        call("read", at="portal/guard.py"),
        call("edit", search=BUG, text=FIX),
        call("edit", path="portal/auth.py", search=BUG, after="Auth", text=FIX),
    )
    two_files = plan(node("portal/auth.py", "portal/guard.py"))
    assert project.fix(script(plan=two_files, code=[unclear, *script()["code"]])).status == 0
    assert "give the path" in project.prompts("code")[1]
    assert "not both" in project.prompts("code")[1]


def test_empty_fields_wipe_nothing_that_is_required(project):
    edit, submit = script()["diagnose"][0]["calls"]
    filled = call("submit", hypotheses=[], risk="", title=None, kind="", nodes=[])
    assert project.fix(script(diagnose=[reply(submit | {"risk": "tiny"}), reply(edit, filled)])).status == 0
    assert len(project.prompts("diagnose")) == 2


def test_an_approval_that_was_dropped_does_not_stand(project):
    dropped = reply(call("read", at="no/such/file"), call("submit", verdict="approve"))
    done = project.fix(script(review=[dropped, reply(call("submit", reason="Do not merge."))]))
    assert (done.status, done.json["failure"]["service"]) == (1, "reviewer")


def test_after_a_failed_edit_only_the_edit_is_sent_again(project, tmp_path):
    first = reply(call("edit", search="nowhere", text=FIX), call("submit", summary="Said just once."))
    second = reply(call("edit", search=BUG, text=FIX), call("submit"))
    assert project.fix(script(code=[first, second]), "--out", tmp_path / "out").status == 0
    assert "Said just once." in (tmp_path / "out/pr.md").read_text()


def test_a_submit_that_lacks_a_field_is_told_what_its_stage_takes(project):
    assert project.fix(script(review=[reply(call("submit")), reply(call("submit", verdict="approve"))])).status == 0
    assert "redo_diagnosis" in project.model.requests[-1].body["messages"][-1]["content"]


def test_evidence_may_be_a_bare_name_unless_that_is_unclear(project, tmp_path):
    project.commit({f"portal/{name}.py": "def twin(): ...\n" for name in "xy"})
    edit, submit = script()["diagnose"][0]["calls"]
    guesses = [[submit["hypotheses"][0] | {"evidence": [name]}] for name in ("twin", "route_guard")]
    diagnose = [reply(edit, submit | {"hypotheses": guesses[0]}), reply(call("submit", hypotheses=guesses[1]))]
    assert project.fix(script(diagnose=diagnose), "--out", tmp_path / "out").status == 0
    assert "twin is defined in portal/x.py, portal/y.py" in project.prompts("diagnose")[1]
    assert "`portal/guard.py:" in (tmp_path / "out/pr.md").read_text()


def test_a_long_file_is_read_as_its_outline(project):
    project.commit({"portal/long.py": "def first():\n" + "    pass\n" * 400 + "def last(): ...\n"})
    assert project.fix(script(analyze=[reply(call("read", at="portal/long.py")), *script()["analyze"]])).status == 0
    assert project.model.requests[1].body["messages"][-1]["content"].endswith("\nfirst:1-401\nlast:402-402")


def test_files_are_filled_moved_and_deleted(project):
    project.commit({"empty.txt": "", "old.txt": "words\n", "gone.txt": "more\n"})
    edits = [call("edit", path="empty.txt", text="full\n"), call("move", path="old.txt", to="new.txt")]
    edits += [call("move", path="gone.txt", to=""), *script()["code"][0]["calls"]]
    files = ("portal/auth.py", "empty.txt", "old.txt", "new.txt", "gone.txt")
    done = project.fix(script(plan=plan(node(*files)), code=[reply(*edits)]))
    changed = git(project.repo, "diff", "--name-status", "main", done.json["branch"], "--", "*.txt").decode()
    assert changed.split() == ["M", "empty.txt", "D", "gone.txt", "R100", "old.txt", "new.txt"]
