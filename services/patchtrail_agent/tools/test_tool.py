"""What the test tool runs, and how it tells a failure that matters from one that the base has too."""

from collections.abc import Sequence
from typing import NamedTuple

from patchtrail_agent.tools.rejected import Rejected
from patchtrail_code.languages.file_roles import is_runnable_test
from patchtrail_contracts.events import Diagnosed, Prepared
from patchtrail_contracts.text import listed
from patchtrail_contracts.workspace import Workspace
from patchtrail_runtime.job import Job
from patchtrail_testing import describe_run, ids, run_tests
from patchtrail_testing.results import exit_agrees, passed, red, statuses


class Tested(NamedTuple):
    #: Whether tests ran, and none failed but those that fail on the base too and need not turn green.
    is_green: bool
    text: str


async def required_tests(job: Job) -> tuple[str, ...]:
    """The frozen tests that a patch must pass, or those that it is to repair."""
    diagnosed = job.run.find(Diagnosed)
    diagnosis = await job.ledger.load(diagnosed.diagnosis) if diagnosed else None
    if diagnosis and diagnosis.to_repair:
        return diagnosis.to_repair.tests
    return (*diagnosis.must_pass, *diagnosis.counterexamples) if diagnosis else ()


async def default_targets(job: Job, workspace: Workspace) -> list[str]:
    changed = [change.path for change in workspace.changes if change.after and is_runnable_test(change.path)]
    if targets := [*changed, *await required_tests(job)]:
        return targets
    raise Rejected("no test file has changed, so name the tests to run")


async def tested(job: Job, step: str, workspace: Workspace, targets: Sequence[str]) -> Tested:
    setup = await job.ledger.load(job.run.result(Prepared).setup)
    run = await run_tests(job, step, setup, workspace, targets)
    required, failing = await required_tests(job), red(statuses(run))
    others = {test for test in failing if not any(ids.overlap(test, each) for each in required)}
    on_base = await job.trees.entries(workspace.tree)
    red_anyway: set[str] = set()
    if workspace.changes and (files := [path for path in ids.files_of(others) if path in on_base]):
        red_anyway = others & red(statuses(await run_tests(job, f"{step}/untouched", setup, workspace.base, files)))
    text = await describe_run(job, run, failing - red_anyway if red_anyway else None)
    if red_anyway:
        text += f"\n\nThese fail on the untouched base too: {listed(red_anyway, 10)}"
    is_green = bool(passed(statuses(run))) and failing == red_anyway and exit_agrees(run) and not run.limit
    return Tested(is_green, text)
