"""A pull request's text as it is sent: the description, what delivery has to add, and the gates."""

from patchtrail_contracts.events import Described, Evaluated
from patchtrail_contracts.verdict import PullRequest
from patchtrail_forge.pull_request.gate_table import with_gates
from patchtrail_forge.pull_request.phrases import Phrases
from patchtrail_runtime.job import Job

#: GitHub refuses more than 65,536 characters, and the notes and gates need some of them.
LONGEST_DESCRIPTION = 56_000


async def pull_text(job: Job, words: Phrases, *notes: str) -> PullRequest:
    described = await job.ledger.load(job.run.result(Described).pull_request)
    body = "\n\n".join(filter(None, [_shortened(described.body.rstrip(), words), *notes]))
    return described.replace(body=with_gates(body, job.run.records(Evaluated)[None]))


def _shortened(body: str, words: Phrases) -> str:
    """The longest blocks lose their last lines, so every section keeps its start."""
    blocks = [block.split("\n") for block in body.split("\n\n")]
    sizes, excess = [sum(len(line) + 1 for line in block) for block in blocks], len(body) - LONGEST_DESCRIPTION
    if excess <= 0:
        return body
    while excess > 0:
        longest = sizes.index(max(sizes))
        size = len(blocks[longest].pop()) + 1
        sizes[longest] -= size
        excess -= size
    return "\n\n".join([*("\n".join(block) for block in blocks), words.shortened])
