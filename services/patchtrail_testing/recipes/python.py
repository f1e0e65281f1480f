"""Python projects, installed into their `.venv` by uv, Poetry, PDM or pip."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property

from packaging.utils import canonicalize_name

from patchtrail_code import is_test_path
from patchtrail_contracts.sandbox import WORKSPACE
from patchtrail_testing.project_files import joined, strings, table
from patchtrail_testing.recipes.ecosystem import Ecosystem, is_locked, words
from patchtrail_testing.recipes.python_requirements import Declared, RequirementSet

_LOOK = """import json, os, platform, sys
names = [name for path in sys.path if os.path.isdir(path) for name in os.listdir(path)]
found = [name for name in names if name.endswith((".dist-info", ".egg-info", ".egg-link"))]
is_made = sys.prefix != getattr(sys, "base_prefix", sys.prefix) or os.path.isdir(sys.prefix + "/conda-meta")
print(json.dumps([platform.python_version(), sys.prefix if is_made else "", found]))"""
_PROBE = f'PATH="$PWD/.venv/bin:$PWD/venv/bin:$PATH" python3 -c {shlex.quote(_LOOK)}'
#: What pytest's settings may use without the project declaring it.
_PLUGINS = {"--cov": "pytest-cov", "--numprocesses": "pytest-xdist", "asyncio_mode": "pytest-asyncio"}
_COMPILED = (".c", ".cc", ".cpp", ".cxx", ".pyx", ".rs", ".f90")
_COMPILES = re.compile(
    r"ext[_-]modules|Extension\(|cythonize|maturin|setuptools.rust|scikit.build|mesonpy|cffi_modules"
)
_PIP = ".venv/bin/python -m pip"
_UV_PIP = "uv pip install --python .venv"
#: Where the build puts a project that is not compiled in place.
_BUILT = ".venv-built"
_ASK_BACKEND = (
    'import build; print(*build.ProjectBuilder(".").get_requires_for_build("editable"), '
    'sep="\\n", file=open("/tmp/asked", "w"))'
)


class Python(Ecosystem):
    manifests = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
    lock_files = ("uv.lock", "poetry.lock", "pdm.lock")
    runners = ("pytest", "unittest", "django")
    build_needs_setup = True

    @cached_property
    def declared(self) -> Declared:
        return Declared(self.files, self.folder)

    def has_member(self, folder: str) -> bool:
        """A folder of tests with requirements of its own belongs to the project around it."""
        if not any(self.files.has(folder, name) for name in ("pyproject.toml", "setup.py")):
            return is_test_path(f"{folder}/")
        globs = strings(self._tool("uv", "workspace").get("members"))
        return any(fnmatchcase(folder, joined(self.folder, glob)) for glob in globs)

    @property
    def has_dependencies(self) -> bool:
        return bool(self.declared.runtime or self._for_tests or self._is_compiled or self._tool("uv", "workspace"))

    def setup(self, strict: bool) -> str:
        chosen = self.declared.with_optional(self._for_tests) if strict else self._for_tests
        extras, groups, files = (_names(chosen, kind) for kind in ("extra", "group", "file"))
        listed = [str(requirement) for each in chosen if each.kind == "listed" for requirement in each.requirements]
        more = [*listed, *self._undeclared(chosen), *self._build_requirements]
        match self._manager(strict):
            case "uv":
                options = ["--locked"] if strict and self.lock_file else []
                options += ["--all-packages"] if self._tool("uv", "workspace") else []
                steps = [words("uv sync", options, _each("--extra", extras), _each("--group", groups))]
            case "poetry":
                install = words("poetry install", _each("--extras", extras), _each("--with", groups))
                steps = [*([] if strict else ["poetry lock"]), f"POETRY_VIRTUALENVS_IN_PROJECT=true {install}"]
            case "pdm":
                install = words("pdm install", "--check" if strict else "", _each("--group", [*extras, *groups]))
                steps = ["python3 -m venv .venv", install]
            case _:
                return " && ".join([*self._with_pip(extras, groups, files, more), *self._making_room_for_build()])
        # A requirements file beside a lock file is often an export of it, and counts only if nothing else will do.
        managed = [each for each in self._for_tests if each.kind != "file"]
        if not managed or self._undeclared(managed):
            steps += [words(f"{_UV_PIP} -r", [name]) for name in _names(self._for_tests, "file")]
        steps += [words(_UV_PIP, more)] if more else []
        return " && ".join([*steps, *self._making_room_for_build()])

    def build(self, strict: bool) -> str | None:
        if not self._is_compiled:
            return None
        target = "/tmp/built" if self._compiles_in_place else _BUILT
        return f"{_PIP} install --no-deps --no-index --no-build-isolation --target {target} -e ."

    def probe(self) -> str:
        return _PROBE

    def lacks(self, exit_status: int, output: str) -> str | None:
        if not (seen := _seen(output)):
            return "python3 does not start"
        python, prefix, installed = seen
        markers = {"python_full_version": python, "python_version": python.rpartition(".")[0], "extra": ""}
        lock = re.sub(r'name = "[^"]+"', lambda name: canonicalize_name(name[0]), self.read(self.lock_file or ""))
        wanted = [*self.declared.runtime, *(need for each in self._for_tests for need in each.requirements)]
        for requirement in wanted:
            name = canonicalize_name(requirement.name)
            with suppress(ValueError):  # A marker or a version that cannot be compared.
                if name == self.declared.name or (requirement.marker and not requirement.marker.evaluate(markers)):
                    continue
                if name not in installed:
                    return f"{name} is not installed"
                if (version := installed[name]) and not requirement.specifier.contains(version, prereleases=True):
                    return f"{name} {version} is installed, and the project asks for {requirement.specifier}"
                if version and f'name = "{name}"\nversion' in lock and not is_locked(lock, re.escape(name), version):
                    return f"{name} {version} is installed, and {self.lock_file} has another version"
        # The checkout's own environment is the project's by its place, and any other by having the project in it.
        is_another = self.has_dependencies and self._is_installable and not prefix.startswith(f"{WORKSPACE}/")
        ours = [self.declared.name] if is_another and self.declared.name else []
        absent = (name for name in (*self._undeclared(self._for_tests), *ours) if name not in installed)
        return next((f"{name} is not installed" for name in absent), None)

    def is_partly_installed(self, output: str) -> bool:
        return bool((seen := _seen(output)) and seen[1])

    def relock(self, packages: Sequence[str]) -> str:
        return {
            "uv": words("uv lock", _each("--upgrade-package", packages)),
            "poetry": words("poetry update --lock", packages) if packages else "poetry lock",
            "pdm": words("pdm update --no-sync", packages) if packages else "pdm lock --update-reuse",
        }[self._manager(True)]

    def _manager(self, strict: bool) -> str:
        if self.lock_file:
            return self.lock_file.removesuffix(".lock")
        if self._tool("poetry", "dependencies") or self._tool("poetry", "group"):
            return "poetry"
        if self._tool("pdm", "dev-dependencies"):
            return "pdm"
        # pip cannot install the dependencies of an application without installing the application too.
        is_application = table(self.declared.pyproject, "project") and not self._backend and not self.read("setup.py")
        needs_uv = self._tool("uv").keys() & {"sources", "workspace", "dev-dependencies"}
        return "uv" if needs_uv or (is_application and not strict) else "pip"

    def _with_pip(self, extras: list[str], groups: list[str], files: list[str], more: list[str]) -> list[str]:
        """Files go by themselves, as they may demand hashes. The project goes last, over any download of its name."""
        steps = ["python3 -m venv .venv"]
        steps += [f"{_PIP} install 'pip>=25.1'"] if groups else []
        steps += [words(f"{_PIP} install -r", [name]) for name in files]
        if others := [*_each("--group", groups), *_each("-e", self._siblings()), *more]:
            steps.append(words(f"{_PIP} install", others))
        if self._is_installable:
            steps.append(words(f"{_PIP} install -e", [f".[{','.join(extras)}]" if extras else "."]))
        return steps

    def _making_room_for_build(self) -> list[str]:
        """A backend may ask for more tools. And what the setup compiled would hide what each build makes."""
        if not self._is_compiled or self._compiles_in_place or not self.declared.name:
            return []
        line = f"import site; site.addsitedir({json.dumps(joined(f'{WORKSPACE}/{self.folder}', _BUILT))})"
        site = '"$(echo .venv/lib/*/site-packages)/built.pth"'
        return [
            words(".venv/bin/python -c", [_ASK_BACKEND]),
            f"{_PIP} install -r /tmp/asked build",
            words(f"{_PIP} uninstall -y", [self.declared.name]),
            words("echo", [line], f"> {site}"),
        ]

    def _siblings(self) -> list[str]:
        """The other projects of a monorepo that this one depends on, which must not come from an index."""
        projects = {*self.files.folders_with("pyproject.toml"), *self.files.folders_with("setup.py")}
        others = (Declared(self.files, folder) for folder in sorted(projects) if not is_test_path(f"{folder}/"))
        by_name = {each.name: each for each in others if each.name != self.declared.name}
        needed = [self.declared]
        for project in needed:
            names = (canonicalize_name(requirement.name) for requirement in project.runtime)
            needed += [by_name.pop(name) for name in names if name in by_name]
        return [f"./{posixpath.relpath(f'/{each.folder}', f'/{self.folder}')}" for each in needed[1:]]

    def _undeclared(self, chosen: list[RequirementSet]) -> list[str]:
        if not self._uses_pytest:
            return []
        settings = self.test_command + "".join(map(self.read, ("pyproject.toml", "pytest.ini", "setup.cfg")))
        settings = re.sub(r"(?m)^\s*[#;].*", "", settings)
        used = ["pytest", *(plugin for sign, plugin in _PLUGINS.items() if sign in settings)]
        return [name for name in used if not any(each.has(name) for each in chosen)]

    def _tool(self, *keys: str) -> dict[str, object]:
        return table(self.declared.pyproject, "tool", *keys)

    @cached_property
    def _for_tests(self) -> list[RequirementSet]:
        return self.declared.for_tests("pytest" if self._uses_pytest else None)

    @property
    def _uses_pytest(self) -> bool:
        return "pytest" in self.test_command

    @property
    def _backend(self) -> str:
        return str(table(self.declared.pyproject, "build-system").get("build-backend", ""))

    @property
    def _is_installable(self) -> bool:
        return bool(self.declared.name or self.read("setup.py"))

    @cached_property
    def _is_compiled(self) -> bool:
        if self.is_built_by_test_command or not _COMPILES.search(self.read("setup.py") + self.read("pyproject.toml")):
            return False
        return any(path.endswith(_COMPILED) and not is_test_path(path) for path in self.files.under(self.folder))

    @property
    def _compiles_in_place(self) -> bool:
        return self._backend.startswith("setuptools") or not self._backend

    @property
    def _build_requirements(self) -> list[str]:
        if not self._is_compiled:
            return []
        declared = list(strings(table(self.declared.pyproject, "build-system").get("requires")))
        return list(
            dict.fromkeys(["pip", *(declared or ["setuptools"]), "wheel" if self._compiles_in_place else "build"])
        )


def _names(chosen: Iterable[RequirementSet], kind: str) -> list[str]:
    return [each.name for each in chosen if each.kind == kind]


def _each(option: str, values: Iterable[str]) -> list[str]:
    return [word for value in values for word in (option, value)]


def _seen(output: str) -> tuple[str, str, dict[str, str]] | None:
    """Python's version, its virtual environment if it is in one, and each package's version where that shows."""
    with suppress(ValueError, TypeError):
        python, prefix, found = json.loads(output.strip().rpartition("\n")[2])
        parts = (name.rpartition(".")[0].split("-") for name in reversed(found))
        return python, prefix, {canonicalize_name(name): "".join(rest[:1]) for name, *rest in parts}
    return None
