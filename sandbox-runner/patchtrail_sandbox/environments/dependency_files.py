"""The files that say what a project depends on, and whether a change to one of them matters."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterable

_DEPENDENCY_FILE = re.compile(
    r"(\.lockb?|[.-]lock\.(json|yaml)|\.lockfile|\.gradle(\.kts)?|(requirements|constraints)[^/]*(/[^/]+)?\.(txt|in))$"
    r"|(^|/)(pyproject\.toml|pylock[^/]*\.toml|setup\.(py|cfg)|Pipfile|environment\.ya?ml|package\.json|Gemfile"
    r"|npm-shrinkwrap\.json|go\.(mod|sum|work)|Cargo\.toml|pom\.xml|\.python-version|\.nvmrc|\.tool-versions"
    r"|pnpm-workspace\.yaml|\.npmrc|\.yarnrc(\.yml)?|uv\.toml|[\w-]+\.versions\.toml|gradle-wrapper\.properties)$"
    r"|^(\.yarn/)?patches/[^/]+\.patch$"
)
_FIXTURE = re.compile(r"(^|/)(_*fixtures?_*|testdata)/")
# The settings of each manifest that no install reads.
_IGNORED_IN_PACKAGE_JSON = ("version", "description", "keywords", "author", "contributors", "files", "jest", "mocha")
_IGNORED_IN_PROJECT = ("description", "keywords", "authors", "maintainers", "classifiers", "urls")
_INSTALL_SCRIPTS = ("preinstall", "install", "postinstall", "prepare")
_CHECKERS = ("pytest", "ruff", "mypy", "pyright", "coverage", "black", "isort", "pylint", "codespell", "towncrier")


def dependency_files(paths: Iterable[str]) -> list[str]:
    return sorted(path for path in paths if _DEPENDENCY_FILE.search(path) and not _FIXTURE.search(path))


def changes_dependencies(path: str, before: bytes | None, after: bytes | None) -> bool:
    """For one of the `dependency_files`. A manifest also holds the settings of other tools."""
    if before is None or after is None:
        return True
    try:
        return _read_by_installs(path, before) != _read_by_installs(path, after)
    except (ValueError, AttributeError):
        return True


def _read_by_installs(path: str, content: bytes) -> object:
    match posixpath.basename(path):
        case "package.json":
            package = json.loads(content)
            scripts = [package.get("scripts", {}).get(name) for name in _INSTALL_SCRIPTS]
            return _without(package, (*_IGNORED_IN_PACKAGE_JSON, "scripts")), scripts
        case "pyproject.toml":
            tables = tomllib.loads(content.decode("utf-8-sig"))
            project, tools = tables.pop("project", {}), tables.pop("tool", {})
            return tables, _without(project, _IGNORED_IN_PROJECT), _without(tools, _CHECKERS)
    return content


def _without(table: dict[str, object], names: tuple[str, ...]) -> dict[str, object]:
    return {name: value for name, value in table.items() if name not in names}
