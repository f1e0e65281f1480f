"""The runs behind one shard's outcome, each under a label."""

from collections.abc import Callable, Collection

from patchtrail_code.languages.file_roles import is_runnable_test
from patchtrail_contracts.base import Value
from patchtrail_contracts.test_results import TestRun, TestSetup
from patchtrail_contracts.workspace import Workspace
from patchtrail_runtime.job import Job
from patchtrail_testing import ids, run_tests
from patchtrail_testing.baseline import recall_part, remember_part
from patchtrail_testing.execute import suite_of
from patchtrail_testing.results import Statuses, red, statuses
from patchtrail_testing.runners import runner_for

#: More tests than this are named by their files, so that the command line stays short.
_MOST_NAMED = 400


class Scope(Value):
    """A part of the suite, in the terms of `run_tests`. With no field set, it is the whole."""

    targets: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    part: tuple[int, int] | None = None
    with_coverage: bool = False
    naming: tuple[str, ...] = ()
    among: tuple[str, ...] = ()


WHOLE = Scope()


class RunLog:
    """Nothing is run twice: a run that is asked for again only gets one more label."""

    def __init__(
        self,
        job: Job,
        setup: TestSetup,
        prefix: str = "",
        timeout_s: float | None = None,
        *,
        watched: tuple[str, ...] = (),
    ) -> None:
        self.job, self.setup, self._watched = job, setup, watched
        self.runs: dict[str, TestRun] = {}
        self._prefix, self._timeout_s = prefix, timeout_s
        self._done: dict[tuple[Workspace, Scope, bool, int | None], TestRun] = {}

    async def run(
        self,
        label: str,
        workspace: Workspace,
        scope: Scope,
        *,
        stop: bool = False,
        seed: int | None = None,
        timeout_s: float | None = None,
    ) -> TestRun:
        key = (workspace, scope, stop, seed)
        label = self._unused(label, self._done.get(key))
        if key not in self._done:
            self._done[key] = await run_tests(
                self.job,
                self._prefix + label,
                self.setup,
                workspace,
                scope.targets,
                only=scope.only or None,
                without=scope.without,
                part=scope.part,
                naming=scope.naming,
                among=scope.among,
                watched=self._watched,
                with_coverage=scope.with_coverage,
                stop_at_first_failure=stop,
                variables={"PYTHONHASHSEED": str(seed)} if seed else {},
                timeout_s=timeout_s or self._timeout_s,
            )
            if stop and not red(statuses(self._done[key])):
                self._done.setdefault((workspace, scope, False, seed), self._done[key])
        self.runs[label] = self._done[key]
        return self._done[key]

    async def on_base(self, label: str, scope: Scope, suffices: Callable[[Statuses], bool] | None = None) -> TestRun:
        """An earlier verdict's run serves if it `suffices`, which must mean that it only confirms what was seen now."""
        job, base = self.job, self.job.run.workspace.base
        key = (base, scope, False, None)
        if key in self._done:
            return await self.run(label, base, scope)
        name = self._prefix + self._unused(label, None)
        kept = await recall_part(job, name, self.setup, scope) if suffices else None
        if kept and suffices and suffices(statuses(kept)):
            self.runs[self._unused(label, None)] = kept
            return kept
        run = await self.run(label, base, scope)
        await remember_part(job, name, self.setup, scope, run)
        return run

    def sharing_runs(self, prefix: str) -> "RunLog":
        """A log with labels of its own. Neither repeats what the other has run."""
        other = RunLog(self.job, self.setup, prefix, self._timeout_s)
        other._done = self._done
        return other

    def stand_in(self, workspace: Workspace, scope: Scope, run: TestRun) -> None:
        """From now on, this is what a run of that scope gives."""
        self._done[workspace, scope, False, None] = run

    def files(self, tests: Collection[str]) -> Scope:
        """The least that holds the files of these tests, as the project's command collects them."""
        files = tuple(ids.files_of(tests))
        owners = [suite_of(self.setup, file) for file in files]
        suites = [owner[1] if owner else self.setup for owner in owners]
        if ids.EVERYTHING in files or not all(suite.selects or runner_for(suite).filters for suite in suites):
            return WHOLE
        return Scope(only=files)

    def alone(self, tests: Collection[str]) -> Scope:
        """The least that holds these tests."""
        named = tuple(sorted({ids.without_parameters(test) for test in tests}))
        is_nameable = all(
            ids.names_of(test) and is_runnable_test(file) and (owner := suite_of(self.setup, file)) and owner[1].selects
            for test, file in zip(named, map(ids.file_of, named), strict=True)
        )
        return Scope(targets=named) if is_nameable and len(named) <= _MOST_NAMED else self.files(tests)

    def _unused(self, label: str, run: TestRun | None) -> str:
        while label in self.runs and self.runs[label] is not run:
            label += "-more"
        return label
