"""Takes a small project and a patch through the tester's four stages, on the real ledger and sandbox."""

from types import SimpleNamespace

import pytest

from patchtrail_contracts.artifacts import Analysis, Diagnosis, Issue
from patchtrail_contracts.events import (
    Analyzed,
    Answered,
    Asked,
    Candidate,
    Diagnosed,
    PatchApplied,
    Reopened,
    Requested,
)
from patchtrail_contracts.failure import Failure
from patchtrail_contracts.sandbox import Environment
from patchtrail_contracts.settings import Settings
from patchtrail_contracts.stages import Stage
from patchtrail_runtime.job import Job
from patchtrail_services.tester.handler import HANDLERS
from patchtrail_testing import reproduce, run_tests
from patchtrail_workspace.objects import File
from tests.support.handler_harness import HandlerHarness
from tests.support.paths import SEARCH_PATH
from tests.support.repos import make_repo


class ProjectUnderTest:
    def __init__(self, resources, repo):
        self.resources, self.ledger, self.repo = resources, resources.ledger, repo

    async def start(self, *, kind="bug", issue="Adding is wrong", against=None, **settings):
        """`kind=None` starts a check of someone's patch."""
        against = against and self.ledger.keep(against)
        self.bench = await HandlerHarness(self.resources).start(
            self.repo,
            issue=Issue(issue, ""),
            settings=Settings(**settings),
            environment=Environment(str(self.repo), SEARCH_PATH, settings.get("setup")),
            candidate=None if kind else Candidate(self.ledger.keep_bytes(b""), against),
        )
        self.setup = await self.ledger.load((await self.handle(Stage.PREPARE)).setup)
        if kind:
            analysis = self.ledger.keep(Analysis(kind, "", "", (), (), "low"))
            await self.bench.given(Stage.ANALYZE, Analyzed(analysis, kind))
            await self.bench.given(Stage.DIAGNOSE, Diagnosed(self.ledger.keep(Diagnosis(()))))
        return self

    async def resume(self, test):
        """As if a person had answered a question with a new test command."""
        await self.bench.append(Asked(Failure("tester", "Which command?")))
        await self.bench.append(Answered(test=test))
        await self.bench.append(Reopened((Stage.PREPARE, Stage.SELECT, Stage.TEST, Stage.COMPARE)))
        await self.handle(Stage.PREPARE)

    async def handle(self, stage, node=None):
        return await self.bench.handle(stage, HANDLERS[stage], node)

    async def job(self, stage=Stage.DIAGNOSE):
        history = await self.bench.append(Requested(stage))
        return Job(self.resources, history, len(history))

    async def changes(self, files):
        files = {path: None if text is None else File(text.encode(), "100644") for path, text in files.items()}
        return await self.resources.trees.changes((await self.bench.run()).workspace, files)

    async def run(self, *targets, files=None, **options):
        job = await self.job()
        workspace = job.run.workspace.edited(await self.changes(files or {}))
        return await run_tests(job, "run", self.setup, workspace, targets, **options)

    async def reproduce(self, files, *targets):
        job = await self.job()
        workspace = job.run.workspace.edited(await self.changes(files))
        return await reproduce(job, "reproduce", self.setup, workspace, targets or list(files))

    async def freeze(self, files, *targets):
        found = await self.reproduce(files, *targets)
        assert found.problem is None, (found.problem, (await self.ledger.read(found.run.log)).decode())
        diagnosis = Diagnosis((), await self.changes(files), targets or tuple(files), found.run, found.must_pass)
        await self.bench.given(Stage.DIAGNOSE, Diagnosed(self.ledger.keep(diagnosis)))
        await self.apply(files, Stage.FREEZE)
        return diagnosis

    async def apply(self, files, stage=Stage.PATCH):
        await self.bench.given(stage, PatchApplied(await self.changes(files), self.ledger.keep_bytes(b"")))

    async def judge(self, files):
        await self.apply(files)
        await self.bench.append(Reopened((Stage.SELECT, Stage.TEST, Stage.COMPARE)))
        selected = await self.handle(Stage.SELECT)
        for shard in selected.shards:
            if (await self.handle(Stage.TEST, shard)).refuses:
                break
        compared = await self.handle(Stage.COMPARE)
        failure = compared.failure
        return SimpleNamespace(
            failure=failure,
            detail=(await self.ledger.read(failure.detail)).decode() if failure and failure.detail else "",
            report=await self.ledger.load(compared.report),
            selection=await self.ledger.load(selected.selection),
        )

    def give_file(self, monkeypatch, name, to_step):
        """Sandboxes share nothing, so chance is supplied from outside: a file that only some runs have."""
        execute = Job.execute

        def giving(job, step, command):
            return execute(job, step, command.replace(files=command.files | {name: b""}) if to_step(step) else command)

        monkeypatch.setattr(Job, "execute", giving)

    async def steps(self):
        """The names of the sandbox runs so far."""
        events = [record.event for record in await self.ledger.history(self.bench.id)]
        return [event.step for event in events if getattr(event, "kind", None) == "sandbox"]


@pytest.fixture
def project(resources, tmp_path):
    return lambda files: ProjectUnderTest(resources, make_repo(tmp_path / "repo", files))
