"""The hooks of `.pre-commit-config.yaml`. Installed tools stand in for them, or else the releases that they pin."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec
import yaml

from patchtrail_testing.linters.settings_files import text_of
from patchtrail_testing.linters.tools import PYTHON, Check, known_check

FILE = ".pre-commit-config.yaml"
#: The commands of the published hooks whose id is not their command.
_ENTRIES = {
    "ruff": "ruff check --force-exclude",
    "ruff-check": "ruff check --force-exclude",
    "ruff-format": "ruff format --force-exclude",
    "black-jupyter": "black",
    "isort": "isort --filter-files",
    "prettier": "prettier --ignore-unknown",
    "biome-check": "biome check --files-ignore-unknown=true --no-errors-on-unmatched",
    "go-fmt": "gofmt",
    "go-vet": "go vet ./...",
    "golangci-lint": "golangci-lint run",
    "fmt": "cargo fmt",
    "clippy": "cargo clippy",
}
#: These take packages, and not files.
_OF_PACKAGES = ("go vet", "golangci-lint run", "cargo fmt", "cargo clippy")
#: The hooks whose revision is that of the tool's release on PyPI.
_ON_PYPI = re.compile(r"/(ruff-pre-commit|(mirrors-)?(black|isort|flake8|mypy)(-pre-commit-mirror)?)(\.git)?/?$")
#: `pre-commit autoupdate --freeze` pins a commit, and keeps its tag in a comment.
_FROZEN = re.compile(r"""(?m)^(\s*rev:\s*)["']?[\da-f]{40}["']?\s*#\s*(?:frozen: *)?(v?\d\S*)""")
#: Two hooks that most projects have and few install, as scripts for sed.
_SED_SCRIPTS = {
    "trailing-whitespace": r"-e 's/[ \t]*\(\r\?\)$/\1/'",
    "end-of-file-fixer": r"-e :a -e '/^\n*$/{$d;N;ba' -e '}' -e '$a\'",
}
_ON_TEXT_FILES = 'tidy() {{ for file; do if grep -Iq . "$file"; then LC_ALL=C sed -i {} "$file"; fi; done; }}; tidy'
_DEFAULT_ARGUMENTS = {"mypy": ["--ignore-missing-imports", "--scripts-are-modules"]}
_DEFAULT_FILES = {"eslint": r"\.jsx?$", "mypy": r"\.pyi?$", "flake8": r"\.py$", "pylint": r"\.py$", "black": r"\.pyi?$"}
_TYPES = {"python": r"\.py$", "pyi": r"\.pyi$", "jupyter": PYTHON, "javascript": r"\.[cm]?js$", "markdown": r"\.md$"}
_TYPES |= {"shell": r"\.(ba)?sh$", "yaml": r"\.ya?ml$", "rust": r"\.rs$", "file": "", "text": ""}
_BEFORE_A_MERGE = {"commit", "pre-commit", "push", "pre-push"}


class _Hook(msgspec.Struct):
    id: str
    entry: str | None = None
    language: str = ""
    args: list[str | float] | None = None
    files: str = ""
    exclude: str = "^$"
    types: list[str] = []
    types_or: list[str] = []
    stages: list[str] = []
    pass_filenames: bool = True
    additional_dependencies: list[str] = []


class _Repository(msgspec.Struct):
    repo: str
    rev: str | float = ""
    hooks: list[_Hook] = []


class _Configuration(msgspec.Struct):
    repos: list[_Repository] = []
    files: str = ""
    exclude: str = "^$"
    default_stages: list[str] = []


def in_pre_commit(folder: Path) -> Iterator[Check]:
    try:
        text = _FROZEN.sub(r'\1"\2"', text_of(folder / FILE))
        checks = list(_checks(msgspec.convert(yaml.safe_load(text) or {}, _Configuration)))
    except (yaml.YAMLError, msgspec.ValidationError, re.error) as error:
        checks = [Check("pre-commit", "", obstacle=f"{FILE} cannot be read ({' '.join(str(error).split())}).")]
    yield from checks


def _checks(configuration: _Configuration) -> Iterator[Check]:
    unknown = []
    for repository in (each for each in configuration.repos if each.repo != "meta"):
        for hook in repository.hooks:
            if _BEFORE_A_MERGE.isdisjoint(hook.stages or configuration.default_stages or _BEFORE_A_MERGE):
                continue
            arguments = _DEFAULT_ARGUMENTS.get(hook.id, []) if hook.args is None and not hook.entry else hook.args or []
            command = f"{hook.entry or _ENTRIES.get(hook.id, hook.id)} {shlex.join(map(str, arguments))}".strip()
            is_own = repository.repo == "local" and hook.language.removeprefix("unsupported_") in ("system", "script")
            check = known_check(command)
            if not check and (is_own or hook.language == "unsupported"):
                check = Check(hook.id, f"./{command}" if hook.language.endswith("script") else command)
            if not check and hook.id in _SED_SCRIPTS and not (hook.args or hook.entry):
                check = Check(hook.id, _ON_TEXT_FILES.format(_SED_SCRIPTS[hook.id]), "format")
            if not check:
                unknown.append(hook.id)
                continue
            types = "|".join(_TYPES.get(name, rf"\.{re.escape(name)}$") for name in hook.types_or or hook.types)
            default = "" if hook.entry or hook.files else _DEFAULT_FILES.get(hook.id, "")
            only = [configuration.files, hook.files, types or default]
            yield replace(
                check,
                arguments="files" if hook.pass_filenames and check.name not in _OF_PACKAGES else "none",
                pinned=_pinned(repository, hook, check),
                only="^" + "".join(f"(?=.*?{_grouped(pattern)})" for pattern in only),
                exclude=f"{_grouped(configuration.exclude)}|{_grouped(hook.exclude)}",
            )
    if unknown:
        hooks = ", ".join(dict.fromkeys(unknown))
        yield Check("pre-commit", "", obstacle=f"these hooks would have to be downloaded: {hooks}.")


def _pinned(repository: _Repository, hook: _Hook, check: Check) -> tuple[str, ...]:
    release = re.fullmatch(r"v?(\d+\.[\w.]+)", str(repository.rev))
    if not (release and check.tools and _ON_PYPI.search(repository.repo)):
        return ()
    return f"{check.name.split()[0]}=={release[1]}", *hook.additional_dependencies


def _grouped(pattern: str) -> str:
    """A pattern that can be joined to others. Flags such as `(?x)` may only start a whole pattern."""
    flags = re.match(r"\s*\(\?([imsx]+)\)", pattern)
    group = f"(?{flags[1]}:{pattern[flags.end() :]}{chr(10) * ('x' in flags[1])})" if flags else f"(?:{pattern})"
    return re.compile(group).pattern
