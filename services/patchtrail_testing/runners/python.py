"""What the Python runners have in common."""

import re
import shlex

from patchtrail_testing.runners.runner import Runner

_PACKAGES = "import os, sys; print(sys.version, [sorted(os.listdir(p)) for p in sys.path if os.path.isdir(p)])"


class PythonRunner(Runner):
    suffixes = (".py",)
    example = "tests/test_cart.py::CartTests::test_total"
    found_nothing = (0, 5)
    filters = True
    slices = True

    def describe_environment(self) -> str:
        python = next((word for word in self.call.words if re.search(r"(^|/)(python|pypy)[\d.]*$", word)), "python3")
        return f"{python} -c {shlex.quote(_PACKAGES)}"
