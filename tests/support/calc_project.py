"""A tiny Python project whose `add` subtracts."""

# It is this suite's own pytest, whose plugins are slow to import. The last one collects garbage at every exit.
PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python3 -m pytest -q -p no:cacheprovider -p no:unraisableexception"

BUGGY = "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return 2 * a\n"
FIXED = BUGGY.replace("a - b", "a + b")
FIXED_BUT_BREAKING = FIXED.replace("2 * a", "3 * a")


def suite(head="import calc", **bodies):
    methods = "".join(f"\n    def {name}(self):\n        {body}\n" for name, body in bodies.items())
    return f"import unittest\n{head}\n\n\nclass T(unittest.TestCase):{methods}"


DOUBLES = "self.assertEqual(calc.double(2), 4)"
ADDS = "self.assertEqual(calc.add(2, 1), 3)"
CALC = {"calc.py": BUGGY, "tests/test_calc.py": suite(test_double=DOUBLES)}
REPRODUCTION = {"tests/test_add.py": suite(test_add=ADDS)}
DOUBLE, ADD = "tests/test_calc.py::T::test_double", "tests/test_add.py::T::test_add"
