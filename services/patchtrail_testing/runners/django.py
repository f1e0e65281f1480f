"""Django's runner: a project's `manage.py test`, and the `runtests.py` of Django itself."""

import posixpath

from patchtrail_testing.runners.unittest import UnittestBased


class Django(UnittestBased):
    name = "django"
    spellings = (("manage.py", "test"), ("django-admin", "test"), ("-m", "django", "test"), ("runtests.py",))
    valued = ("--parallel", "--settings", "--pythonpath", "-v", "--verbosity", "--tag", "--exclude-tag", "-k")

    @property
    def top(self) -> str:
        script = next((word for word in self.call.plain[: self.start] if word.endswith(".py")), "")
        return self.call.in_workspace(posixpath.dirname(script))

    def accepts(self, path: str) -> bool:
        # With its default settings Django's own suite refuses to start if one of these is named.
        return super().accepts(path) and ("--settings" in self.command or "/gis_tests/" not in path)
