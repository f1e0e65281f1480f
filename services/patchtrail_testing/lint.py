"""The project's linter, which is blamed only for what the base does not have."""

from collections.abc import Mapping

from patchtrail_contracts.failure import Failure
from patchtrail_contracts.sandbox import Command, Environment
from patchtrail_contracts.test_results import TestRun
from patchtrail_contracts.workspace import Workspace
from patchtrail_runtime.job import Job
from patchtrail_testing.execute import run_of


async def lint(
    job: Job, name: str, environment: Environment, workspace: Workspace, *, new_tests: bool = False
) -> dict[str, TestRun]:
    """The linter's runs by label: on the workspace and, only if that fails, on the base."""
    settings = job.run.settings
    runs: dict[str, TestRun] = {}
    for label, subject in (("lint", workspace), ("lint-on-base", workspace.base)):
        if settings.lint and all(run.exit_status for run in runs.values()):
            command = Command(subject, environment, settings.lint, settings.test_timeout_s)
            runs[label] = run_of(job, settings.lint, await job.execute(f"{name}-{label}", command))
    return runs


async def new_lint_errors(job: Job, runs: Mapping[str, TestRun]) -> str | None:
    """What the linter said, if the change is to blame for it."""
    if "lint-on-base" not in runs or runs["lint-on-base"].exit_status:
        return None
    return (await job.ledger.read(runs["lint"].log)).decode() or f"Exit status {runs['lint'].exit_status}."


async def lint_failure(job: Job, runs: Mapping[str, TestRun]) -> Failure | None:
    if job.run.settings.allows("lint") or not (said := await new_lint_errors(job, runs)):
        return None
    return job.failure(f"The linter (`{job.run.settings.lint}`) passes the base and not the patch.", detail=said)
