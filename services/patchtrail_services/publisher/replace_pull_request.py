"""The pull request of a send-back takes the place of the one that was sent back. Nothing is pushed by force."""

from typing import NamedTuple

from patchtrail_contracts.events import Published, SentBack
from patchtrail_contracts.run import Run
from patchtrail_contracts.settings import Target, Topic
from patchtrail_forge.port import OWN_MARK, Forge, Pull
from patchtrail_forge.pull_request.phrases import Phrases
from patchtrail_ledger.client import Ledger


class Earlier(NamedTuple):
    pull: Pull
    #: Whether it holds nothing but its run's commit.
    is_as_delivered: bool


async def earlier_pulls(ledger: Ledger, forge: Forge, run: Run, target: Target) -> list[Earlier]:
    """The open pull requests of all runs that send-backs connect with this one. A fork replaces none."""
    first = run
    while (parent := first.started.parent) and first.id in await _send_back_children(ledger, parent.run):
        first = await ledger.run(parent.run)
    family, found = [first.id], []
    for run_id in family:
        family += [child for child in await _send_back_children(ledger, run_id) if child not in family]
        published = (await ledger.run(run_id)).find(Published)
        if not (published and published.branch):
            continue
        if (pull := await forge.pull_from(target.source, published.branch, target.branch)) and pull.open:
            found.append(Earlier(pull, pull.head == published.commit))
    return found


async def supersede(forge: Forge, earlier: Earlier, new: int, reference: str, words: Phrases) -> None:
    """Comment on the earlier pull request and close it. It stays open if it has commits that the new one lacks."""
    topic, mark = Topic(earlier.pull.number, is_pull=True), f"{OWN_MARK} superseded by {new} -->"
    if not await forge.own_comment(topic, mark):
        told = words.superseded.format(pull=reference)
        await forge.add_comment(topic, f"{mark}\n{told} {'' if earlier.is_as_delivered else words.left_open}".strip())
    if earlier.is_as_delivered:
        await forge.close_pull(topic.number)


async def _send_back_children(ledger: Ledger, run_id: str) -> list[str]:
    return [record.event.child for record in await ledger.history(run_id) if isinstance(record.event, SentBack)]
