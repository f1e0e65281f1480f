"""What a pull request says of a reproduction that is not as it was first written."""

from contextlib import suppress

from patchtrail_contracts.errors import NotFound
from patchtrail_contracts.events import Diagnosed, RunStarted
from patchtrail_contracts.stages import FORK_POINTS, Stage
from patchtrail_contracts.workspace import FileChange, Workspace
from patchtrail_forge.pull_request.phrases import Phrases
from patchtrail_runtime.job import Job

#: A child that starts at one of these goes on with its parent's reproduction, or is told to mend it.
_CONTINUING = FORK_POINTS[FORK_POINTS.index(Stage.DIAGNOSE) :]


async def revision_of_reproduction(job: Job, words: Phrases) -> str:
    """The files decide, since a diagnosis that was redone often comes to the same tests. Empty if it did."""
    base = job.run.workspace.base
    final = base.edited((await job.ledger.load(job.run.result(Diagnosed).diagnosis)).changes)
    sentence = ""
    for diagnosed in await _diagnoses(job):
        # Retention may have dropped what an ancestor wrote.
        with suppress(NotFound):
            earlier = (await job.ledger.load(diagnosed.diagnosis)).changes
            if earlier and base.edited(earlier) != final:
                if not all([await _is_kept(job, change, final) for change in earlier]):
                    return words.rewritten
                sentence = words.extended
    return sentence


async def _diagnoses(job: Job) -> list[Diagnosed]:
    events, started = [record.event for record in job.history], job.run.started
    while (parent := started.parent) and parent.stage in _CONTINUING:
        inherited = [record.event for record in await job.ledger.history(parent.run)]
        if not (inherited and isinstance(inherited[0], RunStarted) and inherited[0].snapshot == started.snapshot):
            break
        events, started = inherited + events, inherited[0]
    return [event for event in events if isinstance(event, Diagnosed) and not event.failure]


async def _is_kept(job: Job, change: FileChange, final: Workspace) -> bool:
    """Whether every line of the earlier file is still there, in its order."""
    earlier, now = await job.trees.file(change.after), await job.trees.read(final, change.path)
    if not (earlier and now):
        return earlier == now
    remaining = iter(now.content.splitlines())
    return all(line in remaining for line in earlier.content.splitlines())
