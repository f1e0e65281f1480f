"""The code and tests that a model stage is handed."""

import re

import pytest

from patchtrail_agent.context.relevant_code import Handout
from patchtrail_agent.context.workspace_reader import Reader
from patchtrail_contracts.artifacts import Span
from patchtrail_contracts.search_results import Understanding
from patchtrail_contracts.stages import Stage
from patchtrail_services.diagnoser.example_tests import example_tests, namesake_test
from tests.support.repos import git, make_repo, store_head
from tests.support.scripts import BUG, FIX, call, node, patch, plan, reply, script

FILLER = range(30)
PYTHON = (
    '"""Tests."""\nimport cart\n\n\nclass CartTests:\n'
    + "".join(f"    def test_item_{n}(self):\n        assert cart.count({n})\n\n" for n in FILLER)
    + "    def test_rounding(self):\n        assert cart.round_total(1.005) == 1.01\n"
)
JAVASCRIPT = (
    "var assert = require('assert');\nvar cart = require('..');\n\ndescribe('cart', function () {\n"
    + "".join(f"  it('counts {n}', function () {{\n    assert(cart.count({n}));\n  }});\n" for n in FILLER)
    + "  it('rounds', function () {\n    assert.equal(cart.round_total(1.005), 1.01);\n  });\n});\n"
)
SOURCE = 'def total():\n    """Sum.\n' + "    More.\n" * 20 + '    """\n    return 1\n'


async def reader_of(trees, tmp_path, files):
    return Reader(trees, await store_head(trees, make_repo(tmp_path, files)))


async def test_the_most_related_test_is_shown_with_its_imports_and_class(trees, tmp_path):
    reader = await reader_of(trees, tmp_path, {"tests/test_other.py": "import os\n", "tests/test_cart.py": PYTHON})
    ranked = ["tests/test_other.py", "tests/test_cart.py"]
    shown = await example_tests(reader, ranked, "round_total is off by a cent", ())
    head_place, *head, test_place, test = shown.splitlines()[:7]
    assert re.search("tests/test_cart.py.*2-5.*97", head_place)
    assert head == ["import cart", "", "", "class CartTests:"]
    assert re.search("96-97.*CartTests", test_place)
    assert test == "    def test_rounding(self):"


async def test_a_test_with_a_title_is_found_too(trees, tmp_path):
    reader = await reader_of(trees, tmp_path, {"test/cart.js": JAVASCRIPT})
    shown = await example_tests(reader, ["test/cart.js"], "round_total is off by a cent", ())
    assert "var cart = require('..');" in shown
    assert shown.endswith("  it('rounds', function () {\n    assert.equal(cart.round_total(1.005), 1.01);\n  });")
    assert "counts" not in shown


async def test_a_long_docstring_is_no_essential_part_of_its_function(trees, tmp_path, monkeypatch):
    monkeypatch.setattr("patchtrail_agent.context.workspace_reader.LONGEST_DOCSTRING", 2)
    reader = await reader_of(trees, tmp_path, {"cart.py": SOURCE})
    assert await reader.lines_to_show(Span("cart.py", 1, 24), 100) == {1, 2, 3, 23, 24}
    assert await reader.lines_to_show(Span("cart.py", 10, 12), 100) == {10, 11, 12}


async def test_a_guide_that_is_a_link_is_followed(demo_run):
    (demo_run.repo / "CLAUDE.md").write_text("Prefer plain words.\n")
    (demo_run.repo / "AGENTS.md").symlink_to("CLAUDE.md")
    git(demo_run.repo, "add", "-A")
    git(demo_run.repo, "commit", "-m", "Add a guide")
    await demo_run.passes(Stage.ANALYZE, script())
    assert "Prefer plain words." in demo_run.prompts("analyze")[0]


async def test_the_reviewer_sees_what_follows_a_lone_carriage_return(demo_run):
    source = demo_run.read()
    await demo_run.passes(
        Stage.REVIEW, script(code=patch("# Signing in.\rindex = 1\n" + source.replace(BUG, FIX), search=source))
    )
    assert "index = 1" in demo_run.prompts("review")[0]


async def test_a_pattern_may_have_flags_and_digits_inside_brackets(demo_run):
    looking = reply(call("read", grep=r"(?i)lifetime = [\d_]\d+", at="portal/tokens.py"))
    await demo_run.passes(Stage.ANALYZE, script(analyze=[looking, *script()["analyze"]]))
    assert ": LIFETIME = " in demo_run.prompts("analyze")[1]


