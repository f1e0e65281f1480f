"""Finds the checks that a project really uses. Only the base is read, so a patch cannot choose its judges."""

import posixpath
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from patchtrail_code import is_test_path
from patchtrail_contracts.settings import Settings
from patchtrail_testing.linters.pre_commit import in_pre_commit
from patchtrail_testing.linters.scripts import in_package_scripts, in_task_files
from patchtrail_testing.linters.settings_files import parsed, settings_of, text_of
from patchtrail_testing.linters.tools import GO, PYTHON, RUST, TOOLS, Check, known_check

_MANIFESTS = ("package.json", "pyproject.toml", "go.mod", "Cargo.toml")
_NPM_PACKAGES = {"tsc": "typescript", "biome check": "@biomejs/biome"}
#: Settings alone do not count beside these: they are left from an earlier tool, or a script already runs the tool.
_SUCCESSORS = {
    "black": {"ruff format"},
    "isort": {"ruff check"},
    "flake8": {"ruff check"},
    "tsc": {"vue-tsc", "script typecheck", "script type-check"},
    "biome check": {"biome ci", "biome lint", "script lint"},
    "eslint": {"script lint"},
}


def checks_for(base: Path, changed: Collection[str], settings: Settings) -> list[Check]:
    """`base` is a checkout. A setting replaces what is found of its kind, and an empty one turns that off."""
    base = base.resolve()
    found = _in_folder(base)
    at_root = {check.name for check in found}
    packages = {_package_of(base, path) for path in changed} - {""}
    # A package among the tests is a fixture.
    for folder in sorted(each for each in packages if not is_test_path(f"{each}/{_MANIFESTS[0]}")):
        # The root's linters reach into packages, but its type checker seldom does.
        nested = (check for check in _in_folder(base / folder) if check.name not in at_root or check.kind == "types")
        found += [replace(check, name=f"{check.name} in {folder}", folder=folder) for check in nested]
    if settings.lint is not None:
        found = [check for check in found if check.kind == "format" and settings.lint]
        found += [Check("lint", settings.lint, is_set=True)] if settings.lint else []
    if settings.format is not None:
        found = [check for check in found if check.kind != "format"]
        given = Check("format", settings.format.strip(), "format", arguments="files", is_set=True)
        found += [given] if settings.format else []
    return found


def _in_folder(folder: Path) -> list[Check]:
    """Each tool is taken from the first source that names it."""
    found: list[Check] = []
    for source in (in_package_scripts, in_pre_commit, in_task_files):
        used = _tools_of(found)
        checks = {check.command + check.only + check.name: check for check in source(folder)}.values()
        for check in (check for check in checks if check.name not in used):
            # A project may check types under several configurations, and give a hook different files.
            may_repeat = source is in_pre_commit or (source is in_package_scripts and check.name == "tsc")
            if may_repeat or check.name not in _tools_of(found):
                found.append(check)
    by_settings = list(_in_settings(folder))
    used = _tools_of(found)
    return found + [
        check
        for check in by_settings
        if check.name not in used and _SUCCESSORS.get(check.name, set()).isdisjoint(used | _tools_of(by_settings))
    ]


def _tools_of(checks: Iterable[Check]) -> set[str]:
    return {name for check in checks for name in (check.name, *check.tools)}


def _in_settings(folder: Path) -> Iterator[Check]:
    package = parsed("package.json", text_of(folder / "package.json"))
    installed = [table for key in ("dependencies", "devDependencies") if isinstance(table := package.get(key), dict)]
    for tool in TOOLS:
        # Editors read these settings too, so the project must also depend on the tool.
        is_installed = any(_NPM_PACKAGES.get(tool.name, tool.name) in table for table in installed)
        is_used = is_installed or tool.reads in (PYTHON, GO, RUST)
        settings = settings_of(tool, folder) if is_used and tool.default is not None else None
        if settings is not None and (check := known_check(f"{tool.name} {tool.default}")):
            names_its_files = isinstance(settings, dict) and settings.keys() & {"files", "packages", "modules"}
            yield replace(check, arguments="none" if names_its_files else tool.arguments)


def _package_of(base: Path, path: str) -> str:
    while path := posixpath.dirname(path):
        if any(text_of(base / path / name) for name in _MANIFESTS):
            break
    return path
