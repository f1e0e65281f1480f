"""A pull request's text as it is sent: the description, what delivery has to add, and the gates."""

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from patchtrail_contracts.events import Described, Evaluated
from patchtrail_contracts.verdict import PullRequest
from patchtrail_forge.pull_request.gate_table import with_gates
from patchtrail_forge.pull_request.phrases import Phrases
from patchtrail_runtime.job import Job

#: GitHub refuses more than 65,536 characters, and the notes and gates need some of them.
LONGEST_DESCRIPTION = 56_000


async def pull_text(job: Job, words: Phrases, *notes: str) -> PullRequest:
    described = await job.ledger.load(job.run.result(Described).pull_request)
    body = "\n\n".join(filter(None, [shortened(described.body.rstrip(), words), *notes]))
    return described.replace(body=with_gates(body, job.run.records(Evaluated)[None]))


def shortened(body: str, words: Phrases) -> str:
    """The longest blocks lose their last pieces, so every section keeps its start."""
    if (excess := len(body) - LONGEST_DESCRIPTION) <= 0:
        return body
    lines = [f"{line}\n" for line in body.split("\n")]
    blocks = [_pieces(block) for block in SyntaxTreeNode(MarkdownIt().parse(body)).children]
    sizes = [sum(len(lines[number]) for piece in block for number in piece) for block in blocks]
    while excess > 0 and any(sizes):
        longest = sizes.index(max(sizes))
        for number in blocks[longest].pop():
            sizes[longest] -= len(lines[number])
            excess -= len(lines[number])
            lines[number] = ""
    return "".join([*lines, "\n", words.shortened])


def _pieces(block: SyntaxTreeNode) -> list[range]:
    """The lines that may go together. Without its fence, the text of a block of code would be read as Markdown."""
    if block.type.endswith("_list"):
        return [range(*item.map) for item in block.children if item.map]
    first, end = block.map or (0, 0)
    inner = range(first + 1, end - 1) if block.type == "fence" else range(first, end)
    return [range(number, number + 1) for number in inner]
