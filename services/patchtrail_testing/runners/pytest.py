"""pytest, with a plugin that reports each test."""

import re
from collections.abc import Callable, Sequence

from patchtrail_testing.command_line import quoted
from patchtrail_testing.ids import file_of
from patchtrail_testing.runners.python import PythonRunner

_SETTINGS = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
_ADDED_OPTIONS = re.compile(r"(?m)^addopts\b.*(?:\n[ \t].*)*")
_PARALLEL = re.compile(r"""(?<![\w-])(?:-n|--numprocesses)[\s="',]*(?:auto|logical|[2-9]|1\d)""")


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

    def is_shardable(self, read: Callable[[str], str]) -> bool:
        settings = "\n".join(read(self.call.in_workspace(name)) for name in _SETTINGS)
        return not _PARALLEL.search(" ".join([self.command, *_ADDED_OPTIONS.findall(settings)]))
