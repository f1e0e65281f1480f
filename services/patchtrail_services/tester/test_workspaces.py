"""The workspaces that a verdict compares. The patch's code is always kept apart from the tests that judge it."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass

from patchtrail_code import is_test_path
from patchtrail_code.languages.file_roles import is_runnable_test, may_have_inline_tests
from patchtrail_contracts.artifacts import Diagnosis, FailingTests
from patchtrail_contracts.events import Prepared
from patchtrail_contracts.test_results import TestSetup
from patchtrail_contracts.workspace import Workspace
from patchtrail_runtime.job import Job
from patchtrail_testing import ids
from patchtrail_testing.configuration import (
    is_expectation,
    is_test_config,
    may_be_expectation,
    may_hold_tests,
    with_tests_of,
)
from patchtrail_workspace.objects import File

_TEST_SCRIPT = re.compile(r"test|check|\.sh$|^manage\.py$")
_NAMED_SNAPSHOT = re.compile(r"__snapshots__/([^/.]+)(\.(test|spec)\.\w+\.snap|\.ambr)$")


@dataclass(frozen=True)
class WorkspacePair:
    """One set of tests, on the base's code and on the patch's."""

    before: Workspace
    after: Workspace
    #: The test files, helpers and configuration that differ from the base's.
    paths: tuple[str, ...] = ()

    def may_change(self, test: str, *, by_itself: bool = True) -> bool:
        """Whether a test may run differently here than in the base's form: `by_itself`, or through what it uses."""
        file = ids.file_of(test)
        for path in self.paths:
            if is_runnable_test(path):
                if by_itself and (path == file or not is_runnable_test(file)):
                    return True
            elif not (named := _NAMED_SNAPSHOT.search(path)) or posixpath.basename(file).startswith(named[1]):
                return True
        return False


@dataclass(frozen=True)
class ComparedWorkspaces:
    setup: TestSetup
    #: The tests and configuration of the base.
    existing: WorkspacePair
    #: Those plus the reproduction, and nothing that the patch's author wrote.
    frozen: WorkspacePair | None
    #: The tests as the patch leaves them, if it changes any by itself.
    own: WorkspacePair | None
    diagnosis: Diagnosis | None
    to_repair: FailingTests | None = None

    @property
    def new(self) -> list[WorkspacePair]:
        return [pair for pair in (self.frozen, self.own) if pair]


async def workspaces_of(job: Job) -> ComparedWorkspaces:
    setup = await job.ledger.load(job.run.result(Prepared).setup)
    patched, base = job.run.workspace, job.run.workspace.base
    code: dict[str, File | None] = {}
    tests: dict[str, File | None] = {}
    # If this is the product's data after all, the frozen tests need the patch's version of it.
    data: dict[str, File | None] = {}
    for change in patched.changes:
        path, old, new = change.path, await job.trees.file(change.before), await job.trees.file(change.after)
        if (is_test_path(path) and not is_test_config(path)) or is_expectation(path):
            tests[path] = new
        elif may_be_expectation(path) and not is_test_config(path):
            tests[path] = data[path] = new
        elif job.run.settings.allows("test-configuration") and not may_have_inline_tests(path):
            code[path] = new
        elif is_test_config(path) or _is_test_script(setup, path):
            tests[path] = new
        elif may_hold_tests(path):
            code[path] = _mixed(path, new, old)
            if code[path] != new:
                tests[path] = _mixed(path, old, new)
        else:
            code[path] = new

    async def holding(workspace: Workspace, files: Mapping[str, File | None]) -> Workspace:
        return workspace.edited(await job.trees.changes(workspace, files))

    existing = WorkspacePair(base, await holding(base, code))
    diagnosis = await job.ledger.load(ref) if (ref := job.run.frozen_diagnosis) else None
    frozen = None
    files = {change.path: await job.trees.file(change.after) for change in diagnosis.changes} if diagnosis else {}
    if diagnosis and diagnosis.must_pass:
        # A reproduction inside a source file must not bring the base's code along.
        laid_over = {
            path: _mixed(path, code[path], file) if path in code and may_hold_tests(path) else file
            for path, file in files.items()
        }
        frozen = WorkspacePair(
            await holding(base, files), await holding(existing.after, data | laid_over), tuple(files)
        )
    own_paths = tuple(path for path in tests if not frozen or path not in files or files[path] != tests[path])
    own = WorkspacePair(await holding(base, tests), patched, own_paths) if own_paths else None
    to_repair = diagnosis.to_repair if diagnosis else None
    return ComparedWorkspaces(setup, existing, frozen, own, diagnosis if frozen else None, to_repair)


def _mixed(path: str, file: File | None, tests_from: File | None) -> File | None:
    content = with_tests_of(path, file.content if file else None, tests_from.content if tests_from else None)
    either = file or tests_from
    return File(content, either.mode) if either and content is not None else None


def _is_test_script(setup: TestSetup, path: str) -> bool:
    """Whether a test command runs this file in order to run the tests."""
    words = {posixpath.basename(word) for each in (setup, *setup.nested.values()) for word in each.command.split()}
    name = posixpath.basename(path)
    return "make" in words if name == "Makefile" else name in words and bool(_TEST_SCRIPT.search(name))
