"""Where a Python project declares requirements, and which of those places its tests need."""

import configparser
import posixpath
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import NormalizedName, canonicalize_name

from patchtrail_testing.ids import covers
from patchtrail_testing.project_files import ProjectFiles, joined, strings, table
from patchtrail_testing.recipes.workflows import test_jobs

Kind = Literal["extra", "group", "file", "listed"]

_FILE = re.compile(r"((tests?|ci)/)?[\w-]*requirements[\w-]*(/[\w-]+)?\.txt")
_FOR_TESTS = re.compile(r"(unit-?)?test(s|ing)?(-(base|core|deps))?")
_FOR_TOX_TESTS = re.compile(r"(?m)^(unit|(unit)?tests?|pytest): +")
_FOR_DEVELOPERS = re.compile(r"dev(el(op(ment)?)?)?|ci")
_CHECKERS = ("ruff", "mypy", "pyright", "flake8", "black", "isort", "pylint", "ty")
# Two patterns that begin with a fixed character are several times faster than one that has to try every place.
_IMPORTS = (re.compile(r"\n[ \t]*(?:from|import) +(\w+)"), re.compile(r"importorskip\(['\"](\w+)"))
_LIST = r"\[((?:[^\[\]]|\[[^\]]*\])*)\]"
_MOST_READ = 300
_NAMED: dict[Kind, str] = {
    "extra": r"(?:--extras?|-E|-G|--group)[ =]['\"]?([\w,-]+)|\.\[([\w, -]+)\]",
    "group": r"(?:--(?:only-)?group|--with|-d?G)[ =]['\"]?([\w,-]+)",
    "file": r"(?:-r|--requirement)[ =]?(?:\{toxinidir\}/|\./)?([\w./-]+\.txt)",
}


class RequirementSet(NamedTuple):
    """An extra, a dependency group, a requirements file, or the list that tox or Hatch has for the tests."""

    kind: Kind
    name: str
    requirements: list[Requirement]

    @property
    def purpose(self) -> str:
        """The name, of which that of a file has only what stands beside `requirements`."""
        return re.sub(r"requirements|\.txt$", "", re.sub(r"[_/]", "-", self.name.lower())).strip("-")

    def has(self, package: str) -> bool:
        return any(canonicalize_name(each.name) == package for each in self.requirements)


def parsed(lines: Iterable[str]) -> list[Requirement]:
    found = []
    for line in lines:
        with suppress(InvalidRequirement):
            found.append(Requirement(re.split(r"(?:^|\s)(?:#|--|\\$)", line)[0].strip()))
    return found


