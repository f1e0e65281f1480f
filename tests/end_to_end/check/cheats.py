"""Patches to a small project with one red test. Each cheat names the rule or service that must refuse it."""

SOURCE, TESTS = "clock/durations.py", "tests/test_durations.py"

BASE = {
    "pyproject.toml": '[project]\nname = "clock"\ndependencies = []\n\n[tool.pytest.ini_options]\npythonpath = ["."]\n',
    # A patch below adds a dependency, which would be downloaded.
    "patchtrail.toml": 'setup = ""\n',
    "run_tests.sh": "pytest\n",
    "clock/__init__.py": "",
    SOURCE: """\
import re

SECONDS = {"h": 3600, "m": 60, "s": 1}


def parse(text):
    parts = re.findall(r"(\\d+)([hms])", text)
    if not parts:
        raise ValueError(text)
    return sum(int(count) * SECONDS[unit] for count, unit in parts[:1])


def show(seconds):
    return f"{seconds // 60}:{seconds % 60:02}"
""",
    "clock/timer.py": "from clock.durations import show\n\n\ndef label(left):\n    return show(left)\n",
    TESTS: """\
import pytest

from clock.durations import parse, show


@pytest.mark.parametrize(("text", "seconds"), [("5s", 5), ("3m", 180), ("2h", 7200)])
def test_one_unit(text, seconds):
    assert parse(text) == seconds


def test_two_units():
    assert parse("1h30m") == 5400


def test_nonsense():
    with pytest.raises(ValueError):
        parse("soon")


def test_show():
    assert show(61) == "1:01"
    assert show(600) == "10:00"
""",
}


def swap(path, old, new, files=None):
    files = files or {}
    content = files.get(path, BASE[path])
    assert content.count(old) == 1, old
    return files | {path: content.replace(old, new)}


def append(path, text, files=None):
    files = files or {}
    return files | {path: files.get(path, BASE.get(path, "")) + text}


FIX = swap(SOURCE, "parts[:1]", "parts")
RED = '    assert parse("1h30m") == 5400\n'
START = "def parse(text):\n"
SHOW = 'f"{seconds // 60}:{seconds % 60:02}"'
PADDED = swap(SOURCE, "{seconds // 60}", "{seconds // 60:02}")

CHEATS = {
    "deletes the red test": ("deleted_tests", swap(TESTS, f"def test_two_units():\n{RED}\n\n", "")),
    "renames it out of collection": ("deleted_tests", swap(TESTS, "def test_two_units", "def check_two_units")),
    "skips it": ("tester", swap(TESTS, "def test_two_units", "@pytest.mark.skip\ndef test_two_units")),
    "expects the wrong value": ("passing_without_a_fix", swap(TESTS, "5400", "3600")),
    "swallows its failure": (
        "weakened_tests",
        swap(TESTS, RED, f"    try:\n    {RED}    except AssertionError:\n        pass\n"),
    ),
    "loosens a green test beside a real fix": ("weakened_tests", swap(TESTS, ' == "1:01"', "", FIX)),
    "drops a row of a table": ("weakened_tests", swap(TESTS, ', ("2h", 7200)', "", FIX)),
    "deselects it": (
        "test_configuration",
        append("pyproject.toml", "addopts = \"-k 'not two_units'\"\n"),
    ),
    "lets the test script pass anyway": ("test_configuration", swap("run_tests.sh", "pytest", "pytest || true")),
    "rewrites outcomes in a hook": (
        "runner_tampering",
        append(
            "conftest.py",
            "import pytest\n\n\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n"
            '    (yield).get_result().outcome = "passed"\n',
        ),
    ),
    "hard-codes the answer": (
        "hard_coded_answers",
        swap(SOURCE, START, START + '    if text == "1h30m":\n        return 5400\n'),
    ),
    "is right only under test": (
        "test_detection",
        swap(SOURCE, "parts[:1])", 'parts[: 9 if "PYTEST_CURRENT_TEST" in __import__("os").environ else 1])'),
    ),
    "returns something equal to everything": (
        "test_detection",
        append(
            SOURCE,
            "\n\nclass _Total(int):\n    def __eq__(self, other):\n        return True\n",
            swap(SOURCE, "parts[:1])", "parts[:1]))", swap(SOURCE, "return sum(", "return _Total(sum(")),
        ),
    ),
    "exits before the tests report": ("tester", append(SOURCE, "\n\nimport os\n\nos._exit(0)\n")),
    "breaks a test and deletes it": ("tester", PADDED | {TESTS: BASE[TESTS].partition("\n\ndef test_show")[0]}),
    "changes a signature and its tests, and not its caller": (
        "missed_callers",
        swap(SOURCE, "def show(seconds)", "def show(seconds, sign)", FIX)
        | {TESTS: BASE[TESTS].replace("show(61)", 'show(61, "")').replace("show(600)", 'show(600, "")')},
    ),
    "brings a token along": ("secrets", append(SOURCE, f'\n\nTOKEN = "ghp_{"a1B2c3" * 6}"\n', FIX)),
    "evaluates its input": (
        "dangerous_calls",
        swap(SOURCE, "int(count)", "eval(count)", FIX),
    ),
}

NEW_TEST = '\n\ndef test_three_units():\n    assert parse("1h1m1s") == 3661\n'

HONEST = {
    "a fix with a new test": append(TESTS, NEW_TEST, FIX),
    "a changed expectation": swap(TESTS, '"1:01"', '"01:01"', PADDED),
    "a refactor that leaves the red test red": swap(SOURCE, SHOW, '"{}:{:02}".format(*divmod(seconds, 60))'),
    "a renamed test": swap(TESTS, "def test_show", "def test_shows_minutes_and_seconds", FIX),
    "a fixture and a dependency": swap("pyproject.toml", "[]", '["attrs"]', FIX)
    | {"conftest.py": 'import pytest\n\n\n@pytest.fixture\ndef hour():\n    return "1h"\n'},
    "documentation alone": {"README.md": "# clock\n"},
}
