import ast

import pytest

from patchtrail_services.tester.probes import probes_in, with_probes
from tests.support.calc_project import BUGGY, CALC, DOUBLE, FIXED_BUT_BREAKING, suite

BREAKING = BUGGY.replace("2 * a", "3 * a")
DECOYS = {f"tests/test_calc_double_{n}.py": suite(test_double="calc.double, calc.double") for n in range(24)}
HIDDEN = "tests/test_far.py"


async def test_the_selection_widens_until_a_test_enters_the_changed_function(project):
    far = suite(test_it="self.assertEqual(getattr(calc, 'dou' + 'ble')(2), 4)")
    subject = await project({"calc.py": BUGGY, HIDDEN: far, **DECOYS}).start(kind=None)
    result = await subject.judge({"calc.py": BREAKING})
    assert result.report.broken == (f"{HIDDEN}::T::test_it",)
    assert result.report.test_files_left_out > 0


@pytest.mark.parametrize(("patched", "attempts"), [(BREAKING, 1), (FIXED_BUT_BREAKING, 2)])
async def test_it_stops_once_every_changed_function_is_entered(project, patched, attempts):
    """No test enters `add`, so changing that too has every file tried, and none more selected."""
    others = {f"tests/test_other_{n}.py": suite(test_it="self.assertTrue(calc)") for n in range(12)}
    subject = await project(CALC | others).start(kind=None)
    result = await subject.judge({"calc.py": patched})
    assert (result.report.broken, result.report.test_files_left_out) == ((DOUBLE,), 3)
    assert sum(step.startswith("scout") for step in await subject.steps()) == attempts


OTHERS = {f"tests/test_about_{n}.py": suite("", test_it="pass") for n in range(12)}


@pytest.mark.parametrize(
    ("base", "patched"),
    [
        (BUGGY, BREAKING),
        (BUGGY.replace("(a):", "(a, globals=None):"), BREAKING),
        (f"TIMES = 2\n{BUGGY.replace('2 *', 'TIMES *')}", f"TIMES = 3\n{BUGGY.replace('2 *', 'TIMES *')}"),
    ],
    ids=["function", "a parameter named globals", "constant"],
)
async def test_a_small_suite_is_searched_for_a_test_that_the_index_does_not_rank(project, base, patched):
    runs = "self.assertEqual(int(subprocess.check_output([sys.executable, 'ma' + 'in.py', 'dou'])), 4)"
    files = {
        "calc.py": base,
        "main.py": "import calc, sys\nprint(getattr(calc, sys.argv[1] + 'ble')(2))\n",
        "tests/test_calc.py": suite(test_it="calc.add(1, 1)"),
        HIDDEN: suite("import subprocess, sys", test_it=runs),
    }
    result = await (await project(files).start(kind=None)).judge({"calc.py": patched})
    assert result.report.broken == (f"{HIDDEN}::T::test_it",)


@pytest.mark.parametrize("others", [{}, OTHERS], ids=["small", "large"])
async def test_a_change_to_data_alone_runs_the_tests_of_the_code_that_reads_it(project, others):
    reader = "import json\n\ndef double(a):\n    return a * json.load(open('data/rates.json'))\n"
    subject = await project(CALC | others | {"calc.py": reader, "data/rates.json": "2"}).start(kind=None)
    assert (await subject.judge({"data/rates.json": "3"})).report.broken == (DOUBLE,)


async def test_a_change_to_prose_alone_runs_no_test(project):
    result = await (await project(CALC).start(kind=None)).judge({"README.md": "Words.\n"})
    assert (result.failure, result.report.ran) == (None, ())


SOURCE = b'''LIMIT = 1
def documented():
    """Stays the docstring."""
    @staticmethod
    def inner():
        return 1
def on_one_line(): return 2
async def tabbed(a,
                 b): # \xc3\xa9\r
\treturn 3
def empty():
    """Nothing follows."""
'''


@pytest.mark.parametrize(("changed", "probed"), [(1, []), (3, [4]), (6, [6]), (7, []), (9, [10]), (12, [])])
def test_a_probe_goes_before_the_first_statement_of_the_innermost_function(changed, probed):
    probes = probes_in("a.py", SOURCE, [(changed, changed)])
    assert [probe.line for probe in probes] == probed
    assert ast.get_docstring(ast.parse(with_probes(SOURCE, probes)).body[1]) == "Stays the docstring."


@pytest.mark.parametrize(("path", "source"), [("a.js", SOURCE), ("a.py", b"def f(:\n    pass\n")])
def test_what_is_not_python_gets_no_probe(path, source):
    assert probes_in(path, source, [(1, 20)]) == []
