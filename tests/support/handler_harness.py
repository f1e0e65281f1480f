"""Drives handlers one at a time on the real ledger and sandbox, with no orchestrator."""

import secrets

from patchtrail_contracts.artifacts import Issue
from patchtrail_contracts.events import Requested, RunStarted
from patchtrail_contracts.sandbox import Environment
from patchtrail_contracts.settings import Delivery, Identity, Settings, Snapshot
from patchtrail_ledger.client import Entry
from patchtrail_runtime.job import Job
from tests.support.repos import git, store_head


class HandlerHarness:
    def __init__(self, resources):
        self.resources = resources
        self.id = secrets.token_hex(6)

    async def start(self, repo, *, issue=None, **fields):
        """`fields` replace those of RunStarted."""
        base = await store_head(self.resources.trees, repo)
        started = RunStarted(
            repo=str(repo),
            snapshot=Snapshot(git(repo, "rev-parse", "HEAD").decode().strip(), base.tree, "main"),
            issue=self.resources.ledger.keep(issue or Issue("Something is wrong", "")),
            settings=Settings(),
            environment=Environment(checkout=str(repo)),
            delivery=Delivery("branch"),
            author=Identity("Test", "test@example.com"),
        )
        await self.append(started.replace(**fields))
        return self

    async def append(self, event, cause=None):
        return await self.resources.ledger.append(
            self.id, [Entry(event, secrets.token_hex(4), "", cause)], producer="test"
        )

    async def given(self, stage, result, node=None):
        """Record `result` as what a stage gave."""
        await self.append(result, len(await self.append(Requested(stage, node))))

    async def handle(self, stage, handler, node=None):
        """Request a stage, run its handler, and record and return the result."""
        history = await self.append(Requested(stage, node))
        result = await handler(Job(self.resources, history, len(history)))
        await self.append(result, len(history))
        return result

    async def run(self):
        return await self.resources.ledger.run(self.id)
