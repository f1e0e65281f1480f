"""PREPARE: settle how the project is set up, built and tested, and find out whether that can work."""

import asyncio
from functools import partial

from patchtrail_contracts.events import Prepared
from patchtrail_contracts.failure import FailureClass
from patchtrail_ledger import memory
from patchtrail_runtime.job import Job, StageFailure
from patchtrail_services.tester.environments import EnvironmentSearch
from patchtrail_services.tester.trial import tried
from patchtrail_testing.detect_command import Project
from patchtrail_testing.ids import EVERYTHING
from patchtrail_testing.recipes import projects_of
from patchtrail_testing.runners import Runner


async def prepare(job: Job) -> Prepared:
    base = job.run.workspace.base
    folder, entries = await job.trees.folder(base.tree), await job.trees.entries(base.tree)
    files = {path for path, entry in entries.items() if entry.mode.startswith("100")}
    project = await asyncio.to_thread(Project, folder, files)
    suites = await _runners(job, project)
    projects = await asyncio.to_thread(projects_of, project.files, suites.values())
    setup = await EnvironmentSearch(job, projects, partial(tried, job, project, suites)).find()
    return Prepared(job.ledger.keep(setup))


async def _runners(job: Job, project: Project) -> dict[str, Runner]:
    command = job.run.settings.test
    if not command and (found := await asyncio.to_thread(project.suites)):
        return found

    async def recall() -> str | None:
        hints = await memory.entries(job.ledger, job.run.started.repo)
        return next((hint.text for hint in hints if hint.kind == "test_command"), None)

    command = command or await job.step("remembered-command", "effect", recall, str | None)  # type: ignore[arg-type]
    if not command:
        reason = "No test command was found; give one with --test, or as `test` in patchtrail.toml."
        raise StageFailure(reason, FailureClass.ENVIRONMENT)
    return {EVERYTHING: await asyncio.to_thread(project.runner, command)}
