"""What the Python runners have in common."""

import re
import shlex
from collections.abc import Collection, Iterable

from patchtrail_contracts.sandbox import Outcome
from patchtrail_contracts.test_results import TestCase
from patchtrail_testing.runners.runner import Runner, reported

_PACKAGES = "import os, sys; print(sys.version, [sorted(os.listdir(p)) for p in sys.path if os.path.isdir(p)])"


class PythonRunner(Runner):
    suffixes = (".py",)
    example = "tests/test_cart.py::CartTests::test_total"
    found_nothing = (0, 5)

    def describe_environment(self) -> str:
        python = next((word for word in self.call.words if re.search(r"(^|/)(python|pypy)[\d.]*$", word)), "python3")
        return f"{python} -c {shlex.quote(_PACKAGES)}"

    def read(self, outcome: Outcome, paths: Collection[str]) -> Iterable[TestCase]:
        return reported(outcome)
