"""pytest, with a plugin that reports each test."""

from collections.abc import Sequence

from patchtrail_contracts.sandbox import SCRATCH
from patchtrail_testing.command_line import quoted
from patchtrail_testing.ids import file_of
from patchtrail_testing.runners.python import PythonRunner
from patchtrail_testing.runners.runner import Launch

# Every test must report, whatever fails before it.
_OPTIONS = "-p patchtrail_pytest --continue-on-collection-errors --maxfail=0 --tb=short --color=no"


class Pytest(PythonRunner):
    name = "pytest"
    configuration = r"conftest\.py|\.?pytest\.(?:ini|toml)"
    spellings = (("pytest",), ("py.test",))
    valued = (
        *("-p", "-c", "-k", "-m", "-n", "-o", "-r", "-W", "--tb", "--maxfail", "--rootdir", "--ignore", "--deselect"),
        *("--cov", "--cov-report", "--timeout", "--durations", "--junitxml", "--import-mode", "--dist", "--ds"),
    )

    def labels(self, targets: Sequence[str]) -> list[str]:
        return quoted(self.call.relative(file_of(each)) + each.removeprefix(file_of(each)) for each in targets)

    def launch(self, targets: Sequence[str]) -> Launch:
        return self._script(
            f'export PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}{SCRATCH}/python"',
            " ".join([*self.call.words, _OPTIONS, *self.labels(targets)]),
            reporters=["python/patchtrail_pytest.py"],
        )
