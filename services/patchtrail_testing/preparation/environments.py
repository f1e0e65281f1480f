"""Finds the environment that a project's tests run in: what is installed if that fits, or else one that is set up."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress

import msgspec

from patchtrail_contracts.base import digest
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.events import RecipeWorked, WorkBegun
from patchtrail_contracts.sandbox import Command, Environment, Outcome, Recipe
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.test_results import TestSetup
from patchtrail_ledger.client import Entry
from patchtrail_runtime.job import Job, StageFailure
from patchtrail_testing.preparation.unusable import Aborted, CommandFailed, NotInstalled, step_failure
from patchtrail_testing.recipes import Ecosystem, recipe_of

#: Tries the tests in an environment. Its first argument ends the names of its steps.
SmokeRun = Callable[[str, Environment], Awaitable[TestSetup]]
_PROBE_S = 300


class EnvironmentSearch:
    def __init__(self, job: Job, projects: Sequence[Ecosystem], smoke_run: SmokeRun, name: str = "") -> None:
        """A handler that searches more than once gives each search a `name`."""
        self._job, self._projects, self._smoke_run = job, projects, smoke_run
        self._name = f"-{name}" if name else ""
        self._given = job.run.environment
        self._tries = 0
        self._said: set[str] = set()
        self._failed_setups: set[str] = set()
        #: The first that was tried in which the runner stopped before any test.
        self.aborted: TestSetup | None = None

    async def find(self) -> TestSetup:
        """Raises the failure that says most, if nothing works."""
        strict, lenient = [await asyncio.to_thread(recipe_of, self._projects, strict=each) for each in (True, False)]
        if self._given.setup is not None:
            return await self._first_that_works(await self._without_own_setup(self._given.setup or None))
        on_change = strict.replace(build=self._builds(strict.build)[0]) if strict.setup else None
        installed = await self._without_own_setup(None)
        setups = dict.fromkeys(filter(None, (strict.setup, lenient.setup)))
        fresh = [Recipe(setup, build) for setup in setups for build in self._builds(strict.build, lenient.build)]

        declaring = await asyncio.to_thread(lambda: [each for each in self._projects if each.has_dependencies])
        lack, is_partly_installed = await self._lack("installed", declaring)
        if not lack:
            try:
                return await self._first_that_works(installed, on_change)
            except NotInstalled:
                if not (declaring or (await self._lack("runner-installed", self._projects))[0]):
                    raise
                lack, is_partly_installed = "the tests do not start", False
        await self._say(f"Installing the dependencies in the sandbox, or reusing an earlier install, because {lack}.")
        try:
            return await self._first_that_works(fresh)
        except StageFailure as failure:
            # Better commands may exist, unless a person set this one or has a host to allow.
            is_refused = "PATCHTRAIL_SANDBOX_" in failure.detail
            if isinstance(failure, NotInstalled | CommandFailed) and not (self._given.build or is_refused):
                failure.redo = Stage.PREPARE
            if is_partly_installed:
                await self._say("No setup works, so trying the packages that are installed.")
                with suppress(StageFailure):
                    return await self._first_that_works(installed, on_change)
            raise

    async def following(self, recipe: Recipe) -> TestSetup:
        """Even where a recipe installs nothing, a patch that changes dependencies is tested on them."""
        detected = await asyncio.to_thread(recipe_of, self._projects)
        has_none = not recipe.setup and self._given.setup is None and detected.setup
        return await self.attempt(recipe, recipe.replace(setup=detected.setup) if has_none else None)

    async def attempt(self, recipe: Recipe, on_change: Recipe | None = None) -> TestSetup:
        """Set up, build and try the tests, each as a step of its own."""
        self._tries += 1
        suffix = self._name + (f"-{self._tries}" if self._tries > 1 else "")
        environment = self._given.following(recipe).replace(on_change=on_change)
        for step, script, its in (
            ("setup", recipe.setup, environment.without_build()),
            ("build", recipe.build, environment),
        ):
            if script:
                await self._say(f"{step.title()}: {script}")
                try:
                    await self._job.execute(f"{step}{suffix}", Command(self._job.run.workspace.base, its, "true"))
                except BadInput as error:
                    self._failed_setups |= {script} if step == "setup" else set()
                    raise step_failure(self._job, step, script, str(error)) from error
        return await self._smoke_run(suffix, environment)

    async def _first_that_works(self, recipes: Sequence[Recipe], on_change: Recipe | None = None) -> TestSetup:
        stream = await asyncio.to_thread(self._stream, recipes)
        known = await self._recall(stream) if len(recipes) > 1 else None
        failures: list[StageFailure] = []
        working_setup = None
        for recipe in sorted(recipes, key=lambda each: each != known):
            if recipe.setup in self._failed_setups or working_setup not in (None, recipe.setup):
                continue
            try:
                setup = await self.attempt(recipe, on_change)
            except StageFailure as failure:
                if failure.stop_reason:
                    raise
                if isinstance(failure, Aborted):  # Another setup may leave out the package that is to blame.
                    self.aborted = self.aborted or failure.setup
                elif recipe.setup not in self._failed_setups and not working_setup:
                    failures, working_setup = (failures if not recipe.setup else []), recipe.setup
                failures.append(failure)
                continue
            if failures:
                entry = Entry(RecipeWorked(recipe), f"{self._job.run.id}/{self._job.record.seq}")
                await self._job.ledger.append(stream, [entry], producer=self._job.request.stage.service)
            return setup
        raise failures[0]

    async def _without_own_setup(self, setup: str | None) -> list[Recipe]:
        projects = [project for project in self._projects if not project.build_needs_setup]
        found = [await asyncio.to_thread(recipe_of, projects, strict=strict) for strict in (True, False)]
        return [Recipe(setup, build) for build in self._builds(*(recipe.build for recipe in found))]

    def _builds(self, *detected: str | None) -> list[str | None]:
        """A build that was only detected may fail where the tests have no need of it."""
        return [self._given.build or None] if self._given.build is not None else list(dict.fromkeys((*detected, None)))

    async def _lack(self, step: str, projects: Sequence[Ecosystem]) -> tuple[str | None, bool]:
        """Why what is installed does not fit, and whether some of it does."""
        base, environment = self._job.run.workspace.base, self._given.following(Recipe())

        async def look(number: int, project: Ecosystem) -> Outcome:
            script = await asyncio.to_thread(project.probe)
            return await self._job.execute(
                f"{step}-{number}", Command(base, environment, project.in_folder(script), _PROBE_S)
            )

        outcomes = list(
            zip(projects, await asyncio.gather(*(look(*each) for each in enumerate(projects))), strict=True)
        )
        lacks = await asyncio.to_thread(lambda: [it.lacks(seen.exit_status, seen.output) for it, seen in outcomes])
        lacking = (outcome for outcome, lack in zip(outcomes, lacks, strict=True) if lack)
        return next(filter(None, lacks), None), all(it.is_partly_installed(seen.output) for it, seen in lacking)

    def _stream(self, recipes: Iterable[Recipe]) -> str:
        files = [project.read(name) for project in self._projects for name in (*project.manifests, *project.lock_files)]
        return f"recipes/{digest(msgspec.json.encode((self._job.run.started.repo, self._given, list(recipes), files)))}"

    async def _recall(self, stream: str) -> Recipe | None:
        """The one that worked after others had failed, so that those are not run again."""

        async def look_up() -> list[Recipe]:
            events = (record.event for record in await self._job.ledger.history(stream))
            return [event.recipe for event in events if isinstance(event, RecipeWorked)][-1:]

        return next(iter(await self._job.step(f"worked-{self._tries}", "effect", look_up, list[Recipe])), None)

    async def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            seq = self._job.record.seq
            await self._job.append(
                Entry(WorkBegun(self._job.redact(text)), f"{seq}/said{self._name}/{len(self._said)}", cause=seq)
            )
