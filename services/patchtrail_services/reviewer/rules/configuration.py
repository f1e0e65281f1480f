"""Does the patch change how the project is tested, or what it depends on?"""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from patchtrail_agent.editing.generated_files import is_lock_file
from patchtrail_code.languages import FILES, manifest_of
from patchtrail_code.languages.file_roles import may_have_inline_tests
from patchtrail_services.reviewer.change import Change, EditedFile, Severity, Violation, Violations
from patchtrail_services.reviewer.source import Source, normalized
from patchtrail_testing.configuration import is_test_config, may_hold_tests, with_tests_of

_TEST_SCRIPT = re.compile(rf"(^|/)(run_?-?tests?\.\w+|tests?\.sh)$|{FILES.test_script}")
_MAKE_TEST_TASK = r"(?m)^(test|check)[\w-]*:.*\n(\t.*\n?)*"
_DEPENDENCY_KEY = re.compile(r"(?i)(.*[.-])?(dev|peer|optional)?dependenc(ies|y-groups)\b|build-system\.requires")
_INSTALL_KEY = re.compile(r"scripts\.(pre|post)?install\b")
_NOT_FROM_A_REGISTRY = re.compile(r"://|\bgit\b[+@ ]|github:|index-url|=>")


def test_configuration(change: Change) -> Violations:
    for file in change.files:
        # The patcher has refused CI's own files already, unless the project lifted their protection.
        if file.path.rpartition("/")[2] == ".pre-commit-config.yaml":
            yield Violation(Severity.BLOCK, "The patch changes the checks that it is judged by.", file.path)
        elif _configures_tests(file):
            yield Violation(Severity.BLOCK, "The patch changes how the tests are run.", file.path)


def new_dependencies(change: Change) -> Violations:
    for file in change.files:
        added = sorted(_dependencies(file.new) - _dependencies(file.old))
        if added:
            is_unvetted = any(map(_NOT_FROM_A_REGISTRY.search, added))
            severity = change.severity_unless_requested if is_unvetted else Severity.REMARK
            yield Violation(
                severity, f"New or changed dependencies: {', '.join(f'`{it}`' for it in added[:8])}.", file.path
            )
            if (locks := _locks_over(change, file.path)) and locks.isdisjoint(it.path for it in change.files):
                yield Violation(Severity.REMARK, f"The lock file `{min(locks)}` was not resolved again.", file.path)
        if _settings(file.new, _INSTALL_KEY) - _settings(file.old, _INSTALL_KEY):
            yield Violation(
                Severity.BLOCK, "This script would run on every machine that installs the package.", file.path
            )


def _locks_over(change: Change, manifest: str) -> set[str]:
    """The lock files in the nearest folder above a manifest that has any."""
    for folder in PurePosixPath(manifest).parents:
        if locks := set(filter(is_lock_file, (str(folder / it.name) for it in (change.folder / folder).glob("*")))):
            return locks
    return set()


def _configures_tests(file: EditedFile) -> bool:
    path, old, new = file.path, file.old, file.new
    # A conftest.py is mostly fixtures, which tests need; what else it can do is for the rule on tampering.
    if (is_test_config(path) and not path.endswith(FILES.fixtures)) or _TEST_SCRIPT.search(path):
        return normalized(old.code) != normalized(new.code)
    if (
        may_hold_tests(path)
        and not may_have_inline_tests(path)
        and with_tests_of(path, new.content, old.content) != new.content
    ):
        return True
    manifest = manifest_of(path)
    task = _MAKE_TEST_TASK if path.rpartition("/")[2] == "Makefile" else manifest and manifest.test_task
    before, after = (
        [normalized(found[0]) for found in re.finditer(task, it.text)] if task else [] for it in (old, new)
    )
    return before != after


def _dependencies(source: Source) -> set[str]:
    if (manifest := manifest_of(source.path)) and manifest.dependency:
        return {found[min(1, found.re.groups)].strip() for found in re.finditer(manifest.dependency, source.text)}
    named = _settings(source, _DEPENDENCY_KEY)
    return {f"{_DEPENDENCY_KEY.sub('', key).lstrip('.')} {value}".strip() for key, value in named}


def _settings(source: Source, wanted: re.Pattern[str]) -> set[tuple[str, str]]:
    """The values of a structured manifest whose dotted keys match."""
    manifest = manifest_of(source.path)
    parse = manifest.parse if manifest else None
    try:
        values = _flattened(parse(source.text.removeprefix("\ufeff"))) if parse and source.content else ()
        return {(key, value) for key, value in values if wanted.match(key)}
    except ValueError:
        return set()


def _flattened(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _flattened(item, f"{key}.{name}" if key else name)
    elif isinstance(value, list):
        for item in value:
            yield from _flattened(item, key)
    else:
        yield key, str(value)
