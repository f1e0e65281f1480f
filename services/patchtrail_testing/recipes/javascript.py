"""JavaScript and TypeScript projects and workspaces, installed by npm, pnpm, Yarn or Bun."""

import json
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import cached_property

from patchtrail_testing.project_files import joined, strings, table
from patchtrail_testing.recipes.ecosystem import Ecosystem, is_locked, words
from patchtrail_testing.recipes.javascript_build import Package, build_command, left_by_install
from patchtrail_testing.recipes.workflows import read_yaml

_LOCK_FILES = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "npm-shrinkwrap.json": "npm",
    "package-lock.json": "npm",
}
# For each manager: the strict install, the lenient one, and how it locks and upgrades.
_COMMANDS = {
    "npm": ("ci", "install --legacy-peer-deps", "install --package-lock-only", "update --package-lock-only"),
    "pnpm": (
        "install --frozen-lockfile",
        "install --no-frozen-lockfile --config.engine-strict=false",
        "install --lockfile-only --no-frozen-lockfile",
        "update --recursive --lockfile-only --no-save",
    ),
    "yarn": ("install --frozen-lockfile", "install --ignore-engines", "install", "upgrade"),
    "berry": ("install --immutable", "install --no-immutable", "install --no-immutable", "up --recursive"),
    "bun": ("install --frozen-lockfile", "install", "install --lockfile-only", "update --lockfile-only"),
}
# These fetch a browser from their makers' own servers when they are installed.
_NO_BROWSER = {"puppeteer": "PUPPETEER_SKIP_DOWNLOAD=1", "cypress": "CYPRESS_INSTALL_BINARY=0"}
_LOOK = """const fs = require("fs"), path = require("path"), found = {};
const read = (file) => JSON.parse(fs.readFileSync(file, "utf8").replace(/^\\uFEFF/, ""));
for (const folder of process.argv.slice(1)) {
  const own = read(folder + "/package.json"), versions = (found[folder] = {});
  for (const name in { ...own.dependencies, ...own.devDependencies })
    for (let at = path.resolve(folder); at !== "/" && !(name in versions); at = path.dirname(at))
      try { versions[name] = String(read(at + "/node_modules/" + name + "/package.json").version); } catch {}
}
console.log(JSON.stringify(found));"""
_RANGE = re.compile(r"(?P<sign>[~^]?)(?P<version>\d+\.\d+\.\d+)")


class JavaScript(Ecosystem):
    manifests = ("package.json",)
    lock_files = tuple(_LOCK_FILES)
    runners = ("node", "jest", "vitest", "mocha", "bun")

    @cached_property
    def manager(self) -> str:
        manifest = self.files.json(self.folder, "package.json")
        pinned = manifest.get("packageManager") or table(manifest, "devEngines", "packageManager").get("name")
        if (name := str(pinned).partition("@")[0]) in _LOCK_FILES.values():
            return name
        if self.lock_file:
            return _LOCK_FILES[self.lock_file]
        return "pnpm" if self.read("pnpm-workspace.yaml") else "npm"

    @cached_property
    def packages(self) -> list[Package]:
        """The project's own package, and then the members of its workspace."""
        members = filter(self.has_member, self.files.folders_with("package.json"))
        return [Package(self.files, folder) for folder in dict.fromkeys([self.folder, *members])]

    def has_member(self, folder: str) -> bool:
        def matches(glob: str) -> bool:
            pattern = joined(self.folder, glob)
            return fnmatchcase(folder, pattern) and ("**" in glob or folder.count("/") == pattern.count("/"))

        excluded = any(matches(glob[1:]) for glob in self._member_globs if glob.startswith("!"))
        return not excluded and any(map(matches, self._member_globs))

    @property
    def has_dependencies(self) -> bool:
        return any(package.dependencies for package in self.packages)

    def setup(self, strict: bool) -> str:
        strictly, leniently, *_ = _COMMANDS[self._dialect]
        install = words(leniently, self._no_scripts) if not strict else strictly if self._own_lock else "install"
        used = self.read(self.lock_file or "package.json")
        variables = [variable for name, variable in _NO_BROWSER.items() if name in used]
        leftovers = left_by_install(self.packages)
        return words(*variables, self.manager, install, words("&& rm -rf", leftovers) if leftovers else "")

    def build(self, strict: bool) -> str | None:
        return None if self.is_built_by_test_command else build_command(self.packages, self.manager, strict)

    def probe(self) -> str:
        return f"node -e {shlex.quote(_LOOK)} {shlex.join(package.place(self.folder) for package in self.packages)}"

    def lacks(self, exit_status: int, output: str) -> str | None:
        found, siblings = _seen(output), {package.name for package in self.packages}
        lock = self.read(self._own_lock) if self._own_lock and self._own_lock != "bun.lockb" else ""
        for package in self.packages:
            for name, wanted in package.dependencies.items():
                if not (version := table(found, package.place(self.folder)).get(name)):
                    return f"{name} is not installed"
                if name in siblings or (":" in wanted and not wanted.startswith("catalog:")) or "/" in wanted:
                    continue
                if lock and not is_locked(lock, re.escape(name), version):
                    return f"{name} {version} is installed, and {self._own_lock} has another version"
                if not lock and _is_outside(wanted, version):
                    return f"{name} {version} is installed, and the project asks for {wanted}"
        return None

    def is_partly_installed(self, output: str) -> bool:
        return any(_seen(output).values())

    def relock(self, packages: Sequence[str]) -> str:
        *_, lock, upgrade = _COMMANDS[self._dialect]
        steps = [words(self.manager, lock, self._no_scripts)]
        steps += [words(self.manager, upgrade, self._no_scripts, packages)] if packages else []
        return " && ".join(steps)

    @cached_property
    def _member_globs(self) -> list[str]:
        declared = self.files.json(self.folder, "package.json").get("workspaces")
        for_pnpm = table(read_yaml(self.files, joined(self.folder, "pnpm-workspace.yaml"))).get("packages")
        return list(strings(for_pnpm or table(declared).get("packages", declared)))

    @property
    def _own_lock(self) -> str | None:
        locks = (name for name, manager in _LOCK_FILES.items() if manager == self.manager)
        return next((name for name in locks if self.files.has(self.folder, name)), None)

    @property
    def _dialect(self) -> str:
        return "berry" if self.manager == "yarn" and "\n__metadata:" in self.read("yarn.lock") else self.manager

    @property
    def _no_scripts(self) -> str:
        return "--mode=skip-build" if self._dialect == "berry" else "--ignore-scripts"


def _seen(output: str) -> dict[str, object]:
    with suppress(ValueError):
        return table(json.loads(output.strip().rpartition("\n")[2]))
    return {}


def _is_outside(wanted: str, version: str) -> bool:
    """Knows an exact version, a caret and a tilde. Any other range is taken to be met."""
    if not ((asked := _RANGE.fullmatch(wanted)) and (found := _RANGE.match(version))):
        return False
    least, actual = ([int(part) for part in each["version"].split(".")] for each in (asked, found))
    fixed = {"": 3, "~": 2, "^": 1 if least[0] else 2}[asked["sign"]]
    return actual < least or actual[:fixed] != least[:fixed]
