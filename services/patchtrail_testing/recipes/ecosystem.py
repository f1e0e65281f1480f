"""The base class of ecosystems: how a project's dependencies are installed, recognised, built and locked."""

import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import ClassVar

from patchtrail_testing.ids import parents
from patchtrail_testing.project_files import ProjectFiles


class Ecosystem(ABC):
    """One project of a snapshot, as its package manager sees it. Its commands run in `folder`.

    A `strict` command is what the project's CI would run. Where that fails on the base, a lenient one is tried.
    """

    #: A folder with one of these files is a project.
    manifests: ClassVar[tuple[str, ...]]
    lock_files: ClassVar[tuple[str, ...]] = ()
    #: The names of the test runners that belong to it.
    runners: ClassVar[tuple[str, ...]]
    #: Whether its build needs what its own setup installs, and so cannot use a checkout's dependencies.
    build_needs_setup: ClassVar[bool] = False

    def __init__(self, files: ProjectFiles, folder: str, test_command: str = "") -> None:
        self.files, self.folder, self.test_command = files, folder, test_command
        self.lock_file = next((name for name in self.lock_files if files.has(folder, name)), None)

    @classmethod
    def root_of(cls, files: ProjectFiles, folder: str) -> str | None:
        """The project that a folder belongs to: the nearest, unless one further out has that as a member."""
        projects = [each for each in dict.fromkeys((folder, *parents(folder))) if cls.is_project(files, each)]
        outer = (each for each in reversed(projects[1:]) if cls(files, each).has_member(projects[0]))
        return next(outer, projects[0] if projects else None)

    @classmethod
    def is_project(cls, files: ProjectFiles, folder: str) -> bool:
        return any(files.has(folder, name) for name in cls.manifests)

    def has_member(self, folder: str) -> bool:
        return False

    @property
    @abstractmethod
    def has_dependencies(self) -> bool:
        """If not, nothing is probed or installed until the tests turn out to need it."""

    @abstractmethod
    def setup(self, strict: bool) -> str: ...

    def build(self, strict: bool) -> str | None:
        return None

    @property
    def is_built_by_test_command(self) -> bool:
        return bool(re.search(r"\b(build(_ext)?|develop)\b(?!/)", self.test_command))

    @abstractmethod
    def probe(self) -> str:
        """A script that looks at what is installed, with no network."""

    def lacks(self, exit_status: int, output: str) -> str | None:
        """Why what the probe found does not fit the project, if it does not."""
        return "some packages have not been downloaded" if exit_status else None

    def is_partly_installed(self, output: str) -> bool:
        """Whether what the probe found is worth a try when no setup works. A compiler takes all or nothing."""
        return False

    @abstractmethod
    def relock(self, packages: Sequence[str]) -> str:
        """Brings the lock file in line with the manifests, and moves `packages` to their newest allowed versions."""

    def in_folder(self, command: str) -> str:
        return command if self.folder == "." else f"(cd {shlex.quote(f'./{self.folder}')} && {command})"

    def read(self, name: str) -> str:
        return self.files.read(self.folder, name)


def words(*parts: str | Iterable[str]) -> str:
    """A command from fixed text and lists of arguments, which are quoted."""
    return " ".join(filter(None, (part if isinstance(part, str) else shlex.join(part) for part in parts)))


def is_locked(lock: str, name: str, version: str) -> bool:
    """Each package manager writes a version on the line of its package's name, or on the next."""
    return bool(
        re.search(rf"(?<![\w.-]){name}[\"'@/][^\n]*?(\n[^\n]*?)?(?<![\w.^~]){re.escape(version)}(?![\w.])", lock)
    )
