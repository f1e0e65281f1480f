"""The commit of a pull request is signed in the checkout that the run started from, where the user's key is."""

import asyncio
from collections.abc import Callable

import msgspec

from patchtrail_contracts.checkout_operations import CheckoutOperation, CheckoutOutcome, SignCommit
from patchtrail_contracts.events import Described, StepRecorded
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.verdict import CommitSpec
from patchtrail_forge.git_remote import Remote
from patchtrail_runtime.job import Job, StageFailure

#: Performs an operation in the checkout at the given path, and blocks until it is done.
PerformOperation = Callable[[str, CheckoutOperation], CheckoutOutcome]


async def signed(job: Job, spec: CommitSpec, remote: Remote, perform: PerformOperation) -> CommitSpec:
    workspace, step = job.run.workspace, f"sign/{job.run.result(Described).commit}"
    # A second signature would be another commit than the one that an earlier request may have pushed.
    for record in job.history:
        if isinstance(record.event, StepRecorded) and record.event.step == step:
            return spec.replace(signature=msgspec.json.decode(await job.ledger.read(record.event.result), type=str))

    async def sign() -> str:
        tree, pack = await job.trees.tree_id(workspace), await job.trees.commit_pack(workspace, spec)
        operation = SignCommit(tree, spec, pack, await asyncio.to_thread(remote.read_commit, spec.parent))
        outcome = await asyncio.to_thread(perform, job.run.started.repo, operation)
        if not outcome.signature:
            raise StageFailure(f"Nothing was pushed. {outcome.error}", FailureClass.ENVIRONMENT)
        return outcome.signature

    return spec.replace(signature=await job.step(step, "effect", sign, str))
