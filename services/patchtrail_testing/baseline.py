"""Results on the base, kept in the ledger for as long as the tree, the command and the environment stay the same."""

from collections.abc import Sequence

import msgspec

from patchtrail_contracts.base import Value, digest
from patchtrail_contracts.events import BaseTested
from patchtrail_contracts.test_results import ShardRuns, TestRun, TestSetup
from patchtrail_ledger.client import Entry
from patchtrail_runtime.job import Job
from patchtrail_testing.execute import run_tests
from patchtrail_testing.ids import covers
from patchtrail_testing.results import exit_agrees, merged, passed, red, statuses


class Baseline:
    """The base's results for some test files.

    The cache can only confirm that nothing changed. Whatever is red or differs on the patch is run on the base anew,
    so that a stale entry can neither excuse a failure nor blame one.
    """

    def __init__(self, job: Job, name: str, setup: TestSetup, files: Sequence[str]) -> None:
        self._job, self._name, self._setup, self._files = job, name, setup, files
        self._cached: dict[str, TestRun] = {}
        self._fresh: list[TestRun] = []

    async def gather(self) -> None:
        """Run what the cache lacks. This need not wait for the patch's run."""
        self._cached = await self._job.step(f"{self._name}-cached", "effect", self._look_up, dict[str, TestRun])
        await self._run(self._name, [file for file in self._files if file not in self._cached])

    async def against(self, patched: TestRun) -> TestRun:
        after, before = statuses(patched), statuses(*self._cached.values())
        if self._cached and red(after):
            # The files run together, as on the patch, or a test that fails only on its own would be excused.
            await self._run(f"{self._name}-anew", self._files)
            return self._fresh[-1]
        differing = {test for test in before if before[test] != after.get(test)}
        stale = [file for file in self._cached if any(covers(file, test) for test in differing)]
        await self._run(f"{self._name}-anew", stale)
        kept: dict[str, TestRun] = {}
        for file, run in self._cached.items():
            if file not in stale:
                earlier = kept[run.log.blob].cases if run.log.blob in kept else ()
                kept[run.log.blob] = run.replace(cases=earlier + run.cases, exit_status=0)
        return await merged(self._job.ledger, [*kept.values(), *self._fresh])

    async def _look_up(self) -> dict[str, TestRun]:
        events = [record.event for record in await self._job.ledger.history(_stream(self._job, self._setup))]
        latest = {file: event.runs for event in events if isinstance(event, BaseTested) for file in event.files}
        wanted = {file: latest[file] for file in self._files if file in latest}
        runs = {ref: (await self._job.ledger.load(ref)).runs["base"] for ref in set(wanted.values())}
        return {
            file: runs[ref].replace(cases=tuple(case for case in runs[ref].cases if covers(file, case.id)))
            for file, ref in wanted.items()
        }

    async def _run(self, name: str, files: Sequence[str]) -> None:
        if not files:
            return
        job = self._job
        run = await run_tests(job, name, self._setup, job.run.workspace.base, files)
        self._fresh.append(run)
        if passed(statuses(run)):
            await _keep(job, name, self._setup, _stream(job, self._setup), files, run)


async def recall_part(job: Job, name: str, setup: TestSetup, part: Value) -> TestRun | None:
    """The latest run on the base of exactly this part of the suite."""

    async def look_up() -> TestRun | None:
        events = [record.event for record in await job.ledger.history(_stream(job, setup, part))]
        kept = next((event.runs for event in reversed(events) if isinstance(event, BaseTested)), None)
        return (await job.ledger.load(kept)).runs["base"] if kept else None

    if not setup.fingerprint:
        return None
    return await job.step(f"{name}-kept", "effect", look_up, TestRun | None)  # type: ignore[arg-type]


async def remember_part(job: Job, name: str, setup: TestSetup, part: Value, run: TestRun) -> None:
    if not run.aborted:
        await _keep(job, name, setup, _stream(job, setup, part), (), run)


async def _keep(job: Job, name: str, setup: TestSetup, stream: str, files: Sequence[str], run: TestRun) -> None:
    """Only a run that finished, and whose exit status agrees with its tests, is kept."""
    if setup.fingerprint and not run.limit and exit_agrees(run):
        event = BaseTested(tuple(files), job.ledger.keep(ShardRuns({"base": run})))
        entry = Entry(event, f"{job.run.id}/{job.record.seq}/{name}")
        await job.ledger.append(stream, [entry], producer=job.request.stage.service)


def _stream(job: Job, setup: TestSetup, *part: Value) -> str:
    return f"base-results/{digest(msgspec.json.encode((job.run.workspace.tree, setup, *part)))}"