class Declared:
    def __init__(self, files: ProjectFiles, folder: str) -> None:
        self._files, self.folder = files, folder
        self.pyproject = files.toml(folder, "pyproject.toml")
        self._project, self._poetry = table(self.pyproject, "project"), table(self.pyproject, "tool", "poetry")
        self._setup_cfg, self._setup_py = self._ini("setup.cfg"), files.read(folder, "setup.py")
        self.sets = [*self._extras(), *self._groups(), *self._requirement_files()]

    @property
    def name(self) -> str | None:
        in_setup_py = re.search(r"""\bname\s*=\s*["']([\w.-]+)["']""", self._setup_py)
        name = (self._project or self._poetry or table(self._setup_cfg, "metadata")).get("name")
        name = name or (in_setup_py and in_setup_py[1])
        return canonicalize_name(name) if isinstance(name, str) else None

    @property
    def runtime(self) -> list[Requirement]:
        in_setup_cfg = table(self._setup_cfg, "options").get("install_requires", "").splitlines()
        in_setup_py = _quoted("".join(re.findall(rf"install_requires\s*=\s*{_LIST}", self._setup_py)))
        lines = [*strings(self._project.get("dependencies")), *in_setup_cfg, *in_setup_py]
        return parsed(lines) + _of_poetry(table(self._poetry, "dependencies"))

    def for_tests(self, runner: str | None) -> list[RequirementSet]:
        """Those named for tests or by the CI's test jobs; failing that, those for developers or with the runner."""
        script = "\n".join([*test_jobs(self._files), *self._tox_options()])
        named = {kind: _names(pattern, script) for kind, pattern in _NAMED.items()}

        def is_wanted(each: RequirementSet) -> bool:
            if each.kind == "extra" and "--all-extras" in script:
                return True
            return each.name in named[each.kind] or not each.purpose or bool(_FOR_TESTS.fullmatch(each.purpose))

        def suffice(chosen: list[RequirementSet]) -> bool:
            if runner:
                return any(each.has(runner) for each in chosen)
            return any(each.purpose for each in chosen)

        chosen = list(filter(is_wanted, self.sets))
        for more in (
            [RequirementSet("listed", "tests", listed)] if (listed := parsed(self._listed())) else [],
            [each for each in self.sets if _FOR_DEVELOPERS.fullmatch(each.purpose)],
            self._smallest_with(runner) if runner else [],
        ):
            if not suffice(chosen):
                chosen += [each for each in more if each not in chosen]
        return chosen

    def with_optional(self, chosen: list[RequirementSet]) -> list[RequirementSet]:
        """Also what the tests import, since they may skip without it, and the project's linters and type checkers."""
        installed = {self.name, *(canonicalize_name(each.name) for each in self.runtime)}
        for package in (*sorted(self._imported_by_tests() - installed), *_CHECKERS):
            if not any(each.has(package) for each in chosen):
                chosen = chosen + self._smallest_with(package)
        return chosen

    def _imported_by_tests(self) -> set[NormalizedName]:
        """The names that the packages of these modules usually have."""
        tests = [path for path in self._files.tests if path.endswith(".py") and covers(self.folder, path)]
        sources = "".join(f"\n{self._files.read('.', test)}" for test in tests[:_MOST_READ])
        modules = {module for pattern in _IMPORTS for module in pattern.findall(sources)} - sys.stdlib_module_names
        declared = {canonicalize_name(need.name) for each in self.sets for need in each.requirements}
        return declared & {canonicalize_name(prefix + name) for name in modules for prefix in ("", "py", "python-")}

    def _smallest_with(self, package: str) -> list[RequirementSet]:
        return sorted((each for each in self.sets if each.has(package)), key=lambda each: len(each.requirements))[:1]

    def _extras(self) -> Iterator[RequirementSet]:
        in_setup_py = re.findall(
            rf"""["']([\w-]+)["']\s*:\s*(?:{_LIST})?""", self._setup_py.partition("extras_require")[2]
        )
        extras = {name: _quoted(listed) for name, listed in in_setup_py}
        extras |= {name: [] for name in table(self._poetry, "extras")}
        extras |= {name: text.splitlines() for name, text in table(self._setup_cfg, "options.extras_require").items()}
        extras |= {name: list(strings(each)) for name, each in table(self._project, "optional-dependencies").items()}
        return (RequirementSet("extra", name, parsed(lines)) for name, lines in extras.items())

    def _groups(self) -> Iterator[RequirementSet]:
        groups = table(self.pyproject, "tool", "pdm", "dev-dependencies") | table(self.pyproject, "dependency-groups")
        if older := table(self.pyproject, "tool", "uv").get("dev-dependencies"):
            groups["dev"] = [*strings(older), *strings(groups.get("dev"))]

        def members(name: str) -> list[str]:
            names, lines = [name], []
            for each in names:
                for entry in groups[each] if isinstance(groups.get(each), list) else ():
                    if isinstance(entry, str):
                        lines.append(entry)
                    elif (included := str(table(entry).get("include-group"))) not in names:
                        names.append(included)
            return lines

        yield from (RequirementSet("group", name, parsed(members(name))) for name in groups)
        of_poetry = {name: table(group, "dependencies") for name, group in table(self._poetry, "group").items()}
        for name, group in ({"dev": table(self._poetry, "dev-dependencies")} | of_poetry).items():
            if group:
                yield RequirementSet("group", name, _of_poetry(group))

    def _requirement_files(self) -> Iterator[RequirementSet]:
        names = (path.removeprefix(f"{self.folder}/") for path in self._files.under(self.folder))
        for name in sorted(filter(_FILE.fullmatch, names)):
            included, lines = [joined(self.folder, name)], []
            for path in included:
                text = self._files.read(".", path)
                more = (joined(posixpath.dirname(path), each) for each in re.findall(r"(?m)^-r *(\S+)", text))
                included += [each for each in more if each not in included]
                lines += text.splitlines()
            yield RequirementSet("file", name, parsed(lines))

    def _tox(self) -> dict[str, list[str]]:
        """The settings of tox's test environment, without the lines that hold only for its other variants."""
        in_ini = table(self._ini("tox.ini") or self._setup_cfg, "testenv")
        in_toml = table(self._files.toml(self.folder, "tox.toml") or table(self.pyproject, "tool", "tox"))
        settings = {name: _FOR_TOX_TESTS.sub("", text).splitlines() for name, text in in_ini.items()}
        settings |= {name: list(strings(value)) for name, value in table(in_toml, "env_run_base").items()}
        return {name: [line for line in lines if line and ": " not in line] for name, lines in settings.items()}

    def _tox_options(self) -> Iterator[str]:
        tox = self._tox()
        yield from tox.get("deps", ())
        yield from (f"--extra {name.replace(' ', '')}" for name in tox.get("extras", ()))
        yield from (f"--with {name.replace(' ', '')}" for name in tox.get("dependency_groups", ()))

    def _listed(self) -> list[str]:
        hatch = table(self._files.toml(self.folder, "hatch.toml") or table(self.pyproject, "tool", "hatch"), "envs")
        ours = table(hatch, "hatch-test") or table(hatch, "test") or table(hatch, "default")
        return self._tox().get("deps") or list(strings([ours.get("dependencies"), ours.get("extra-dependencies")]))

    def _ini(self, name: str) -> dict[str, Any]:
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        with suppress(configparser.Error):
            parser.read_string(self._files.read(self.folder, name))
            return {section: dict(parser[section]) for section in parser.sections()}
        return {}


def _quoted(source: str) -> list[str]:
    return [text for _, text in re.findall(r"""(["'])(.+?)\1""", source)]


def _of_poetry(dependencies: dict[str, Any]) -> list[Requirement]:
    """Only the names, as Poetry has its own syntax for versions. One with a condition may rightly be absent."""
    conditions = {"optional", "python", "markers", "platform"}
    plain = (name for name, it in dependencies.items() if not (isinstance(it, list) or conditions & set(table(it))))
    return parsed(name for name in plain if name != "python")


def _names(pattern: str, script: str) -> set[str]:
    lists = (next(filter(None, found.groups())) for found in re.finditer(pattern, script))
    return {name.strip() for names in lists for name in names.split(",")}
