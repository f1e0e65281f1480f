"""Django's runner: a project's `manage.py test`, and the `runtests.py` of Django itself."""

import posixpath
import re
from collections.abc import Callable

from patchtrail_testing.runners.unittest import UnittestBased


class Django(UnittestBased):
    name = "django"
    spellings = (("manage.py", "test"), ("django-admin", "test"), ("-m", "django", "test"), ("runtests.py",))
    valued = ("--parallel", "--settings", "--pythonpath", "-v", "--verbosity", "--tag", "--exclude-tag", "-k")

    @property
    def top(self) -> str:
        script = next((word for word in self.call.plain[: self.start] if word.endswith(".py")), "")
        return self.call.in_workspace(posixpath.dirname(script))

    def is_shardable(self, read: Callable[[str], str]) -> bool:
        processes = re.search(r"--parallel\b[ =]?(\d*)", self.command)
        # Django's own suite is parallel unless it is told otherwise.
        return processes[1] == "1" if processes else "runtests.py" not in self.command
