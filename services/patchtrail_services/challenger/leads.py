"""Where to look first, found with no model: who calls the changed code, and what of it no test watches."""

import asyncio
import difflib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

from patchtrail_agent.context.workspace_reader import Reader, clipped
from patchtrail_code import is_test_path
from patchtrail_code.languages.file_roles import MAX_FILE_BYTES, is_left_out, is_runnable_test, role_of
from patchtrail_code.languages.mutations import Mutant, mutants, tripwires
from patchtrail_code.snapshot_index import code_index
from patchtrail_contracts.artifacts import Span
from patchtrail_contracts.events import Prepared, TestsSelected
from patchtrail_contracts.search_results import Symbol
from patchtrail_contracts.test_results import TestReport
from patchtrail_contracts.text import first_few, listed
from patchtrail_runtime.job import Job
from patchtrail_services.challenger.effort import effort_of
from patchtrail_testing.ids import file_of
from patchtrail_testing.mutation import try_mutants

MOST_FILES = 30
MOST_DEFINITIONS = 20
MOST_CALLERS = 25
MOST_TEST_FILES = 5
#: Tests that could not run this often within the effort's time are not tried.
FEWEST_RUNS = 4


class ChangedFile(NamedTuple):
    path: str
    content: bytes
    #: The changed lines as the base numbers them, and as the patch does.
    old_lines: set[int]
    new_lines: set[int]


async def changed_files(job: Job) -> list[ChangedFile]:
    """The source files that the patch edits, adds or removes."""
    files = []
    changes = [it for it in job.run.workspace.changes if role_of(it.path) == "source" and not is_left_out(it.path)]
    for change in changes[:MOST_FILES]:
        old, new = [await job.trees.content(it.content) if it else b"" for it in (change.before, change.after)]
        if max(len(old), len(new)) <= MAX_FILE_BYTES:
            files.append(ChangedFile(change.path, new, *await asyncio.to_thread(_changed_lines, old, new)))
    return files


async def changed_definitions(reader: Reader, files: Sequence[ChangedFile]) -> list[Span]:
    """The functions that hold the changed lines, as the patch leaves them."""
    return [
        Span(file.path, symbol.start, symbol.end)
        for file in files
        if file.content
        for symbol in _holding(await reader.outline(file.path), file.new_lines)
    ]


async def affected_callers(job: Job, files: Sequence[ChangedFile]) -> list[str]:
    index = await code_index(job)

    def rows() -> list[str]:
        changed = [it for file in files if file.old_lines for it in _holding(index.symbols(file.path), file.old_lines)]
        calls = [call for symbol in changed[:MOST_DEFINITIONS] for call in index.callers(symbol)]
        found = {
            (call.caller, call.callee): f"{call.caller.name} ({call.caller.path}:{call.line}) calls {call.callee.name}"
            for call in calls
            if not is_test_path(call.caller.path)
        }
        return [f"- {row}" for row in first_few(list(found.values()), MOST_CALLERS)]

    return await asyncio.to_thread(rows)


async def related_tests(job: Job) -> list[str]:
    """The test files that the run changes, and then those that the change likeliest reaches."""
    selection = await job.ledger.load(job.run.result(TestsSelected).selection)
    changed = [change.path for change in job.run.workspace.changes if is_runnable_test(change.path)]
    present = await job.trees.modes(job.run.workspace)
    return [path for path in dict.fromkeys([*changed, *selection.reasons]) if path in present][:MOST_TEST_FILES]


async def unwatched_lines(job: Job, files: Sequence[ChangedFile], report: TestReport) -> list[str]:
    """Changed lines that the related tests never run, and small faults in the others that they let pass."""
    effort = effort_of(job)
    targets = _quick_enough(await related_tests(job), report, effort.mutation_s / FEWEST_RUNS)
    chosen = await asyncio.to_thread(_chosen_mutants, files, effort.mutants, bool(report.fixed))
    if not (chosen and targets):
        return []
    setup = await job.ledger.load(job.run.result(Prepared).setup)
    results = await try_mutants(job, "leads", setup, job.run.workspace, chosen, targets, effort.mutation_s)
    unrun = {(mutant.path, mutant.line) for mutant in results.unnoticed if not mutant.old}
    reader, rows = Reader(job.trees, job.run.workspace), []
    for mutant in results.unnoticed:
        if not mutant.old or (mutant.path, mutant.line) not in unrun:
            fact = f"they still pass with `{mutant.new}` for `{mutant.old}`" if mutant.old else "none of them runs it"
            line = clipped((await reader.lines(mutant.path))[mutant.line - 1].strip())
            rows.append(f"- {mutant.path}:{mutant.line} `{line}`: {fact}")
    return [f"By the tests in {listed(targets, MOST_TEST_FILES)}:", *rows] if rows else []


def _quick_enough(paths: Sequence[str], report: TestReport, seconds: float) -> list[str]:
    """The first of the files, as many as the verdict ran in that time."""
    took: defaultdict[str, float] = defaultdict(float)
    for case in {case.id: case for run in report.runs.values() for case in run.cases}.values():
        took[file_of(case.id)] += case.seconds
    totals = accumulate(took[path] for path in paths)
    return [path for path, total in zip(paths, totals, strict=True) if total <= seconds]


def _chosen_mutants(files: Sequence[ChangedFile], most: int, is_proven: bool) -> list[Mutant]:
    each = 1 + 4 * most // max(len(files), 1)  # A mutant holds its whole file, so few are made.
    wires = [it for file in files for it in islice(tripwires(file.path, file.content, file.new_lines), each)]
    faults = [it for file in files for it in islice(mutants(file.path, file.content, file.new_lines), each)]
    if is_proven and len(wires) == 1:
        wires = []  # A test turned green, so it runs the one block that changed.
    wires = _spread(wires, max(most // 2, most - len(faults)))
    return [*wires, *_spread(faults, most - len(wires))]


def _spread(items: list[Mutant], most: int) -> list[Mutant]:
    return items if len(items) <= most else [items[place * len(items) // most] for place in range(most)]


def _holding(symbols: Iterable[Symbol], lines: set[int]) -> list[Symbol]:
    return [it for it in symbols if it.kind != "class" and not lines.isdisjoint(range(it.start, it.end + 1))]


def _changed_lines(old: bytes, new: bytes) -> tuple[set[int], set[int]]:
    """Where one side has no line of its own, the line before stands for the change."""
    old_lines, new_lines = set[int](), set[int]()
    matcher = difflib.SequenceMatcher(None, old.split(b"\n"), new.split(b"\n"))
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            old_lines.update(range(old_start + 1, old_end + 1) or [old_start])
            new_lines.update(range(new_start + 1, new_end + 1) or [new_start])
    return old_lines if old else set(), new_lines
