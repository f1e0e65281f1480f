"""The change that the rules of review examine, and the violations that they return."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from patchtrail_agent.context.prompt import frozen_tests
from patchtrail_agent.editing.generated_files import is_lock_file
from patchtrail_agent.editing.scope_limits import changed_lines, unplanned_paths
from patchtrail_code import CodeIndex, is_test_path
from patchtrail_code.languages import FILES, manifest_of
from patchtrail_code.languages.facts import bare
from patchtrail_code.languages.file_roles import is_prose
from patchtrail_code.languages.tokens import is_same_code
from patchtrail_code.snapshot_index import code_index
from patchtrail_contracts.artifacts import IssueKind
from patchtrail_contracts.events import Analyzed, TestsCompared, TestsSelected
from patchtrail_contracts.test_results import TestReport
from patchtrail_contracts.workspace import SYMLINK, FileChange
from patchtrail_runtime.job import Job
from patchtrail_services.reviewer.source import Source, normalized

Form = Literal["text", "code", "skeleton"]
_DATA = (".json", ".yaml", ".yml", ".toml", ".csv", ".txt", ".xml")
_CONFIGURATION = re.compile(
    r"\.(toml|ini|cfg|conf|ya?ml|properties)$|config(\.[\w-]+)*\.(jsonc?|[cm]?[jt]s)$|^[^/]+\.json5?$"
    r"|(^|/)(\.[^/]+|Dockerfile[^/]*|Makefile|MANIFEST\.in|py\.typed|CODEOWNERS)$|^\.[^/]+/"
)
_DOCUMENTATION_FOLDERS = ("doc", "docs", "documentation", "example", "examples")


class Severity(Enum):
    #: The violation is shown to the model and in the pull request.
    REMARK = auto()
    #: A person must decide, because only the issue can justify the change and there is no model to ask.
    ASK = auto()
    BLOCK = auto()


class Violation(NamedTuple):
    severity: Severity
    message: str
    path: str | None = None
    line: int | None = None


Violations = Iterator[Violation]


@dataclass(frozen=True)
class EditedFile:
    change: FileChange
    old: Source
    new: Source

    @property
    def path(self) -> str:
        return self.change.path

    @cached_property
    def is_test(self) -> bool:
        return is_test_path(self.path)

    @property
    def is_link(self) -> bool:
        return self.change.after is not None and self.change.after.mode == SYMLINK

    @property
    def is_same_code(self) -> bool:
        """Even an empty file can make a package or hide a module, so to add or delete one is a change."""
        before, after = self.change.before, self.change.after
        is_kept = before and after and before.mode == after.mode != SYMLINK
        return bool(is_kept) and is_same_code(self.path, self.old.content, self.new.content)


@dataclass(frozen=True)
class Change:
    files: tuple[EditedFile, ...]
    report: TestReport
    #: The base, its index, and the test files that were selected, likeliest first.
    folder: Path
    index: CodeIndex
    selected: tuple[str, ...]
    changed_lines: int
    max_changed_lines: int
    unplanned: tuple[str, ...]
    #: None for someone else's patch, which comes with no issue and no model.
    kind: IssueKind | None
    #: The files of the frozen tests, which the challenger can add to any kind of work.
    frozen: tuple[str, ...] = ()
    #: The base's files that tests use and that are not code.
    test_data: tuple[str, ...] = ()
    #: The tests that run a refactor's changed code; None if there is no such code.
    reached_by: tuple[str, ...] | None = None

    @cached_property
    def code_changes(self) -> list[EditedFile]:
        """The files in which more changes than documentation, comments and docstrings."""
        return [file for file in self.files if not (self._is_documentation(file.path) or file.is_same_code)]

    @cached_property
    def program_changes(self) -> list[EditedFile]:
        """Those of `code_changes` that are not tests, nor in maintenance its manifests, lock files and settings."""
        files = [file for file in self.code_changes if not file.is_test]
        return [file for file in files if not (self.kind == "maintenance" and _is_configuration(file.path))]

    @cached_property
    def dropped_and_new_names(self) -> tuple[set[str], set[str]]:
        """Of the program's definitions. One that stays only as an alias has changed its kind, and counts as dropped."""
        had, has = (
            {(bare(symbol.name), symbol.kind) for source in side for symbol in source.symbols}
            for side in ([file.old for file in self.program_changes], [file.new for file in self.program_changes])
        )
        return {name for name, _ in had - has}, {name for name, _ in has - had}

    def _is_documentation(self, path: str) -> bool:
        """Prose anywhere, and all of a top folder for documentation unless that is a package of the program."""
        top, _, rest = path.partition("/")
        in_docs_folder = bool(rest) and top.lower() in _DOCUMENTATION_FOLDERS
        markers = (self.folder / top / name for name in FILES.package_markers)
        return is_prose(path) or (in_docs_folder and not any(marker.exists() for marker in markers))

    @property
    def severity_unless_requested(self) -> Severity:
        """The severity of something that only the issue can justify."""
        return Severity.REMARK if self.kind else Severity.ASK

    def source(self, path: str) -> Source:
        """A file as the patch leaves it."""
        edited = next((file.new for file in self.files if file.path == path), None)
        return edited or Source(path, (self.folder / path).read_bytes())

    def introduced(self, file: EditedFile, pattern: str, form: Form) -> int | None:
        """The line of a match that the patch brings in. One that was there, or in a file it left, does not count."""
        found = list(re.finditer(pattern, new := getattr(file.new, form), re.MULTILINE))
        if not found:
            return None
        had = Counter(normalized(match[0]) for match in re.finditer(pattern, getattr(file.old, form), re.MULTILINE))
        if not _matches(pattern, new) - had:
            return None  # This saves reading every other file.
        for other in self.files:
            if other is not file and other.is_test == file.is_test:
                had += _matches(pattern, getattr(other.old, form)) - _matches(pattern, getattr(other.new, form))
        extra = _matches(pattern, new) - had
        lines = [new.count("\n", 0, match.start()) + 1 for match in found if normalized(match[0]) in extra]
        old_lines, new_lines = set(file.old.text.split("\n")), file.new.text.split("\n")
        return min(lines, key=lambda line: new_lines[line - 1] in old_lines, default=None)


