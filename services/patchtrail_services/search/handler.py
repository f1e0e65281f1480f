"""Search ranks the files and symbols that an issue is about."""

import asyncio

from patchtrail_code.snapshot_index import code_index
from patchtrail_contracts.events import Analyzed, Recalled, Searched
from patchtrail_contracts.failure import FailureClass
from patchtrail_contracts.stages import Stage
from patchtrail_runtime.job import Handler, Job

FILES = 10
_WIDENING = (FailureClass.ROOT_CAUSE, FailureClass.TEST_SELECTION)


async def search(job: Job) -> Searched:
    run, load = job.run, job.ledger.load
    issue, analysis = await load(run.started.issue), await load(run.result(Analyzed).analysis)
    hints = await load(run.result(Recalled).hints)
    misses = [s.classified for s in run.failed_attempts if s.classified.kind in _WIDENING or not s.classified.sure]
    notes = [await load(note) for note in (*run.guidance, *(miss.lesson for miss in misses))]
    index = await code_index(job)
    findings = await asyncio.to_thread(
        index.search,
        issue.text,
        extra_terms=[*analysis.scope, *(note.text for note in notes)],
        hinted_paths=[path for hint in hints.entries for path in hint.paths],
        limit=FILES * (1 + len(misses)),
    )
    return Searched(job.ledger.keep(findings))


HANDLERS: dict[Stage, Handler] = {Stage.SEARCH: search}
