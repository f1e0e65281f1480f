"""Commands that a model worked out where detection failed. They are kept in the repository's memory."""

from contextlib import suppress

import msgspec

from patchtrail_contracts.artifacts import Hint, Note
from patchtrail_contracts.base import Value
from patchtrail_contracts.events import Remembered
from patchtrail_contracts.sandbox import Recipe
from patchtrail_ledger import memory
from patchtrail_runtime.job import Job


class Commands(Value):
    """An empty `test` is the one that is detected."""

    setup: str = ""
    build: str = ""
    test: str = ""

    def recipe(self, job: Job) -> Recipe:
        """What a person has set still holds."""
        given = job.run.environment
        setup, build = (
            own if set_ is None else set_ for own, set_ in ((self.setup, given.setup), (self.build, given.build))
        )
        return Recipe(setup or None, build or None)


async def remember(job: Job, commands: Commands) -> None:
    entry = Remembered("commands", job.ledger.keep(Note(msgspec.json.encode(commands).decode())), run=job.run.id)
    key, producer = f"{job.run.id}/{job.record.seq}", job.request.stage.service
    await memory.remember(job.ledger, job.run.started.repo, [entry], key=key, producer=producer)


async def recall(job: Job) -> Commands | None:
    async def look_up() -> list[Hint]:
        return [hint for hint in await memory.entries(job.ledger, job.run.started.repo) if hint.kind == "commands"][:1]

    for hint in await job.step("remembered-commands", "effect", look_up, list[Hint]):
        with suppress(msgspec.DecodeError):  # A person can add an entry of any kind.
            return msgspec.json.decode(hint.text, type=Commands)
    return None
