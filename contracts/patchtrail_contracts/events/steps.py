"""What workers record on the way to a result."""

from typing import Literal

from patchtrail_contracts.artifacts import Prompt
from patchtrail_contracts.base import Blob, Event, Ref, Value

StepKind = Literal["model", "tool", "sandbox", "effect"]


class Usage(Value):
    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    #: What the calls count against a budget, and for how many of them the price had to be assumed.
    cost_usd: float = 0
    unpriced_calls: int = 0
    #: Like `cached_tokens`, a part of `input_tokens`.
    cache_write_tokens: int = 0
    #: A part of `output_tokens`.
    reasoning_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(getattr(self, field) + getattr(other, field) for field in self.__struct_fields__))


class StepRecorded(Event):
    """One effect of a handler, recorded before its result is used."""

    step: str
    kind: StepKind
    result: Blob
    seconds: float
    usage: Usage | None = None
    prompt: Ref[Prompt] | None = None


class WorkBegun(Event):
    """A line of progress that says what a handler is about to run, such as a setup command."""

    text: str


class CallProgressed(Event):
    """A model call that takes long is still under way. It is for people to watch, and nothing depends on it."""

    #: `retrying` follows a rate limit, an overload or a lost connection.
    activity: Literal["waiting", "reasoning", "writing", "retrying"]
    #: An estimate, of the reply so far.
    output_tokens: int = 0
    #: While retrying: the server's status, if it gave one, and the pause before the next try.
    status: int | None = None
    pause_s: float = 0


class PicturesRefused(Event):
    """A stage's model takes no pictures, so it works from the issue's text alone."""

    model: str
