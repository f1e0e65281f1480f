"""Decides, for each file of an operation, whether it is still the agent's to write and what it should become."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from patchtrail_contracts.base import Blob, digest
from patchtrail_contracts.checkout_operations import CheckoutOutcome, WriteFiles
from patchtrail_contracts.paths import path_problem
from patchtrail_contracts.workspace import SYMLINK, Conflict, FileChange, FileVersion, FileWrite, Mode
from patchtrail_workspace.checkout.files import CHANGED, Content, FileConflict, Place
from patchtrail_workspace.checkout.repository import Repository
from patchtrail_workspace.git import GitError


class Step(NamedTuple):
    path: str
    place: Place
    found: Content | None
    new: Content | None


class WriteVersions(NamedTuple):
    """A write's versions, all with the same kind of line ends."""

    expected: list[Content | None]
    to: Content | None

    def with_mode(self, mode: Mode) -> "WriteVersions":
        def changed(content: Content | None) -> Content | None:
            return content._replace(mode=mode) if content and content.mode != SYMLINK else content

        return WriteVersions([changed(content) for content in self.expected], changed(self.to))


def write_files(repository: Repository, operation: WriteFiles) -> CheckoutOutcome:
    repository.require_working_tree()
    conflicts: list[Conflict] = []
    steps: list[Step] = []
    # Deletions go first, so that a file can give way to a folder of its name, and the other way round.
    for write in sorted(operation.writes, key=lambda write: write.to is not None):
        with _recording_conflict(conflicts, write.path):
            steps.append(_plan(repository, operation, write))

    settled, made = [step for step in steps if step.found == step.new], []
    for step in steps:
        if conflicts and operation.all_or_nothing:
            break
        if step.found != step.new:
            with _recording_conflict(conflicts, step.path):
                step.place.replace(step.found, step.new)
                made.append(step)
    if conflicts and operation.all_or_nothing:
        for step in made[::-1]:
            # One that cannot be taken back is reported as written, so that a rollback knows of it.
            with suppress(FileConflict, OSError):
                step.place.replace(step.new, step.found)
                made.remove(step)

    written = sorted(settled + made, key=lambda step: step.path)
    return CheckoutOutcome(
        written=tuple(step.path for step in written),
        conflicts=tuple(sorted(conflicts, key=lambda conflict: conflict.path)),
        changes=tuple(FileChange(step.path, _version(step.found), _version(step.new)) for step in written),
        contents={digest(side.data): side.data for step in written for side in (step.found, step.new) if side},
    )


@contextmanager
def _recording_conflict(conflicts: list[Conflict], path: str) -> Iterator[None]:
    try:
        yield
    except FileConflict as reason:
        conflicts.append(Conflict(path, str(reason)))
    except OSError as error:
        conflicts.append(Conflict(path, f"it cannot be written: {error.strerror}"))


def _plan(repository: Repository, operation: WriteFiles, write: FileWrite) -> Step:
    if problem := path_problem(write.path):
        raise FileConflict(f"its path {problem}")
    place, forms = Place(repository.root, write.path), _in_each_form(repository, operation, write)
    place.tidy([content for form in forms for content in (*form.expected, form.to) if content])
    found = place.read()
    if found and found.mode != SYMLINK and not repository.enabled("core.filemode", True):
        forms = [form.with_mode(found.mode) for form in forms]
    if any(found == form.to for form in forms):
        if found is None:
            place.prune()
        return Step(write.path, place, found, found)
    for form in forms:
        if found in form.expected:
            return Step(write.path, place, found, form.to)
    if found is None:
        raise FileConflict("it is missing from the working tree")
    if not operation.merge:
        raise FileConflict(CHANGED if any(write.expected) else "a file of that name is there already")
    for form in forms:
        if merged := _merged(repository, found, form):
            return Step(write.path, place, found, merged)
    raise FileConflict("someone else's changes overlap the agent's")


def _in_each_form(repository: Repository, operation: WriteFiles, write: FileWrite) -> list[WriteVersions]:
    def stored(version: FileVersion | None) -> Content | None:
        return Content(operation.contents[version.content.blob], version.mode) if version else None

    def checked_out(content: Content | None) -> Content | None:
        if content is None or content.mode == SYMLINK:
            return content
        blob = repository.inspect("hash-object", "-w", "--stdin", "--no-filters", stdin=content.data).decode().strip()
        return content._replace(data=repository.inspect("cat-file", "--filters", f"--path={write.path}", blob))

    plain = WriteVersions([stored(version) for version in write.expected], stored(write.to))
    if not operation.as_committed:
        return [plain]
    # With autocrlf or an eol attribute git takes either form as unchanged, so the file keeps the one that it has.
    return [WriteVersions([checked_out(content) for content in plain.expected], checked_out(plain.to)), plain]


def _merged(repository: Repository, found: Content, form: WriteVersions) -> Content | None:
    """The file with the agent's hunks taken out and everyone else's kept, if the two do not overlap."""
    agents = next((content for content in form.expected if content != form.to), None)
    if agents is None or form.to is None or SYMLINK in (found.mode, agents.mode, form.to.mode):
        return None
    sides = {
        repository.scratch_git_dir / name: side for name, side in (("now", found), ("agent", agents), ("to", form.to))
    }
    for file, side in sides.items():
        file.write_bytes(side.data)
    try:
        data = repository.inspect("merge-file", "--stdout", *sides)
    except GitError:
        return None
    return Content(data, form.to.mode if found.mode == agents.mode else found.mode)


def _version(content: Content | None) -> FileVersion | None:
    return FileVersion(Blob.of(content.data), content.mode) if content else None
