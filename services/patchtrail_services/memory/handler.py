"""Memory offers hints from earlier runs on the repository. They speed up the search and are never evidence."""

import re

from patchtrail_contracts.artifacts import Hint, Hints
from patchtrail_contracts.events import Recalled
from patchtrail_contracts.stages import Stage
from patchtrail_ledger import memory
from patchtrail_runtime.job import Handler, Job

MOST_HINTS = 5
SHARED_WORDS = 2


async def recall(job: Job) -> Recalled:
    issue = await job.ledger.load(job.run.started.issue)
    known = await memory.entries(job.ledger, job.run.started.repo) if job.run.settings.use_memory else []
    return Recalled(job.ledger.keep(Hints(relevant(known, issue.text))))


def relevant(known: list[Hint], issue: str) -> tuple[Hint, ...]:
    """Every preference, and the entries that have the most words in common with the issue."""
    words = _words(issue)
    overlap = {
        hint: len(words & _words(hint.text))
        for hint in known
        if hint.kind not in ("preference", "test_command", "commands")
    }
    related = sorted((hint for hint in overlap if overlap[hint] >= SHARED_WORDS), key=lambda hint: -overlap[hint])
    return (*(hint for hint in known if hint.kind == "preference"), *related[:MOST_HINTS])


def _words(text: str) -> set[str]:
    """Words long enough to be about something, and pairs of characters for scripts without spaces."""
    return {*re.findall(r"[^\W\d_]{5,}", text.lower()), *re.findall(r"(?=([\u3040-\u9fff]{2}))", text)}


HANDLERS: dict[Stage, Handler] = {Stage.RECALL: recall}
