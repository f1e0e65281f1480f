"""Runs that start from a real checkout and reach it through the publisher."""

import os

from patchtrail_contracts.artifacts import Issue
from patchtrail_contracts.checkout_writes import writes_to_apply, writes_towards
from patchtrail_contracts.events import Described, Evaluated, PatchApplied, RunStarted, WriteRequested
from patchtrail_contracts.sandbox import Environment
from patchtrail_contracts.settings import Delivery, Settings
from patchtrail_contracts.stages import Stage
from patchtrail_contracts.verdict import FIX_GATES, CommitSpec, Gate, PullRequest
from patchtrail_runtime.job import Job
from patchtrail_services.publisher.handler import handlers
from patchtrail_workspace.checkout import Checkout, perform
from patchtrail_workspace.objects import File
from tests.support.handler_harness import HandlerHarness

HANDLERS = handlers(perform)


def everything(folder, *, skip=()):
    """Each path under a folder, with its permissions and its bytes or its target."""
    return {
        str(path.relative_to(folder)): (
            path.lstat().st_mode,
            os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(),
        )
        for path in folder.rglob("*")
        if not str(path.relative_to(folder)).startswith(skip)
    }


class CheckoutRun(HandlerHarness):
    async def start(self, repo, mode="branch"):
        with Checkout(repo) as checkout:
            root, snapshot, author = str(checkout.root), checkout.snapshot(mode == "in_place"), checkout.author()
            await self.resources.trees.store(root, snapshot.tree, *checkout.pack(snapshot.tree, None))
        issue = self.resources.ledger.keep(Issue("Wrong", ""))
        await self.append(RunStarted(root, snapshot, issue, Settings(), Environment(), Delivery(mode), author))
        return self

    async def edit(self, files):
        files = {path: File(file) if isinstance(file, bytes) else file for path, file in files.items()}
        changes = await self.resources.trees.changes((await self.run()).workspace, files)
        await self.given(Stage.PATCH, PatchApplied(changes, self.resources.ledger.keep_bytes(b"")))
        return self

    async def write(self, purpose, merge=False):
        run = await self.run()
        target = run.workspace if purpose == "sync" else run.workspace.base
        writes = writes_to_apply(run) if purpose == "apply" else writes_towards(run, target)
        history = await self.append(WriteRequested(Stage.WRITE, purpose=purpose, writes=writes, merge=merge))
        result = await HANDLERS[Stage.WRITE](Job(self.resources, history, len(history)))
        await self.append(result, len(history))
        return result

    async def prove(self, failing=()):
        run, ledger = await self.run(), self.resources.ledger
        spec = CommitSpec(run.started.snapshot.commit, run.started.author, 1_700_000_000, "修复 it\n\n# Why\nBecause.")
        commit = await self.resources.trees.commit(run.workspace, spec)
        described = Described(ledger.keep(PullRequest("", "")), ledger.keep(spec), commit, ledger.keep_bytes(b""))
        await self.given(Stage.DESCRIBE, described)
        await self.given(Stage.EVALUATE, Evaluated({name: Gate(name not in failing, "") for name in FIX_GATES}))
        return commit

    async def publish(self):
        return await self.handle(Stage.PUBLISH, HANDLERS[Stage.PUBLISH])
