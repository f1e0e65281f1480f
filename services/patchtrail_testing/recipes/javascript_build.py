"""Whether a JavaScript project's tests load files that a build makes, and how those are made."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from functools import cached_property

from patchtrail_code import is_test_path
from patchtrail_testing.ids import covers, parents
from patchtrail_testing.project_files import ProjectFiles, joined, strings, table
from patchtrail_testing.recipes.workflows import test_jobs

_BUILD_SCRIPTS = ("build", "compile", "prepare", "prepack", "prepublish", "postinstall")
_INSTALL_SCRIPTS = ("postinstall", "prepare", "prepublish")
_BUILDS = re.compile(r"\b((un|es)?build|compile|bundle|tshy|tsup|tsdown|rollup)\b|\btsc\b(?![^&\n]*--noEmit)")
_HOOKS = re.compile(r"\b(husky|simple-git-hooks|lefthook|git|is-ci|patch-package|ts-patch|echo|exit|true)\b")
_ORDERS_TASKS = re.compile(r"\b(turbo|nx|lerna|wireit)\b")
# These make entry points that lead to the sources, and so never go stale.
_STUBS = re.compile(r"--stub|preconstruct dev")
_USUAL_OUTPUT = re.compile(r"(?<![\w-])(dist|build|lib|out)(?=/)")
_RUNNER_SETTINGS = re.compile(r"(vitest|jest)\.config\.\w+")
_CODE = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx")
_MOST_READ = 300


class Package:
    def __init__(self, files: ProjectFiles, folder: str) -> None:
        self.files, self.folder = files, folder
        self._manifest = files.json(folder, "package.json")
        self.name = str(self._manifest.get("name", ""))
        self.scripts = {name: str(script) for name, script in table(self._manifest, "scripts").items()}
        declared = table(self._manifest, "dependencies") | table(self._manifest, "devDependencies")
        optional = table(self._manifest, "optionalDependencies")
        self.dependencies = {name: str(wanted) for name, wanted in declared.items() if name not in optional}
        self.build_script = next((name for name in _BUILD_SCRIPTS[:2] if name in self.scripts), None) or next(
            (name for name in _BUILD_SCRIPTS if self.builds_in(name)), None
        )

    def builds_in(self, name: str) -> bool:
        """`prepare` is meant for building, so whatever it does besides installing hooks counts."""
        script = self.scripts.get(name, "")
        others = (step for step in re.split(r"&&|\|\||;", script) if step.strip() and not _HOOKS.search(step))
        return bool(_BUILDS.search(script)) or (name in ("prepare", "prepublish") and any(others))

    def place(self, root: str) -> str:
        return f"./{posixpath.relpath(f'/{self.folder}', f'/{root}')}".removesuffix("/.")

    def running(self, *names: str) -> str:
        return "\n".join(self.scripts.get(name, "") for name in names)

    @cached_property
    def products(self) -> list[str]:
        """The files and folders, none of them committed, that hold its entry points or what its test script runs."""
        entries = strings([self._manifest.get(field) for field in ("main", "module", "exports", "bin")])
        named = [entry for entry in entries if not entry.endswith((".json", ".d.ts", ".d.mts", ".d.cts"))]
        found = set()
        for entry in (*named, *_USUAL_OUTPUT.findall(self.running("test"))):
            path = joined(self.folder, entry)
            if not path.startswith(("..", "/")) and not any(f"{path}{suffix}" in self.files.paths for suffix in _CODE):
                steps = (each for each in (*reversed(list(parents(path))), path) if "*" not in each)
                absent = (each for each in steps if each not in self.files.folders and each not in self.files.paths)
                found.add(next(absent, ""))
        return sorted(each for each in found if each and "node_modules" not in each)

    @property
    def has_tests(self) -> bool:
        return "test" in self.scripts or any(covers(self.folder, test) for test in self.files.tests)

    @property
    def is_aliased(self) -> bool:
        """Whether the test runner's settings at the root lead from its name to its sources."""
        settings = "".join(self.files.read(".", path) for path in self.files.paths if _RUNNER_SETTINGS.fullmatch(path))
        return bool(
            self.name and re.search(rf"(?s)(alias|moduleNameMapper).*\W{re.escape(self.name)}['\"$].*src", settings)
        )

    @cached_property
    def is_tested_as_built(self) -> bool:
        """Whether its own tests import it by its name or its folder, or name one of its products."""
        if not self.products or _BUILDS.search(re.sub(r"\bbuild/", "", self.running("pretest", "test"))):
            return False
        names = "|".join(re.escape(posixpath.basename(product)) for product in self.products)
        own = rf"|{re.escape(self.name)}(/[^'\"]*)?" if self.name else ""
        loads = re.compile(rf"(from|import|require)\W{{1,3}}((\.\./)*\.\./?{own})['\"]|\.\./({names})\b")
        tests = [path for path in self.files.under(self.folder) if path.endswith(_CODE) and is_test_path(path)]
        sources = (self.files.read(".", test) for test in sorted(tests)[:_MOST_READ])
        return bool(re.search(rf"\b({names})/", self.running("test"))) or any(map(loads.search, sources))


