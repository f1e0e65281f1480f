"""A patch's hunks, and which of them the new tests do not notice."""

import asyncio
import difflib
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from patchtrail_code.languages.file_roles import role_of
from patchtrail_code.languages.tokens import differs_only_in_types, is_same_code
from patchtrail_contracts.test_results import Hunk, TestSetup
from patchtrail_contracts.workspace import FileChange, Workspace
from patchtrail_runtime.job import Job
from patchtrail_testing import run_tests
from patchtrail_testing.results import passed, statuses
from patchtrail_workspace.objects import File

BUDGET_S = 60
AT_ONCE = 2
_CONTEXT = 3


class _RevertedHunk(NamedTuple):
    hunk: Hunk
    #: The patched file without the hunk.
    file: File | None


class ProvingTests(NamedTuple):
    """New tests that pass on a workspace, how to run them, and how long that took."""

    workspace: Workspace
    targets: Sequence[str]
    tests: Collection[str]
    seconds: float


async def changed_lines(job: Job, workspace: Workspace) -> dict[str, list[tuple[int, int]]]:
    """For each changed file, the lines of the base's version that are replaced or have an insertion beside them."""

    def ranges(old: list[bytes], new: list[bytes]) -> list[tuple[int, int]]:
        edits = difflib.SequenceMatcher(None, old, new).get_opcodes() if old else []
        return [(first + (first < last), max(last, first + 1)) for tag, first, last, _, _ in edits if tag != "equal"]

    changed = {}
    for change in workspace.changes:
        old, new = await job.trees.file(change.before), await job.trees.file(change.after)
        changed[change.path] = await asyncio.to_thread(ranges, _lines(old), _lines(new))
    return changed


async def unproven_hunks(
    job: Job, setup: TestSetup, changes: Sequence[FileChange], proof: ProvingTests
) -> tuple[tuple[Hunk, ...], int]:
    """Undo each hunk of code in turn. Gives those that no new test noticed, and how many there was no time for."""
    waiting: list[_RevertedHunk] = []
    for change in changes:
        if role_of(change.path) == "source":
            old, new = await job.trees.file(change.before), await job.trees.read(proof.workspace, change.path)
            waiting += await asyncio.to_thread(list, _reverted_hunks(change.path, old, new))
    if len(waiting) < 2:
        return (), 0

    async def attempt(reverted: _RevertedHunk) -> tuple[bool, float]:
        path = reverted.hunk.path
        workspace = proof.workspace.edited(await job.trees.changes(proof.workspace, {path: reverted.file}))
        name, limit = f"undo-{path}:{reverted.hunk.start}", 10 + 3 * proof.seconds
        run = await run_tests(job, name, setup, workspace, proof.targets, timeout_s=limit)
        return passed(statuses(run)).issuperset(proof.tests), run.seconds

    unproven: list[Hunk] = []
    spent = 0.0
    while waiting and spent < BUDGET_S and proof.seconds < BUDGET_S:
        batch, waiting = waiting[:AT_ONCE], waiting[AT_ONCE:]
        results = await asyncio.gather(*map(attempt, batch))
        unproven += [reverted.hunk for reverted, (unnoticed, _) in zip(batch, results, strict=True) if unnoticed]
        spent += max(seconds for _, seconds in results)
    return tuple(unproven), len(waiting)


def _lines(file: File | None) -> list[bytes]:
    return file.content.splitlines(keepends=True) if file else []


def _reverted_hunks(path: str, old_file: File | None, new_file: File | None) -> Iterator[_RevertedHunk]:
    old, new = _lines(old_file), _lines(new_file)
    whole = b"".join(new)
    for group in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        lines: list[tuple[bytes, bytes]] = []
        for tag, old_first, old_last, new_first, new_last in group:
            lines += [(b" " if tag == "equal" else b"-", line) for line in old[old_first:old_last]]
            lines += [(b"+", line) for line in new[new_first:new_last] if tag != "equal"]
        (_, old_first, _, new_first, _), (_, _, old_last, _, new_last) = group[0], group[-1]
        content = b"".join(new[:new_first] + old[old_first:old_last] + new[new_last:])
        if is_same_code(path, content, whole) or differs_only_in_types(path, content, whole):
            continue
        diff = b"".join(mark + line.rstrip(b"\r\n") + b"\n" for mark, line in lines).decode(errors="replace")
        start = next(first for tag, _, _, first, _ in group if tag != "equal") + 1
        yield _RevertedHunk(Hunk(path, start, diff), File(content, old_file.mode) if old_file else None)
