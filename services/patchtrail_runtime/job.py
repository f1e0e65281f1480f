"""What a handler is given: its request, the run as it stood then, and effects that happen only once."""

import os
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar, cast

import msgspec

from patchtrail_contracts.artifacts import Prompt
from patchtrail_contracts.base import Ref
from patchtrail_contracts.events import Reopened, Requested, Result, StepRecorded, Usage
from patchtrail_contracts.failure import Failure, FailureClass, StopReason
from patchtrail_contracts.fold import evolve, fold
from patchtrail_contracts.redaction import redact, secrets_in
from patchtrail_contracts.run import Run
from patchtrail_contracts.sandbox import Command, Outcome
from patchtrail_contracts.stages import Stage
from patchtrail_ledger.client import Entry, History, Ledger
from patchtrail_runtime import telemetry
from patchtrail_runtime.keyring import Keyring
from patchtrail_sandbox.client import Sandbox
from patchtrail_workspace.trees import Trees

T = TypeVar("T")
StepKind = Literal["model", "tool", "sandbox", "effect"]
LONGEST_REASON = 600


@dataclass(frozen=True)
class Resources:
    """What the workers of one process share."""

    ledger: Ledger
    trees: Trees
    sandbox: Sandbox
    cache: Path
    keys: Keyring = field(default_factory=Keyring)


class StageFailure(Exception):
    """A handler gives up. The failure goes to the classifier, or with a `stop_reason` straight to the finalizer."""

    def __init__(
        self, reason: str, kind: FailureClass | None = None, *, detail: str = "", stop_reason: StopReason | None = None
    ) -> None:
        super().__init__(reason)
        self.kind = kind
        self.detail = detail
        self.stop_reason = stop_reason


class Paused(Exception):
    """A handler cannot go on until a person supplies something. What it has recorded stays good."""


class Job:
    def __init__(self, resources: Resources, history: History, seq: int) -> None:
        self.resources = resources
        self.ledger = resources.ledger
        self.trees = resources.trees
        self.record = history[seq - 1]
        self.request = cast(Requested, self.record.event)
        #: The run when the request was made, so that a redelivered handler sees what the first one saw.
        self.run: Run = fold(history[:seq])
        #: The run and its events as last read, for limits and cancellation.
        self.latest = self.run
        self.history = history[:seq]
        self._steps = _steps_before_a_pause(self.history)
        self._secrets = [*secrets_in(os.environ), *resources.keys.secrets()]
        self.catch_up(history)

    def catch_up(self, history: History) -> None:
        for record in history[self.latest.version :]:
            self.latest = evolve(self.latest, record)
            self.history.append(record)
            if isinstance(record.event, StepRecorded) and record.cause == self.record.seq:
                self._steps[record.event.step] = record.event

    async def step(
        self,
        name: str,
        kind: StepKind,
        effect: Callable[[], Awaitable[T]],
        result: type[T],
        *,
        usage: Callable[[T], Usage] | None = None,
        prompt: Callable[[], Ref[Prompt]] | None = None,
    ) -> T:
        """Run `effect` unless a step of this name is on record, and return the recorded result either way.

        Names must be unique in a handler and the same on every delivery. If two workers race, the first append wins.
        """
        if name not in self._steps:
            self._check_time()
            with telemetry.step_span(self.run, self.request.stage.service, name, kind):
                began = time.monotonic()
                value = await effect()
                step = StepRecorded(
                    name,
                    kind,
                    self.ledger.keep_bytes(msgspec.json.encode(value)),
                    round(time.monotonic() - began, 4),
                    usage(value) if usage else None,
                    prompt() if prompt else None,
                )
                telemetry.step_done(self.request.stage.service, step)
                await self.append(Entry(step, f"{self.record.seq}/{name}", cause=self.record.seq))
        return msgspec.json.decode(await self.ledger.read(self._steps[name].result), type=result)

    async def execute(self, name: str, command: Command) -> Outcome:
        """Run a command in a fresh sandbox, as a step. Its output comes back redacted."""

        async def run() -> Outcome:
            await self.ledger.flush()
            outcome = await self.resources.sandbox.run(command)
            return outcome.replace(output=self.redact(outcome.output))

        return await self.step(name, "sandbox", run, Outcome)

    def failure(
        self, reason: str, kind: FailureClass | None = None, *, detail: str = "", redo: Stage | None = None
    ) -> Failure:
        """A failure owned by this service, for the `failure` of a result."""
        reason = self.redact(reason)
        if len(reason) > LONGEST_REASON:
            reason, detail = reason[:LONGEST_REASON] + "…", f"{reason}\n\n{detail}"
        kept = self.ledger.keep_bytes(self.redact(detail).encode()) if detail else None
        return Failure(self.request.stage.service, reason, kind, kept, redo)

    def redact(self, text: str) -> str:
        return redact(text, self._secrets)

    async def append(self, *entries: Entry, settles: tuple[int, ...] = ()) -> None:
        producer, trace = self.request.stage.service, self.record.trace
        self.catch_up(await self.ledger.append(self.run.id, entries, producer=producer, trace=trace, settles=settles))

    def _check_time(self) -> None:
        limit = self.run.settings.max_minutes
        if self.latest.seconds > limit * 60 and not (self.run.stopped or self.run.publishing):
            raise StageFailure(
                f"The run has used its {limit:g} minutes (max_minutes).",
                FailureClass.REPEATED,
                stop_reason="max_iterations",
            )


Handler = Callable[[Job], Awaitable[Result]]


def _steps_before_a_pause(history: History) -> dict[str, StepRecorded]:
    """The steps that the work in the last event had recorded when the run paused. A pause reopens no stage."""
    recorded: dict[str, StepRecorded] = {}
    kept: dict[str, StepRecorded] = {}
    for record in history:
        match event := record.event:
            case Reopened() if event.stages:
                recorded, kept = {}, {}
            case Reopened():
                kept = dict(recorded)
            case StepRecorded() if record.cause and history[record.cause - 1].event == history[-1].event:
                recorded[event.step] = event
    return kept