def left_by_install(packages: Sequence[Package]) -> list[str]:
    """What an install's own scripts may build. It would outlive the sources that it was built from."""
    if not _is_built_by_install(packages) or _STUBS.search(_on_install(packages)):
        return []
    root = packages[0].folder
    return [f"./{posixpath.relpath(f'/{path}', f'/{root}')}" for package in packages for path in package.products]


def build_command(packages: Sequence[Package], manager: str, strict: bool) -> str | None:
    """Strictly, only the packages that tests load are built. Leniently, the project's own script builds them all."""
    root = packages[0]
    ordered = [each for each in _loaded_by_tests(packages) if not (strict and each.is_aliased)]
    if not ordered or _STUBS.search(_on_install(packages)) or (strict and _is_tested_unbuilt(packages)):
        return None
    if root.build_script and (not strict or root in ordered or not all(each.build_script for each in ordered)):
        ordered = [root]
    steps = [(each.place(root.folder), f"{manager} run {each.build_script}") for each in ordered if each.build_script]
    return " && ".join(run if at == "." else f"(cd {shlex.quote(at)} && {run})" for at, run in steps) or None


def _loaded_by_tests(packages: Sequence[Package]) -> list[Package]:
    """Those that have products, each after the ones that it depends on."""
    by_name = {package.name: package for package in packages}
    ordered: list[Package] = []
    seen: set[str] = set()

    def add_dependencies(package: Package) -> None:
        for name in package.dependencies:
            if name in by_name:
                add(by_name[name])

    def add(package: Package) -> None:
        if package.folder not in seen:
            seen.add(package.folder)
            add_dependencies(package)
            ordered.append(package)

    for package in packages:
        if package.is_tested_as_built:
            add(package)
        elif package.has_tests:
            add_dependencies(package)
    return [package for package in ordered if package.products]


def _on_install(packages: Sequence[Package]) -> str:
    return "\n".join(package.running(*_INSTALL_SCRIPTS) for package in packages)


def _is_built_by_install(packages: Sequence[Package]) -> bool:
    return any(package.builds_in(name) for package in packages for name in _INSTALL_SCRIPTS)


def _is_tested_unbuilt(packages: Sequence[Package]) -> bool:
    """Whether the CI runs the tests with no build, as it can where aliases lead from a package to its sources."""
    scripts = f"{_on_install(packages)}\n{packages[0].running('pretest', 'test')}"
    if _is_built_by_install(packages) or _BUILDS.search(scripts) or _ORDERS_TASKS.search(scripts):
        return False
    jobs = test_jobs(packages[0].files)
    return bool(jobs) and not any(_BUILDS.search(job) or _ORDERS_TASKS.search(job) for job in jobs)
