"""The commit of a pull request is signed in the checkout that the run started from, where the user's key is."""

import asyncio
from collections.abc import Callable

import msgspec

from patchtrail_contracts.errands import Errand, ErrandOutcome, SignCommit
from patchtrail_contracts.events import Described, StepRecorded
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.verdict import CommitSpec
from patchtrail_services.publisher.forges.remote import Remote
from patchtrail_services.shared.job import Job, StageFailure

#: Blocks while it does an errand in the checkout at the given path.
CarryOut = Callable[[str, Errand], ErrandOutcome]


async def signed(job: Job, spec: CommitSpec, remote: Remote, carry_out: CarryOut) -> CommitSpec:
    workspace, step = job.run.workspace, f"sign/{job.run.result(Described).commit}"
    # A second signature would be another commit than the one that an earlier request may have pushed.
    for record in job.history:
        if isinstance(record.event, StepRecorded) and record.event.step == step:
            return spec.but(signature=msgspec.json.decode(await job.ledger.read(record.event.result), type=str))

    async def sign() -> str:
        tree, pack = await job.trees.tree_id(workspace), await job.trees.commit_pack(workspace, spec)
        errand = SignCommit(tree, spec, pack, await asyncio.to_thread(remote.read_commit, spec.parent))
        outcome = await asyncio.to_thread(carry_out, job.run.started.repo, errand)
        if not outcome.signature:
            raise StageFailure(f"Nothing was pushed. {outcome.error}", FailureClass.ENVIRONMENT)
        return outcome.signature

    return spec.but(signature=await job.step(step, "effect", sign, str))
