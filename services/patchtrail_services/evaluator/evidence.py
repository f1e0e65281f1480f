"""A gate's view of the record. Whatever it reads, it cites."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from patchtrail_contracts.events import Result
from patchtrail_contracts.stages import Stage
from patchtrail_forge.pull_request.phrases import Count, Phrases
from patchtrail_runtime.job import Job

R = TypeVar("R", bound=Result)


class Unmet(Exception):
    """Why a gate does not pass. The sentence goes into a pull request as it is, so it holds none of a user's text."""


def require(condition: object, otherwise: str) -> None:
    if not condition:
        raise Unmet(otherwise)


def counted(sentence: str, **numbers: int) -> str:
    return sentence.format(**{name: Count(number) for name, number in numbers.items()})


class Evidence:
    def __init__(self, job: Job, words: Phrases) -> None:
        self.words = words
        self.job = job
        self.run = job.run
        self.load = job.ledger.load
        self.cited: set[int] = set()

    def each(self, stage: Stage, kind: type[R]) -> dict[str | None, R]:
        """The standing results of a stage, by node."""
        answers = self.run.records(Result, stage)
        self.cited.update(record.seq for record in answers.values())
        results = {node: record.event for node, record in self.run.records(kind, stage).items()}
        require(answers, "The run did not get this far.")
        require(len(results) == len(answers), f"The {stage} stage failed.")
        return results

    def one(self, stage: Stage, kind: type[R]) -> R:
        return self.each(stage, kind)[None]

    def require_current(self, stage: Stage) -> None:
        """A result that was asked for before the last edit speaks of some other patch."""
        last_edit = max((patch.seq for patch in self.run.patches), default=0)
        asked = [record.cause or 0 for record in self.run.records(Result, stage).values()]
        require(all(seq > last_edit for seq in asked), f"The patch changed after the {stage} stage.")


#: Gives the sentence that says why the gate passes, or raises Unmet.
Judge = Callable[[Evidence], Awaitable[str]]
