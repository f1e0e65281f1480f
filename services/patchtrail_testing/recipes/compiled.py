"""Go, Cargo, Maven and Gradle. Each keeps its downloads in the home, and builds as part of testing."""

import posixpath
import re
from collections.abc import Sequence

from patchtrail_testing.recipes.ecosystem import Ecosystem, words


class Go(Ecosystem):
    manifests = ("go.mod",)
    lock_files = ("go.sum", "go.mod")
    runners = ("go",)

    @property
    def has_dependencies(self) -> bool:
        """Even a module that requires nothing may ask for a newer Go."""
        return not self.read("vendor/modules.txt")

    def setup(self, strict: bool) -> str:
        return "go mod download"

    def probe(self) -> str:
        return "GOPROXY=off go list -deps -test ./... >/dev/null"

    def relock(self, packages: Sequence[str]) -> str:
        return words("go get", packages, "&& go mod tidy") if packages else "go mod tidy"


class Cargo(Ecosystem):
    manifests = ("Cargo.toml",)
    lock_files = ("Cargo.lock",)
    runners = ("cargo",)
    has_dependencies = True

    def has_member(self, folder: str) -> bool:
        is_its_own = self.files.has(folder, "Cargo.lock") or "workspace" in self.files.toml(folder, "Cargo.toml")
        return "workspace" in self.files.toml(self.folder, "Cargo.toml") and not is_its_own

    def setup(self, strict: bool) -> str:
        return "cargo fetch --locked" if strict and self.lock_file else "cargo fetch"

    def probe(self) -> str:
        return "cargo tree --offline --workspace >/dev/null"

    def relock(self, packages: Sequence[str]) -> str:
        return words("cargo update", packages or ["--workspace"])


class Maven(Ecosystem):
    manifests = ("pom.xml",)
    runners = ("maven",)
    has_dependencies = True

    def has_member(self, folder: str) -> bool:
        return "<module>" in self.read("pom.xml")

    def setup(self, strict: bool) -> str:
        return f"{self._trial()} && find . -name target -type d -prune -exec rm -rf {{}} +"

    def probe(self) -> str:
        return f"{self._trial()} --offline"

    def lacks(self, exit_status: int, output: str) -> str | None:
        """Code that does not compile may be what the issue is about."""
        return None if "COMPILATION ERROR" in output else super().lacks(exit_status, output)

    def relock(self, packages: Sequence[str]) -> str:
        return "true"

    def _trial(self) -> str:
        """Surefire fetches its provider only when a test really runs."""
        tests = [path for path in self.files.tests if path.endswith(".java") and self._holds_a_test(path)]
        name = posixpath.basename(min(tests, key=self.files.size, default="None")).removesuffix(".java")
        options = "-Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false -Dmaven.test.failure.ignore"
        return words("mvn --batch-mode --quiet test", [f"-Dtest={name}"], options)

    def _holds_a_test(self, path: str) -> bool:
        source = self.files.read(".", path) if self.folder == "." or path.startswith(f"{self.folder}/") else ""
        return bool(re.search(r"@Test|void test", source)) and "abstract class" not in source


class Gradle(Ecosystem):
    manifests = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
    lock_files = ("gradle.lockfile",)
    runners = ("gradle",)
    has_dependencies = True

    def has_member(self, folder: str) -> bool:
        return not any(self.files.has(folder, name) for name in self.manifests[:2])

    def setup(self, strict: bool) -> str:
        """Only the test task resolves what tests need at run time. Gradle before 8.3 has to run them for that."""
        tasks = "test --test-dry-run" if strict else f"test --continue; {self._program} testClasses"
        return f"({self._program} {tasks}) && {self._program} clean && rm -rf .gradle"

    def probe(self) -> str:
        return f"{self._program} --offline test --test-dry-run"

    def is_partly_installed(self, output: str) -> bool:
        """An old Gradle has no dry run, and code that does not compile may be what the issue is about."""
        return bool(re.search(r"Unknown command-line option|Compilation (failed|error)", output))

    def relock(self, packages: Sequence[str]) -> str:
        options = ["--update-locks", ",".join(packages)] if packages else ["--write-locks"]
        return words(f"{self._program} dependencies", options)

    @property
    def _program(self) -> str:
        return f"{'./gradlew' if self.files.has(self.folder, 'gradlew') else 'gradle'} --no-daemon --quiet"
