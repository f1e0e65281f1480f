import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from patchtrail_services.tester.sharding import split
from patchtrail_services.tester.verdict import regressions
from patchtrail_testing import is_test_config
from patchtrail_testing.command_line import Invocation
from patchtrail_testing.configuration import with_tests_of
from patchtrail_testing.ids import resolve
from patchtrail_testing.runners import complaints, recognise

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("command", "runner", "selects"),
    [
        ('PYTHONPATH="$PWD/src" python -m pytest -q -p no:cacheprovider', "pytest", True),
        ("A=$(pwd) uv run pytest -m 'not slow'", "pytest", True),
        ("pytest tests/unit", "pytest", False),
        ("pytest && ruff check", "command", False),
        ("pytest | tee log", "command", False),
        ("tox -e pytest", "command", False),
        ("python -m unittest discover -s tests -t .", "unittest", True),
        ("python -m unittest discover -p '*_spec.py'", "unittest", False),
        ('PYTHONPATH="$PWD" python tests/runtests.py --parallel 1', "django", True),
        ("cd site && ./manage.py test shop", "django", False),
        ("node --import tsx --test", "node", True),
        ("node build.js --test", "command", False),
        ("npx vitest run", "vitest", True),
        ("go test -race ./...", "go", True),
        ("go test ./cart", "go", False),
        ("cargo test --workspace", "cargo", True),
        ("./mvnw -q verify", "maven", True),
    ],
)
def test_only_a_known_runner_that_names_no_tests_is_given_some(command, runner, selects):
    assert (recognise(command).name, recognise(command).selects) == (runner, selects)


SUITE = ("tests/shop/test_cart.py", "tests/shop/test_tax.py", "tests/blog/test_posts.py")


@pytest.mark.parametrize(
    ("command", "likely"),
    [
        ("pytest tests/shop/test_cart.py::Cart::test_sum", SUITE[:1]),
        ("pytest ./tests/shop/", SUITE[:2]),
        ("python tests/runtests.py --parallel 1 shop.test_tax.Tax blog", SUITE[1:]),
        ("pytest", SUITE),
        ("pytest .", SUITE),
        ("pytest tests/shop docs", SUITE),
    ],
)
def test_a_command_is_expected_to_run_the_files_that_it_clearly_names(command, likely):
    assert recognise(command).likely_files(SUITE) == set(likely)


@pytest.mark.parametrize(
    "spelling",
    [
        "tests/shop/test_cart.py::Cart::test_sum",
        "./tests/shop/test_cart.py::Cart.test_sum",
        "/workspace/tests/shop/test_cart.py::Cart::test_sum",
        "shop.test_cart.Cart.test_sum",
        "test_sum (shop.test_cart.Cart)",
        "test_sum (shop.test_cart.Cart.test_sum)",
    ],
)
def test_every_spelling_of_a_test_comes_to_one_id(spelling):
    assert resolve(spelling, {"tests/shop/test_cart.py", "shop.py"}) == "tests/shop/test_cart.py::Cart::test_sum"


@quick
@given(st.lists(st.text(st.characters(codec="utf-8"), max_size=8), max_size=5))
def test_quoted_words_are_read_back_as_they_were(words):
    assert Invocation.parse(shlex.join(["run", *words])).plain == ["run", *words]


@quick
@given(st.dictionaries(st.text("abc", min_size=1, max_size=4), st.floats(0, 30)), st.sampled_from([None, 0.1, 2]))
def test_shards_hold_every_file_once_with_the_likeliest_first_and_are_balanced(seconds, startup_s):
    ranked = [file for file in list(seconds)[:3] if seconds[file]]
    shards = split(seconds, ranked, startup_s)
    assert sorted(file for shard in shards for file in shard) == sorted(seconds)
    assert not ranked or ranked[0] in shards[0]
    loads = [sum(seconds[file] for file in shard) for shard in shards[bool(ranked) :]] or [0]
    assert max(loads) - min(loads) <= max(seconds.values(), default=0) + 1e-6


RESULTS = st.dictionaries(
    st.sampled_from(["a.py::x", "a.py::y", "b.py::x"]), st.sampled_from(["passed", "failed", "skipped"])
)


@quick
@given(RESULTS, RESULTS)
def test_whatever_passed_and_no_longer_does_is_a_regression_and_old_failures_never_are(before, after):
    found = regressions(before, after)
    assert {test for test in before if before[test] == "passed" and after.get(test) != "passed"} <= found
    assert not any(before.get(test) == "failed" or after.get(test) == "passed" for test in found)


def test_parameters_may_be_renamed_but_not_lost():
    before = {"a.py::x[0x1]": "passed", "a.py::x[0x2]": "passed"}
    assert not regressions(before, {"a.py::x[0x3]": "passed", "a.py::x[0x4]": "passed"})
    assert regressions(before, {"a.py::x[0x1]": "passed"}) == {"a.py::x[0x2]"}


@pytest.mark.parametrize(
    ("path", "base", "harmless", "meddling"),
    [
        ("pyproject.toml", b"[project]\n", b"[project]\nname = 'a'\n", b"[tool.pytest]\naddopts = ['-k', 'a']\n"),
        ("tox.ini", b"[flake8]\n", b"[flake8]\nignore = E1\n", b"[pytest]\naddopts = -k a\n"),
        ("web/package.json", b"{}", b'{"version": "2"}', b'{"jest": {"testMatch": []}}'),
        ("pom.xml", b"<project/>", b"<project><name/></project>", b"<project><skipTests>true</skipTests></project>"),
    ],
)
def test_a_shared_file_is_the_bases_only_if_its_test_settings_change(path, base, harmless, meddling):
    assert not is_test_config(path)
    assert with_tests_of(path, harmless, base) == harmless
    assert with_tests_of(path, meddling, base) == base


def test_the_shards_of_a_monorepo_start_each_package_once():
    seconds = {f"{package}/{number}.test.js": 3.0 for package in "abcdefgh" for number in range(8)}
    shards = split(seconds, [], 3, suite_of=lambda file: file[0])
    assert [sorted({file[0] for file in shard}) for shard in shards] == [["a", "e"], ["b", "f"], ["c", "g"], ["d", "h"]]


def test_an_unknown_runners_ticks_are_tests_and_a_builds_are_not():
    output = "  ✔ chalk › adds no style\n  ✔ is slow (1.2s)\n✓ 23 modules transformed.\n  ✘ [fail]: breaks\n"
    assert not list(complaints.passes("npm test", output))
    said = [case.id for case in complaints.passes("npm test", f"{output}\n  1 test failed\n")]
    assert said == ["npm test said: ok chalk › adds no style", "npm test said: ok is slow"]
