"""Which test checks which success criterion, from the names that a model gives."""

import re
from typing import NamedTuple

from patchtrail_agent.context.workspace_reader import NoSuchPlace, Reader
from patchtrail_agent.editing.test_parts import holds_code_and_tests
from patchtrail_agent.tools.rejected import Rejected
from patchtrail_code.languages import language_of
from patchtrail_code.languages.file_roles import is_runnable_test
from patchtrail_contracts.test_results import TestRun
from patchtrail_testing import ids

TEST_NAME = re.compile(r"(^|\.)[tT]est[^.]*$")
_FIXTURE = re.compile(r"\s*@(\w+\.)?fixture\b")


class NamedTests(NamedTuple):
    #: What to run: the named tests, and all others that were added or changed.
    targets: tuple[str, ...]
    #: The id of each name; empty where the name was.
    tests: tuple[str, ...]


async def find_tests(names: tuple[str, ...], changed: list[str], base: Reader, drafted: Reader) -> NamedTests:
    """A name is a test's id, or only its last part if the test is in a `changed` file."""
    paths = await drafted.paths()
    files = [path for path in changed if path in paths and (is_runnable_test(path) or holds_code_and_tests(path))]
    now = {test: text for path in files for test, text in (await _definitions(drafted, path)).items()}
    before = {test: text for path in files for test, text in (await _definitions(base, path)).items()}
    new = [test for test, text in now.items() if before.get(test) != text]

    async def identify(name: str) -> str:
        ending = "::" + name.replace(".", "::")
        # Classes often share a test's name, and the one that was just written is meant.
        if found := next((test for test in [*new, *now] if test.endswith(ending)), None) or ids.resolve(name, paths):
            return found
        for path in files:
            if name.encode() in await drafted.content(path):
                return path
        raise Rejected(f"your test files have no test named {name}; for a test elsewhere, give its id")

    tests = tuple([await identify(name.strip()) if name.strip() else "" for name in names])
    # A fixture can be named like a test, and to ask for it would stop the whole run.
    unnamed = [
        test
        for test in new
        if holds_code_and_tests(ids.file_of(test))
        or (TEST_NAME.search(test.replace("::", ".")) and not any(map(_FIXTURE.match, now[test])))
    ]
    # Where tests are not definitions, only their files say which are new.
    without_names = [path for path in files if is_runnable_test(path) and path not in ids.files_of(unnamed)]
    whole = [] if any(tests) else without_names
    return NamedTests(tuple(dict.fromkeys(test for test in [*tests, *unnamed, *whole] if test)), tests)


def tests_that_ran(tests: tuple[str, ...], run: TestRun) -> tuple[str, ...]:
    """A test that did not report checks nothing. A command that counts as one test stands for all of them."""
    ran = [case.id for case in run.cases if case.status != "skipped"]
    whole = run.command in ran
    return tuple(test if whole or any(ids.overlap(test, case) for case in ran) else "" for test in tests)


async def _definitions(reader: Reader, path: str) -> dict[str, list[str]]:
    language = language_of(path)
    if not (language and (language.tests_are_definitions or holds_code_and_tests(path))):
        return {}
    try:
        lines, symbols = await reader.lines(path), await reader.outline(path)
    except NoSuchPlace:
        return {}
    if holds_code_and_tests(path):
        return language.inline_tests(path, "\n".join(lines), await reader.paths())
    return {
        f"{path}::{symbol.name.replace('.', '::')}": lines[symbol.start - 1 : symbol.end]
        for symbol in symbols
        if symbol.kind != "class"
    }
