"""What a handler is given: its request, the run as it stood then, and effects that happen only once."""

import errno
import os
import shutil
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar, cast

import msgspec

from patchtrail_contracts.artifacts import Prompt
from patchtrail_contracts.base import Ref
from patchtrail_contracts.events import Reopened, Requested, Result, Retried, StepKind, StepRecorded, Usage
from patchtrail_contracts.failure import DISK_FULL, Failure, FailureClass, StopReason, activity
from patchtrail_contracts.fold import evolve, fold
from patchtrail_contracts.redaction import redact, secrets_in
from patchtrail_contracts.run import Run
from patchtrail_contracts.sandbox import Command, Origin, Outcome
from patchtrail_contracts.stages import Stage
from patchtrail_ledger.client import Entry, History, Ledger
from patchtrail_runtime import telemetry
from patchtrail_runtime.keyring import Keyring
from patchtrail_sandbox.client import Sandbox
from patchtrail_workspace.trees import Trees

T = TypeVar("T")
LONGEST_REASON = 600
#: A step of this name voids those before it.
_START_OVER = "start-over"
#: The steps of these stages say how the machine or the forge was, so a retry takes them again.
_NEVER_INHERITED = (Stage.AUTHORIZE, Stage.PREPARE, Stage.PUBLISH)
#: With less room than this, a command that complains of a full disk is believed.
_NEARLY_FULL_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Resources:
    """What the workers of one process share."""

    ledger: Ledger
    trees: Trees
    sandbox: Sandbox
    cache: Path
    keys: Keyring = field(default_factory=Keyring)
    #: Steps that were taken, and perhaps paid for, while the ledger could not be written. A redelivery records them.
    unrecorded: dict[tuple[str, int, str], StepRecorded] = field(default_factory=dict)


class StageFailure(Exception):
    """A handler gives up. The failure goes to the classifier, or with a `stop_reason` straight to the finalizer."""

    def __init__(
        self,
        reason: str,
        kind: FailureClass | None = None,
        *,
        detail: str = "",
        stop_reason: StopReason | None = None,
        retryable: bool = True,
        redo: Stage | None = None,
    ) -> None:
        super().__init__(reason)
        self.kind = kind
        self.detail = detail
        self.stop_reason = stop_reason
        self.retryable = retryable
        self.redo = redo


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
        self._steps = _inherited_steps(self.history)
        #: How many of the steps are model calls that an earlier run or request paid for.
        self.inherited_calls = sum(step.kind == "model" for step in self._steps.values())
        #: Whether all that the handler has done so far is to read such steps back.
        self.only_replayed = bool(self._steps)
        self._secrets = [*secrets_in(os.environ), *resources.keys.secrets()]
        self.catch_up(history)

    def catch_up(self, history: History) -> None:
        for record in history[self.latest.version :]:
            self.latest = evolve(self.latest, record)
            self.history.append(record)
            if isinstance(record.event, StepRecorded) and record.cause == self.record.seq:
                self.only_replayed = False
                _note_step(self._steps, record.event)

    async def record_held_steps(self) -> None:
        """Record what an earlier delivery of this request did while the ledger could not be written."""
        for place, step in list(self.resources.unrecorded.items()):
            if place == self._place(step.step):
                await self._record(step)

    async def start_over(self) -> None:
        """Void the inherited steps, so that the handler can be run again from its beginning."""
        self.inherited_calls = 0
        await self._record(StepRecorded(_START_OVER, "effect", self.ledger.keep_bytes(b"null"), 0))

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
            self.only_replayed = False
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
                await self._record(step)
        return msgspec.json.decode(await self.ledger.read(self._steps[name].result), type=result)

    async def execute(self, name: str, command: Command) -> Outcome:
        """Run a command in a fresh sandbox, as a step. Its output comes back redacted."""

        async def run() -> Outcome:
            await self.ledger.flush()
            outcome = await self.resources.sandbox.run(self._completed(command))
            if outcome.exit_status and DISK_FULL.search(outcome.output) and self._disk_is_full():
                # Recorded, it would pass for a fault of the patch, and a retry would read it back.
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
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

    async def _record(self, step: StepRecorded) -> None:
        self.resources.unrecorded[self._place(step.step)] = step
        await self.append(Entry(step, f"{self.record.seq}/{step.step}", cause=self.record.seq))
        self.resources.unrecorded.pop(self._place(step.step), None)

    def _place(self, step: str) -> tuple[str, int, str]:
        return self.run.id, self.record.seq, step

    def _disk_is_full(self) -> bool:
        return shutil.disk_usage(self.resources.cache).free < _NEARLY_FULL_BYTES

    def _completed(self, command: Command) -> Command:
        """With what only the run knows: its commit, and the values of its variables."""
        start, named = self.run.started.snapshot, command.environment.variables
        values = self.resources.keys.variables_for(named)
        if named and not values:
            raise Paused(f"A restart has forgotten {', '.join(named.names)}; resume from a shell where they are set.")
        origin = Origin(start.commit, start.branch, start.history, start.submodules)
        return command.replace(environment=command.environment.replace(origin=origin), variables=values)

    def _check_time(self) -> None:
        limit = self.run.settings.max_minutes
        if self.latest.seconds > limit * 60 and not (self.run.stopped or self.run.publishing):
            raise StageFailure(
                f"The run used up its {limit:g} minutes (max_minutes) while {activity(self.request.stage)}.",
                FailureClass.REPEATED,
                stop_reason="max_iterations",
            )


Handler = Callable[[Job], Awaitable[Result]]


def _inherited_steps(history: History) -> dict[str, StepRecorded]:
    """The steps that the work in the last event had recorded when the run paused, or failed and was retried."""
    request = cast(Requested, history[-1].event)
    recorded: dict[str, StepRecorded] = {}
    kept: dict[str, StepRecorded] = {}
    reopened = 0
    for record in history:
        match event := record.event:
            case Reopened() if event.stages:
                recorded, kept, reopened = {}, {}, record.seq
            case Retried() if request.stage in _NEVER_INHERITED:
                recorded, kept = {}, {}
            case Reopened() | Retried():
                kept = dict(recorded)
            case StepRecorded() if (cause := record.cause or 0) > reopened and history[cause - 1].event == request:
                _note_step(recorded, event)
    return kept


def _note_step(steps: dict[str, StepRecorded], step: StepRecorded) -> None:
    if step.step == _START_OVER:
        steps.clear()
    else:
        steps[step.step] = step
