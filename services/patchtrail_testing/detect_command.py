"""Detects a project's test commands from its files."""

import asyncio
import json
import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from pathlib import Path, PurePath

from patchtrail_code import is_test_path
from patchtrail_code.languages.file_roles import is_left_out
from patchtrail_runtime.job import Job
from patchtrail_testing.ids import parents
from patchtrail_testing.project_files import ProjectFiles
from patchtrail_testing.recipes.javascript import JavaScript
from patchtrail_testing.recipes.workflows import test_jobs
from patchtrail_testing.runners import RUNNERS, AnyCommand, Runner, recognise

_PYTHON_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini")
_MANIFESTS = {file: command for runner in RUNNERS for file, command in runner.manifests.items()}
_MARKERS = (*_PYTHON_MARKERS, "AGENTS.md", "manage.py", "package.json", *_MANIFESTS)
_CODE = re.compile(r"(?m)`([^`\n]+)`|^\s*(?:\$ )?([^`\n]+)$")
_BY_PACKAGE_MANAGER = re.compile(r"(?:npm|yarn|pnpm) (?:run )?test|npm t|bun run test")
# With one of these, a documented command is for some other purpose than judging a change.
_OTHER_PURPOSE = re.compile(
    r" (-[hkut]|-run|--(help|version|lf|last-failed|co|collect-only|pdb|grep|list\w*|watch\w*"
    r"|[\w-]*update[\w-]*))\b(?!-)"
)
_LAUNCHER = re.compile(r"^(?:(?:uv|poetry|pdm|pipenv) run|npx) ")
_FOR_EACH_PACKAGE = re.compile(r"\b(turbo|lerna|nx|workspaces)\b| -ws\b|\bpnpm\b.* (-r|--recursive|--filter|-F)\b")
# These have dependencies of their own, often a released copy of the project.
_SIDE_PROJECT = re.compile(r"(^|/)(examples?|samples?|templates?|demos?|playgrounds?|benchmarks?|bench|docs|website)/")
_JAVASCRIPT_SETTINGS = re.compile(r"(vitest|jest)\.(config|workspace)\.\w+")
_PROJECTS = re.compile(r"(?:\bprojects: *|\bworkspace: *|defineWorkspace\()\[([^\]{]*)")
_TEST_SCRIPTS = ("test", "test:unit", "test:ci")
_SAMPLED_TESTS = 30


