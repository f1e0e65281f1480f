"""Frozen values, their versioned stored form, and references to stored content."""

import hashlib
from collections.abc import Iterator
from typing import Any, ClassVar, Generic, Self, TypeVar, dataclass_transform

import msgspec


@dataclass_transform(frozen_default=True, field_specifiers=(msgspec.field,))
class Value(msgspec.Struct, frozen=True):
    """An immutable struct."""

    def replace(self, **fields: Any) -> Self:
        return msgspec.structs.replace(self, **fields)


class Versioned(Value):
    """A value that is stored, and so must load in every later release.

    A new field with a default needs nothing more. Any other change raises `VERSION` and extends `upcast`.
    """

    VERSION: ClassVar[int] = 1

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if _STORED_TYPES.setdefault(cls.__name__, cls) is not cls:
            raise TypeError(f"two stored types are named {cls.__name__}")

    @classmethod
    def upcast(cls, version: int, fields: dict[str, Any]) -> dict[str, Any]:
        """Turn the fields of `version` into those of the next version."""
        raise UnknownFormat(f"{cls.__name__} has no upcast from version {version}")


_STORED_TYPES: dict[str, type[Versioned]] = {}


class Event(Versioned):
    """A fact in the ledger."""


class Artifact(Versioned):
    """A stage's output. Free text lives here and not in events, so it can be dropped without breaking the chain."""


A_co = TypeVar("A_co", bound=Artifact, covariant=True)


class Ref(Value, Generic[A_co]):
    """The SHA-256 of a stored artifact."""

    artifact: str


class Blob(Value):
    """The SHA-256 of stored bytes: a file's content, a diff, a log."""

    blob: str

    @classmethod
    def of(cls, content: bytes) -> "Blob":
        return cls(digest(content))


class Packed(Value):
    """The stored form of a versioned value."""

    type: str
    version: int
    data: msgspec.Raw


class UnknownFormat(ValueError):
    """Stored data that this release cannot read."""


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def pack(value: Versioned) -> Packed:
    return Packed(type(value).__name__, value.VERSION, msgspec.Raw(msgspec.json.encode(value)))


def unpack(packed: Packed) -> Versioned:
    kind = _STORED_TYPES.get(packed.type)
    if kind is None or packed.version > kind.VERSION:
        raise UnknownFormat(f"{packed.type} version {packed.version} was written by a newer Patchtrail; upgrade")
    if packed.version == kind.VERSION:
        return msgspec.json.decode(packed.data, type=kind)
    fields = msgspec.json.decode(packed.data)
    for version in range(packed.version, kind.VERSION):
        fields = kind.upcast(version, fields)
    return msgspec.convert(fields, kind)


def encode_artifact(artifact: Artifact) -> bytes:
    return msgspec.json.encode(pack(artifact))


def decode_artifact(content: bytes) -> Artifact:
    artifact = unpack(msgspec.json.decode(content, type=Packed))
    if not isinstance(artifact, Artifact):
        raise UnknownFormat(f"{type(artifact).__name__} is not an artifact")
    return artifact


def digest_in(reference: Ref[Artifact] | Blob) -> str:
    return reference.artifact if isinstance(reference, Ref) else reference.blob


def references(value: object) -> Iterator[Ref[Artifact] | Blob]:
    """Every piece of stored content that a value names directly."""
    match value:
        case Ref() | Blob():
            yield value
        case msgspec.Struct():
            yield from references(msgspec.structs.astuple(value))
        case dict():
            yield from references(tuple(value.values()))
        case tuple() | list():
            for item in value:
                yield from references(item)
