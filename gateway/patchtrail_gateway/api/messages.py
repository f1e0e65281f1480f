"""Events and artifacts as they are sent: each with the name of its type, so that a client can tell them apart."""

import functools
import operator
from typing import Any, TypeVar

import msgspec

from patchtrail_contracts import events
from patchtrail_contracts.base import Artifact, Value, Versioned
from patchtrail_contracts.events import other_streams
from patchtrail_contracts.record import Record

V = TypeVar("V", bound=Versioned)


def _descendants(kind: type[V]) -> list[type[V]]:
    children = [child for child in kind.__subclasses__() if child.__module__.startswith("patchtrail_contracts.")]
    return [one for child in children for one in (child, *_descendants(child))]


def _tagged(kind: type[Versioned], suffix: str, fields: list[tuple[str, Any]]) -> type[msgspec.Struct]:
    name = kind.__name__
    return msgspec.defstruct(name + suffix, [("version", int), *fields], bases=(Value,), tag=name)


_ENVELOPE = [(field.name, field.type) for field in msgspec.structs.fields(Record) if field.name != "event"]
EVENTS = {kind: _tagged(kind, "Message", [*_ENVELOPE, ("event", kind)]) for kind in _descendants(events.Event)}
RUN_EVENTS = [kind for kind in EVENTS if kind is not events.Result and kind.__module__ != other_streams.__name__]
ARTIFACTS = {kind: _tagged(kind, "Artifact", [("data", kind)]) for kind in _descendants(Artifact)}

AnyEvent: Any = functools.reduce(operator.or_, (EVENTS[kind] for kind in RUN_EVENTS))
AnyArtifact: Any = functools.reduce(operator.or_, ARTIFACTS.values())


def event_message(record: Record[events.Event]) -> msgspec.Struct:
    return EVENTS[type(record.event)](record.event.VERSION, **msgspec.structs.asdict(record))


def artifact_message(artifact: Artifact) -> msgspec.Struct:
    return ARTIFACTS[type(artifact)](artifact.VERSION, artifact)
