"""Test files that cannot load because the sandbox lacks something."""

import re
from collections.abc import Collection

from patchtrail_code.languages import MESSAGES
from patchtrail_contracts.test_results import TestCase, TestRun
from patchtrail_testing import ids

_MISSING = re.compile(rf"(?:{MESSAGES.missing_package}|{MESSAGES.missing_module}) '?(?P<name>[\w@./-]+).*")


def missing_import(case: TestCase) -> re.Match[str] | None:
    """The line that names the module for want of which a test file did not load."""
    return _MISSING.search(case.message) if case.load_error else None


def mostly_unloadable(run: TestRun, files: Collection[str], issue: str) -> list[TestCase]:
    """The load errors of a run, if they hold more than half of the suite's `files`.

    An error that the issue quotes is the very thing to fix, and does not count.
    """
    errors = [case for case in run.cases if (found := missing_import(case)) and found["name"] not in issue]
    failed = {ids.file_of(case.id) for case in errors}
    held = [file for file in files if not failed.isdisjoint((file, *ids.parents(file)))]
    return errors if 2 * len(held) > len(files) else []