@pytest.mark.parametrize("name", ["zebra", "portal/extras.py::zebra"])
async def test_code_that_the_analysis_names_is_handed_over_however_it_ranks(demo_run, name):
    rivals = {f"portal/login_{n}.py": "def refresh_login_session():\n    return 'page'\n" for n in range(12)}
    demo_run.commit(rivals | {"portal/extras.py": "def zebra():\n    return 'stripes'\n" + "#\n" * 60})
    [analysis] = script()["analyze"][0]["calls"]
    await demo_run.passes(Stage.DIAGNOSE, script(analyze=[reply(analysis | {"scope": [name]})]))
    assert "return 'stripes'" in demo_run.model.requests[1].body["messages"][1]["content"]


async def test_a_long_class_is_handed_over_as_its_members_and_a_planned_file_as_its_start(demo_run):
    methods = "".join(f"    def stripe_{n}(self):\n" + "        self.paint_it_black()\n" * 100 for n in range(3))
    demo_run.commit({"portal/zoo.py": f"class Zebra:\n{methods}", "NEWS.txt": "Newest\n" + "\n" * 50 + "Oldest"})
    [analysis] = script()["analyze"][0]["calls"]
    stages = {
        "analyze": [reply(analysis | {"scope": ["Zebra"]})],
        "plan": plan(node("portal/auth.py", "NEWS.txt", "new")),
    }
    await demo_run.passes(Stage.CODE, script(**stages))
    [told] = demo_run.prompts("code")
    assert re.search("portal/zoo.py.*Zebra.*stripe_0.*stripe_1.*stripe_2", told)
    assert "Newest" in told and "Oldest" not in told


async def test_of_methods_with_one_name_the_inherited_one_is_handed_over(demo_run):
    padding = "#\n" * 60
    files = {
        "portal/horse.py": f"class Horse:\n    def paint(self):\n        return 'brown'\n{padding}",
        "portal/zoo.py": "from portal.horse import Horse\nclass Zebra(Horse):\n    def stripe(self): ...\n",
        "portal/login.py": f"class Page:\n    def paint(self):\n        return 'refresh session login'\n{padding}",
    }
    demo_run.commit(files)
    [analysis] = script()["analyze"][0]["calls"]
    await demo_run.passes(Stage.DIAGNOSE, script(analyze=[reply(analysis | {"scope": ["stripe", "paint"]})]))
    assert "return 'brown'" in demo_run.model.requests[1].body["messages"][1]["content"]


async def test_a_test_file_in_scope_gives_the_example_though_another_sounds_likelier(trees, tmp_path):
    other = "def test_round_total():\n    assert round_total\n"
    reader = await reader_of(trees, tmp_path, {"tests/test_other.py": other, "tests/test_cart.py": PYTHON})
    ranked, issue = ["tests/test_other.py", "tests/test_cart.py"], "round_total is off"
    assert "tests/test_other.py" in (await example_tests(reader, ranked, issue, ())).splitlines()[0]
    assert "tests/test_cart.py" in (await example_tests(reader, ranked, issue, ranked[1:])).splitlines()[0]


async def test_a_test_file_that_the_issue_names_is_shown_however_it_ranks(trees, tmp_path):
    reader = await reader_of(trees, tmp_path, {"tests/test_other.py": "import os\n", "tests/test_cart.py": PYTHON})
    shown = await example_tests(reader, ["tests/test_cart.py"], "round_total is off; see test_other.py.", ())
    assert "tests/test_other.py" in shown.splitlines()[0]


def test_the_nearest_test_file_of_the_same_name_belongs_to_a_source_file():
    paths = ["core/test/multi-line.test.ts", "ui/test/multi-line.test.ts", "ui/test/line.test.ts", "tests/test_cart.py"]
    found = [namesake_test(source, paths) for source in ("ui/src/multi-line.ts", "shop/cart.py", "shop/till.py")]
    assert found == ["ui/test/multi-line.test.ts", "tests/test_cart.py", None]


async def test_an_overloaded_function_is_handed_over_as_its_implementation(trees, tmp_path):
    source = "@overload\ndef total(a: int): ...\n" * 30 + "def total(a):\n    return 'the real one'\n"
    reader = await reader_of(trees, tmp_path, {"cart.py": source})
    [stub, *_] = await reader.outline("cart.py")
    shown = "\n".join(await Handout(reader).named(Understanding((), (), (), (), (), (), named=(stub,))))
    assert "the real one" in shown and "overload" not in shown and len(shown.splitlines()) == 3
