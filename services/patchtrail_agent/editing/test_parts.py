"""Tells a workspace's tests from its code, also where one file holds both, as in Rust."""

import re

from patchtrail_agent.editing.scope import is_test_file
from patchtrail_code.languages import language_of
from patchtrail_code.languages.file_roles import may_have_inline_tests
from patchtrail_contracts.workspace import Workspace
from patchtrail_testing.configuration import with_tests_of
from patchtrail_workspace.objects import File
from patchtrail_workspace.trees import Trees

_IMPORT = re.compile(rb"\s*((from \S+ )?import|use)\b")


def holds_code_and_tests(path: str) -> bool:
    return may_have_inline_tests(path) and not is_test_file(path)


async def tests_only(trees: Trees, workspace: Workspace) -> Workspace:
    """The base's code with the workspace's tests."""
    tests = workspace.only(filter(is_test_file, workspace.paths))
    return await _mixed(trees, tests, workspace, code_from=workspace.base, tests_from=workspace)


async def code_only(trees: Trees, workspace: Workspace) -> Workspace:
    """The workspace's code with the base's tests."""
    code = workspace.only(path for path in workspace.paths if not is_test_file(path))
    return await _mixed(trees, code, workspace, code_from=workspace, tests_from=workspace.base)


def only_adds_to_tests(path: str, before: bytes, after: bytes) -> bool:
    """Whether every line of the file's tests is still there, in order. An import may change to bring in more."""
    if holds_code_and_tests(path) and (language := language_of(path)) and (block := language.inline_test_block):
        before, after = (b"".join(block.findall(content)) for content in (before, after))
    now = iter(after.splitlines())
    return all(line in now for line in before.splitlines() if line.strip() and not _IMPORT.match(line))


async def _mixed(
    trees: Trees, start: Workspace, changed: Workspace, *, code_from: Workspace, tests_from: Workspace
) -> Workspace:
    files: dict[str, File | None] = {}
    for path in filter(holds_code_and_tests, changed.paths):
        code, tests = await trees.read(code_from, path), await trees.read(tests_from, path)
        if code and tests:
            files[path] = File(with_tests_of(path, code.content, tests.content) or b"", code.mode)
    return start.edited(await trees.changes(start, files)) if files else start
