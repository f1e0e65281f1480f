"""Runs tests on mutants of a workspace, within a time budget."""

from collections.abc import Sequence
from typing import NamedTuple

from patchtrail_code.languages.mutations import Mutant
from patchtrail_contracts.test_results import TestRun, TestSetup
from patchtrail_contracts.workspace import Workspace
from patchtrail_runtime.job import Job
from patchtrail_testing.execute import run_tests
from patchtrail_testing.results import passed, red, statuses
from patchtrail_workspace.objects import File


class MutationResults(NamedTuple):
    """A mutant that there was no time for is in neither list."""

    noticed: list[Mutant]
    unnoticed: list[Mutant]
    runs: dict[Mutant, TestRun]


async def try_mutants(
    job: Job,
    name: str,
    setup: TestSetup,
    workspace: Workspace,
    mutants: Sequence[Mutant],
    targets: Sequence[str],
    budget_s: float,
) -> MutationResults:
    """A mutant is noticed if a test of `targets` that passes on `workspace` no longer does. `name` is the step's."""
    results = MutationResults([], [], {})
    if not mutants:
        return results
    intact = await run_tests(job, f"{name}/intact", setup, workspace, targets, timeout_s=budget_s)
    green, spent = passed(statuses(intact)), intact.seconds
    modes = await job.trees.modes(workspace)
    for number, mutant in enumerate(mutants):
        if not green or spent + intact.seconds > budget_s:
            break
        changes = await job.trees.changes(workspace, {mutant.path: File(mutant.content, modes[mutant.path])})
        run = await run_tests(
            job,
            f"{name}/{number}",
            setup,
            workspace.edited(changes),
            targets,
            stop_at_first_failure=not red(statuses(intact)),
            timeout_s=5 + 3 * intact.seconds,
        )
        spent += run.seconds
        results.runs[mutant] = run
        (results.unnoticed if passed(statuses(run)) >= green else results.noticed).append(mutant)
    return results