def _is_configuration(path: str) -> bool:
    return bool(manifest_of(path) or is_lock_file(path) or _CONFIGURATION.search(path))


def _matches(pattern: str, text: str) -> Counter[str]:
    return Counter(normalized(match[0]) for match in re.finditer(pattern, text, re.MULTILINE))


async def read_change(job: Job) -> Change:
    run, files = job.run, []
    for change in run.workspace.changes:
        old, new = await job.trees.file(change.before), await job.trees.file(change.after)
        files.append(EditedFile(change, *(Source(change.path, file.content if file else b"") for file in (old, new))))
    analyzed, selected = run.find(Analyzed), run.find(TestsSelected)
    entries = await job.trees.entries(run.workspace.tree)
    plain = {path for path, entry in entries.items() if entry.mode.startswith("100")}
    targets = (await job.ledger.load(selected.selection)).reasons if selected else {}
    return Change(
        files=tuple(files),
        report=await job.ledger.load(run.result(TestsCompared).report),
        folder=await job.trees.folder(run.workspace.tree),
        index=await code_index(job),
        selected=tuple(path for path in targets if path in plain),
        changed_lines=await changed_lines(job),
        max_changed_lines=run.settings.max_changed_lines,
        unplanned=tuple(await unplanned_paths(job)),
        kind=analyzed.kind if analyzed else None,
        frozen=tuple(frozen_tests(job).paths),
        test_data=tuple(sorted(path for path in plain if path.endswith(_DATA) and is_test_path(path))),
    )
