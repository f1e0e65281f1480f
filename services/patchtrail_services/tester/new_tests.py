"""The proof for new tests: they fail when the code that they cover is broken on purpose."""

import asyncio
import random
from collections.abc import Collection

from patchtrail_code.languages.file_roles import role_of
from patchtrail_code.languages.mutations import Mutant, mutants, tripwires
from patchtrail_contracts.events import Diagnosed
from patchtrail_contracts.failure import Failure
from patchtrail_contracts.test_results import Hunk, TestReport
from patchtrail_runtime.job import Job
from patchtrail_services.tester.test_workspaces import ComparedWorkspaces
from patchtrail_testing import ids
from patchtrail_testing.labels import BROKEN, OWN
from patchtrail_testing.mutation import try_mutants
from patchtrail_testing.results import passed, red, statuses

MOST_BREAKS = 40
BUDGET_S = 120
#: Fewer small changes than this may all leave the behaviour as it is.
ENOUGH_SMALL_CHANGES = 3


async def with_breaks_on_purpose(
    job: Job, compared: ComparedWorkspaces, report: TestReport, old_tests: Collection[str]
) -> tuple[TestReport, Failure | None]:
    """Where a patch only adds to existing tests, a break counts only if their old form misses it."""
    workspace, setup, own = job.run.workspace, compared.setup, compared.own
    green = passed(statuses(*(run for label, run in report.runs.items() if label.startswith(OWN))))
    added = green.difference(old_tests)
    if not (tests := added or {test for test in green if own and own.may_change(test)}):
        return report, job.failure("The patch adds no test that runs and passes.")
    targets = sorted({ids.without_parameters(test) for test in tests}) if setup.selects else [ids.EVERYTHING]
    breaks = await _breaks(job)
    if not added:
        breaks = (await try_mutants(job, "old-tests", setup, workspace.base, breaks, targets, BUDGET_S)).unnoticed
    tried = await try_mutants(job, "new-tests", setup, workspace, breaks, targets, BUDGET_S)
    # Code that no longer loads or compiles fails any test, and so says nothing of these.
    noticed = [each for each in tried.noticed if not red(statuses(tried.runs[each])).isdisjoint(tests)]
    noticed = [each for each in noticed if not tried.runs[each].aborted]
    report = report.replace(
        new_tests=tuple(sorted(tests)),
        breaks_noticed=_as_hunks(noticed),
        breaks_missed=_as_hunks(tried.unnoticed),
        runs=report.runs | {f"{BROKEN}{number}": run for number, run in enumerate(tried.runs.values(), 1)},
    )
    # Any test that runs a line notices a failure put there, so only a small change shows that it checks something.
    checks_nothing = sum(bool(each.old) for each in tried.unnoticed) >= ENOUGH_SMALL_CHANGES
    if any(each.old or not checks_nothing for each in noticed):
        return report, None
    detail = "\n".join(f"Unnoticed, at {it.path}:{it.start}: {it.diff}" for it in report.breaks_missed)
    reason = "The new tests still pass when the code that they are to cover is broken on purpose."
    return report, job.failure(
        reason if detail else "Nothing could be broken for the new tests to notice.", detail=detail
    )


async def _breaks(job: Job) -> list[Mutant]:
    """Of the lines that the diagnosis cites. They are shuffled, so that a time limit favours no part."""
    diagnosis = await job.ledger.load(job.run.result(Diagnosed).diagnosis)
    cited: dict[str, set[int]] = {}
    for span in (span for each in diagnosis.hypotheses if each.confirmed for span in each.evidence):
        cited.setdefault(span.path, set()).update(range(span.start, span.end + 1))
    files = {path: await job.trees.read(job.run.workspace, path) for path in cited if role_of(path) == "source"}

    def make() -> list[Mutant]:
        sources = [(path, file.content, cited[path]) for path, file in files.items() if file]
        return [each for source in sources for each in (*mutants(*source), *tripwires(*source))]

    found = await asyncio.to_thread(make)
    return random.Random(0).sample(found, min(len(found), MOST_BREAKS))


def _as_hunks(breaks: Collection[Mutant]) -> tuple[Hunk, ...]:
    return tuple(
        Hunk(each.path, each.line, f"`{each.old}` becomes `{each.new}`" if each.old else "an error is raised")
        for each in sorted(breaks)
    )