class Project:
    """A snapshot's files. Every method blocks."""

    def __init__(self, root: Path, paths: Collection[str]) -> None:
        self._root, self._paths = root, paths
        self.files = ProjectFiles(root, paths)
        self.tests = self.files.tests
        self._tests_under: dict[str, list[str]] = defaultdict(list)
        for test in self.tests:
            for folder in parents(test):
                self._tests_under[folder].append(test)

    def size(self, path: str) -> int:
        return (self._root / path).stat().st_size

    def is_built(self, module: str) -> bool:
        """Whether a module that is not found is likely made by a build: git ignores it, or it has a C source."""
        parts = set(re.split(r"[./]", module)) - {"", "js", "workspace", "node_modules"}
        folders = [posixpath.dirname(path) for path in self._paths if posixpath.basename(path) == ".gitignore"]
        rules = "\n".join(self._read(folder or ".", ".gitignore") for folder in folders)
        ignored = set(re.findall(r"(?m)^(?![#!])(?:\S*/)?([\w-]+)(?:/\**|\.(?:py|js))?\s*$", rules))
        known = {part for path in self._paths for part in posixpath.splitext(path)[0].split("/")}
        sources = tuple(f"/{module.rpartition('.')[2]}{suffix}" for suffix in (".c", ".cpp", ".pyx"))
        return bool((parts & ignored) - known) or any(f"/{path}".endswith(sources) for path in self._paths)

    def runner(self, command: str, folder: str = ".") -> Runner:
        """What a command runs. `npm test` is its script, if that is a known runner."""
        scripts = self._scripts(folder)
        if _BY_PACKAGE_MANAGER.fullmatch(command.strip()) and "pretest" not in scripts:
            command = scripts["test"] if recognise(scripts.get("test", "")).start else command
        runner = recognise(command if folder == "." else f"cd {shlex.quote(folder)} && {command}")
        script = runner.call.plain[runner.start - 1] if runner.start else ""
        if script.endswith("runtests.py") and not self._is_django_script(runner.call.in_workspace(script)):
            return AnyCommand(runner.command)
        return runner

    def is_shardable(self, runner: Runner) -> bool:
        return runner.is_shardable(lambda path: self._read(".", path))

    def suites(self) -> dict[str, Runner]:
        """A runner for the root and for each sub-project that has tests, by folder."""
        markers = [path for path in self._paths if posixpath.basename(path) in _MARKERS]
        folders = {posixpath.dirname(path) for path in markers if not (is_left_out(path) or is_test_path(path))}
        if any(not _SIDE_PROJECT.search(test) for test in self.tests):
            folders = {folder for folder in folders if not _SIDE_PROJECT.search(f"{folder}/")}
        suites: dict[str, Runner] = {}
        for folder in [".", *sorted(folders - {""})]:
            if command := self._documented(folder) or self._conventional(folder):
                runner = self.runner(command, folder)
                outer = next((suites[each] for each in parents(folder) if each in suites), None)
                # Maven and Gradle build their modules from the top.
                is_module = outer and outer.name == runner.name in ("maven", "gradle")
                if not (is_module or (outer and outer.name == runner.name and self._is_project_of_the_root(folder))):
                    suites[folder] = runner
        if len(suites) > 1 and self._only_delegates(suites):
            suites.pop(".", None)
        return suites

    def _is_project_of_the_root(self, folder: str) -> bool:
        """Vitest and Jest run the projects that the root's settings list, whose own scripts may have gone stale."""
        return any(PurePath(f"/{folder}").match(f"/{glob}") for glob in self._project_globs)

    @cached_property
    def _project_globs(self) -> list[str]:
        settings = "".join(self._read(".", path) for path in self._paths if _JAVASCRIPT_SETTINGS.fullmatch(path))
        return re.findall(r"""["'](?:\./|<rootDir>/)?([\w@.*/-]+)["']""", "".join(_PROJECTS.findall(settings)))

    def _only_delegates(self, suites: Collection[str]) -> bool:
        """Whether the root's command would only run the tests of its packages a second time."""
        is_nested = (any(each in suites for each in parents(test) if each != ".") for test in self.tests)
        settings = self._python_settings(".")
        has_no_own = (
            "testpaths" not in settings if settings else _FOR_EACH_PACKAGE.search(self._scripts(".").get("test", ""))
        )
        return bool(has_no_own) and all(is_nested)

    def _documented(self, folder: str) -> str | None:
        """A line of AGENTS.md that begins with a known runner and names no single test."""
        for inline, line in _CODE.findall(self._read(folder, "AGENTS.md")):
            runner = recognise(_LAUNCHER.sub("", (inline or line).strip()))
            before = runner.call.plain[: max(0, runner.start - 1)]
            is_a_call = all(re.fullmatch(r"\S*python[\d.]*|-m|go|cargo|node|\S+\.py", word) for word in before)
            is_whole = runner.start and runner.selects and not _OTHER_PURPOSE.search(runner.command)
            if is_whole and is_a_call and runner.call.folder == ".":
                return runner.command
        return None

    def _conventional(self, folder: str) -> str | None:
        tests = self._tests_under[folder]
        python_tests = [test for test in tests if test.endswith(".py")]
        is_python = any(self._has(folder, name) for name in _PYTHON_MARKERS)
        if self._has(folder, "manage.py") and "pytest" not in self._python_settings(folder):
            return "python3 manage.py test"
        if self._is_django_script(posixpath.normpath(f"{folder}/tests/runtests.py")):
            return 'PYTHONPATH="$PWD" python3 tests/runtests.py --parallel 1'
        if python_tests and is_python:
            return self._python(folder, python_tests)
        if command := self._javascript(folder):
            return command
        for marker, command in _MANIFESTS.items():
            # An app's `android/` folder has a Gradle build, and often no tests.
            if self._has(folder, marker) and (tests or folder == "." or "gradle" not in marker):
                return command
        if folder != "." or not (tests or self._has(folder, "Makefile")):
            return None
        if python_tests:
            return self._python(folder, python_tests)
        if any("node:test" in self._read(".", test) for test in tests[:_SAMPLED_TESTS]):
            return "node --test"
        return "make test" if re.search(r"(?m)^test *:", self._read(folder, "Makefile")) else None

    def _javascript(self, folder: str) -> str | None:
        if not self._has(folder, "package.json"):
            return None
        manager = JavaScript(self.files, JavaScript.root_of(self.files, folder) or folder).manager
        scripts = self._scripts(folder)
        for name in _TEST_SCRIPTS:
            if "no test specified" not in scripts.get(name, "no test specified"):
                return f"{manager} test" if name == "test" and manager != "bun" else f"{manager} run {name}"
        return "bun test" if manager == "bun" and folder == "." and self.tests else None

    def _python(self, folder: str, tests: list[str]) -> str:
        sources = [self._read(".", test) for test in tests[:_SAMPLED_TESTS]]
        needs_pytest = (
            "pytest" in self._python_settings(folder) + self._python_settings(".")
            or any(self._has(folder, name) for name in ("pytest.ini", "conftest.py", "tests/conftest.py"))
            or any(
                re.search(r"(?m)^(?:import pytest|from pytest|(?:async )?def test|class Test\w*:)", s) for s in sources
            )
        )
        source_folder = posixpath.normpath(f"{folder}/src") + "/"
        has_source_folder = any(path.startswith(source_folder) and path.endswith(".py") for path in self._paths)
        variables = 'PYTHONPATH="$PWD/src" ' if has_source_folder else ""
        if folder != ".":
            # Each project of a monorepo may have an environment of its own.
            variables = f'PATH="$PWD/.venv/bin:$PATH" {variables}'
        if not needs_pytest:
            return f"{variables}python3 -m unittest"
        ignored = self._never_collected() if folder == "." else []
        return variables + shlex.join(["python3", "-m", "pytest", *(f"--ignore={each}" for each in ignored)])

    def _never_collected(self) -> list[str]:
        """Folders with a `conftest.py` and no tests, which CI keeps pytest out of. Such a file may not even load."""
        folders = [each for each in self.files.folders_with("conftest.py") if not self._tests_under[each]]
        lines = (line for script in test_jobs(self.files) for line in script.splitlines()) if folders else ()
        calls = [
            runner for runner in map(recognise, lines) if runner.name == "pytest" and "install" not in runner.command
        ]
        operands = (each.call.operands(each.start, each.valued) or ["."] for each in calls)
        named = {posixpath.normpath(path) for paths in operands for path in paths}
        if not named or not named <= {*self.files.folders, *self._paths}:
            return []
        above = {parent for path in named for parent in parents(path)}
        return [each for each in folders if each not in above and named.isdisjoint((each, *parents(each)))]

    def _python_settings(self, folder: str) -> str:
        return "".join(self._read(folder, name) for name in _PYTHON_MARKERS)

    def _is_django_script(self, path: str) -> bool:
        source = self._read(".", path)
        return "django" in source and "pytest" not in source

    def _scripts(self, folder: str) -> dict[str, str]:
        try:
            scripts = json.loads(self._read(folder, "package.json"))["scripts"]
            return {name: str(script) for name, script in scripts.items()}
        except (ValueError, KeyError, TypeError, AttributeError):
            return {}

    def _has(self, folder: str, name: str) -> bool:
        return posixpath.normpath(f"{folder}/{name}") in self._paths

    def _read(self, folder: str, name: str) -> str:
        return (self._root / folder / name).read_text(errors="replace") if self._has(folder, name) else ""


async def project_of(job: Job) -> Project:
    """The run's base."""
    tree = job.run.workspace.tree
    folder, entries = await job.trees.folder(tree), await job.trees.entries(tree)
    files = {path for path, entry in entries.items() if entry.mode.startswith("100")}
    return await asyncio.to_thread(Project, folder, files)
