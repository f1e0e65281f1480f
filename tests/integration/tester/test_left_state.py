"""A patch that lets one test spoil another is refused, though the two are in different shards."""

import pytest

from patchtrail_services.tester import sharding
from tests.support.calc_project import PYTEST, suite

SPOILED = "tests/test_z.py::T::test_it"
SOUND = "import store\n\n\ndef cheapest(prices=None):\n    return min(prices or store.stock.prices)\n"
STORE = """import functools, os


class Stock:
    currency = "EUR"

    def __init__(self):
        self.prices = [3, 1]


stock = Stock()


@functools.lru_cache
def sizes():
    return [2, 1]


def use(currency):
    Stock.currency = currency


def announce():
    os.environ["SALE"] = "on"
"""
#: What the patch adds to `cheapest`, and what the last test asserts.
LEAKS = {
    "an object of another module": ("store.stock.prices.sort()", "store.stock.prices == [3, 1]"),
    "a class": ("store.use('USD')", "store.stock.currency == 'EUR'"),
    "a remembered result": ("store.sizes().sort()", "store.sizes() == [2, 1]"),
    "the environment": ("store.announce()", "'SALE' not in store.os.environ"),
    "an argument from a helper": ("prices.sort()", "samples.PRICES == [3, 1]"),
}


@pytest.fixture(autouse=True)
def every_suite_is_long(monkeypatch):
    monkeypatch.setattr(sharding, "SHORT_SUITE_S", 0)


def shop(first, last):
    return {
        "shop.py": SOUND,
        "store.py": STORE,
        "tests/samples.py": "PRICES = [3, 1]\n",
        "tests/test_a.py": suite("import shop, store; from tests import samples", test_it=first),
        "tests/test_z.py": suite("import store; from tests import samples", test_it=f"assert {last}"),
    }


async def judged(project, files, statement, command=None):
    subject = await project(files).start(kind=None, test=command)
    result = await subject.judge({"shop.py": SOUND.replace("    return", f"    {statement}\n    return")})
    assert not any({"tests/test_a.py", "tests/test_z.py"} <= set(it) for it in result.selection.shards.values())
    return result


@pytest.mark.parametrize(("command", "leak"), [(PYTEST, "a class"), *((None, leak) for leak in LEAKS)])
async def test_new_state_brings_the_unsharded_suite(project, command, leak):
    statement, assertion = LEAKS[leak]
    result = await judged(project, shop("shop.cheapest(samples.PRICES)", assertion), statement, command)
    assert (result.report.broken, result.report.redone_unsharded) == ((SPOILED,), True)


async def test_a_fixture_that_tests_share_is_watched(project):
    files = shop("", "True") | {
        "tests/conftest.py": "import pytest\n\n\n@pytest.fixture(scope='session')\ndef prices():\n"
        "    held = [3, 1]\n    yield held\n    held.append(0)\n",
        "tests/test_a.py": "import shop\n\n\ndef test_it(prices):\n    shop.cheapest(prices)\n",
        "tests/test_z.py": "def test_it(prices):\n    assert prices == [3, 1]\n",
    }
    result = await judged(project, files, "prices.sort()", PYTEST)
    assert result.report.broken == ("tests/test_z.py::test_it",)


@pytest.mark.parametrize("command", [None, PYTEST], ids=["unittest", "pytest"])
async def test_state_that_the_base_leaves_too_changes_nothing(project, command):
    result = await judged(project, shop("shop.cheapest(store.sizes())", "True"), "pass", command)
    assert (result.failure, result.report.redone_unsharded) == (None, False)
    assert result.report.runs["patched"].left_state == {"store.sizes": ("tests/test_a.py::T::test_it",)}


async def test_state_that_a_doctest_leaves_on_the_base_too_changes_nothing(project):
    files = shop("shop.cheapest([1])", "True")
    files["notes.py"] = '""">>> import store; _ = store.sizes()\n"""\n'
    files["tests/test_a.py"] += (
        "\n\ndef load_tests(loader, tests, pattern):\n"
        "    import doctest\n    tests.addTests(doctest.DocTestSuite('notes'))\n    return tests\n"
    )
    result = await judged(project, files, "pass")
    assert result.report.runs["patched"].left_state
    assert (result.failure, result.report.redone_unsharded) == (None, False)


async def test_a_module_that_a_test_imports_for_itself_is_watched(project):
    files = shop("", "True") | {
        "tests/test_a.py": suite("", test_it="__import__('sh' + 'op').cheapest()"),
        "tests/test_z.py": suite("", test_it="import store; assert store.stock.prices == [3, 1]"),
    }
    result = await judged(project, files, "store.stock.prices.sort()")
    assert (result.report.broken, result.report.redone_unsharded) == ((SPOILED,), True)
