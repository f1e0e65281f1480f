"""PREPARE: settle how the project is set up, built and tested, and find out whether that can work."""

import asyncio
from contextlib import suppress
from functools import partial

from patchtrail_contracts.events import Prepared
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.stages import Stage
from patchtrail_ledger import memory
from patchtrail_runtime.job import Job, StageFailure
from patchtrail_testing.detect_command import Project, project_of
from patchtrail_testing.ids import EVERYTHING
from patchtrail_testing.preparation import worked_out
from patchtrail_testing.preparation.environments import EnvironmentSearch
from patchtrail_testing.preparation.smoke_run import tried
from patchtrail_testing.recipes import projects_of
from patchtrail_testing.runners import Runner


async def prepare(job: Job) -> Prepared:
    project = await project_of(job)
    if commands := await worked_out.recall(job):
        # Detection failed here once. It gets its turn again when these commands no longer work.
        with suppress(StageFailure):
            search = await _search(job, project, job.run.settings.test or commands.test, "remembered")
            return Prepared(job.ledger.keep(await search.following(commands.recipe(job))))
    search = await _search(job, project, job.run.settings.test)
    try:
        setup = await search.find()
    except StageFailure as failure:
        # A submitted patch may be the cure. If it is not, the verdict is a failure of the environment.
        if failure.stop_reason or not job.run.is_check or not search.aborted:
            raise
        setup = search.aborted
    return Prepared(job.ledger.keep(setup))


async def _search(job: Job, project: Project, test: str | None, name: str = "") -> EnvironmentSearch:
    suites = await _runners(job, project, test)
    projects = await asyncio.to_thread(projects_of, project.files, suites.values())
    return EnvironmentSearch(job, projects, partial(tried, job, project, suites), name)


async def _runners(job: Job, project: Project, command: str | None) -> dict[str, Runner]:
    if not command and (found := await asyncio.to_thread(project.suites)):
        return found

    async def recall() -> str | None:
        hints = await memory.entries(job.ledger, job.run.started.repo)
        return next((hint.text for hint in hints if hint.kind == "test_command"), None)

    command = command or await job.step("remembered-command", "effect", recall, str | None)  # type: ignore[arg-type]
    if not command:
        reason = "No test command was found; give one with --test, or as `test` in patchtrail.toml."
        raise StageFailure(reason, FailureClass.ENVIRONMENT, redo=Stage.PREPARE)
    return {EVERYTHING: await asyncio.to_thread(project.runner, command)}
