from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Empty(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class NewEvent(_message.Message):
    __slots__ = ("key", "body", "service")
    KEY_FIELD_NUMBER: _ClassVar[int]
    BODY_FIELD_NUMBER: _ClassVar[int]
    SERVICE_FIELD_NUMBER: _ClassVar[int]
    key: str
    body: bytes
    service: str
    def __init__(self, key: _Optional[str] = ..., body: _Optional[bytes] = ..., service: _Optional[str] = ...) -> None: ...

class AppendRequest(_message.Message):
    __slots__ = ("stream", "expected", "events", "contents", "settles", "read_after")
    STREAM_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    CONTENTS_FIELD_NUMBER: _ClassVar[int]
    SETTLES_FIELD_NUMBER: _ClassVar[int]
    READ_AFTER_FIELD_NUMBER: _ClassVar[int]
    stream: str
    expected: int
    events: _containers.RepeatedCompositeFieldContainer[NewEvent]
    contents: _containers.RepeatedScalarFieldContainer[bytes]
    settles: _containers.RepeatedScalarFieldContainer[int]
    read_after: int
    def __init__(self, stream: _Optional[str] = ..., expected: _Optional[int] = ..., events: _Optional[_Iterable[_Union[NewEvent, _Mapping]]] = ..., contents: _Optional[_Iterable[bytes]] = ..., settles: _Optional[_Iterable[int]] = ..., read_after: _Optional[int] = ...) -> None: ...

class AppendReply(_message.Message):
    __slots__ = ("rows",)
    ROWS_FIELD_NUMBER: _ClassVar[int]
    rows: _containers.RepeatedCompositeFieldContainer[Row]
    def __init__(self, rows: _Optional[_Iterable[_Union[Row, _Mapping]]] = ...) -> None: ...

class ReadRequest(_message.Message):
    __slots__ = ("stream", "after", "wait_s")
    STREAM_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    WAIT_S_FIELD_NUMBER: _ClassVar[int]
    stream: str
    after: int
    wait_s: float
    def __init__(self, stream: _Optional[str] = ..., after: _Optional[int] = ..., wait_s: _Optional[float] = ...) -> None: ...

class Row(_message.Message):
    __slots__ = ("seq", "previous", "hash", "body")
    SEQ_FIELD_NUMBER: _ClassVar[int]
    PREVIOUS_FIELD_NUMBER: _ClassVar[int]
    HASH_FIELD_NUMBER: _ClassVar[int]
    BODY_FIELD_NUMBER: _ClassVar[int]
    seq: int
    previous: bytes
    hash: bytes
    body: bytes
    def __init__(self, seq: _Optional[int] = ..., previous: _Optional[bytes] = ..., hash: _Optional[bytes] = ..., body: _Optional[bytes] = ...) -> None: ...

class Rows(_message.Message):
    __slots__ = ("rows",)
    ROWS_FIELD_NUMBER: _ClassVar[int]
    rows: _containers.RepeatedCompositeFieldContainer[Row]
    def __init__(self, rows: _Optional[_Iterable[_Union[Row, _Mapping]]] = ...) -> None: ...

class ClaimRequest(_message.Message):
    __slots__ = ("stream", "seq", "worker", "lease_s")
    STREAM_FIELD_NUMBER: _ClassVar[int]
    SEQ_FIELD_NUMBER: _ClassVar[int]
    WORKER_FIELD_NUMBER: _ClassVar[int]
    LEASE_S_FIELD_NUMBER: _ClassVar[int]
    stream: str
    seq: int
    worker: str
    lease_s: float
    def __init__(self, stream: _Optional[str] = ..., seq: _Optional[int] = ..., worker: _Optional[str] = ..., lease_s: _Optional[float] = ...) -> None: ...

class ClaimReply(_message.Message):
    __slots__ = ("attempts",)
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    attempts: int
    def __init__(self, attempts: _Optional[int] = ...) -> None: ...

class Digests(_message.Message):
    __slots__ = ("digests",)
    DIGESTS_FIELD_NUMBER: _ClassVar[int]
    digests: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, digests: _Optional[_Iterable[str]] = ...) -> None: ...

class Contents(_message.Message):
    __slots__ = ("contents",)
    class ContentsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: bytes
        def __init__(self, key: _Optional[str] = ..., value: _Optional[bytes] = ...) -> None: ...
    CONTENTS_FIELD_NUMBER: _ClassVar[int]
    contents: _containers.ScalarMap[str, bytes]
    def __init__(self, contents: _Optional[_Mapping[str, bytes]] = ...) -> None: ...

class SnapshotPack(_message.Message):
    __slots__ = ("repo", "tree", "basis", "parts")
    REPO_FIELD_NUMBER: _ClassVar[int]
    TREE_FIELD_NUMBER: _ClassVar[int]
    BASIS_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    repo: str
    tree: str
    basis: str
    parts: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, repo: _Optional[str] = ..., tree: _Optional[str] = ..., basis: _Optional[str] = ..., parts: _Optional[_Iterable[str]] = ...) -> None: ...

class SnapshotQuery(_message.Message):
    __slots__ = ("repo", "tree")
    REPO_FIELD_NUMBER: _ClassVar[int]
    TREE_FIELD_NUMBER: _ClassVar[int]
    repo: str
    tree: str
    def __init__(self, repo: _Optional[str] = ..., tree: _Optional[str] = ...) -> None: ...

class SnapshotChain(_message.Message):
    __slots__ = ("packs",)
    PACKS_FIELD_NUMBER: _ClassVar[int]
    packs: _containers.RepeatedCompositeFieldContainer[SnapshotPack]
    def __init__(self, packs: _Optional[_Iterable[_Union[SnapshotPack, _Mapping]]] = ...) -> None: ...

class ViewQuery(_message.Message):
    __slots__ = ("view", "arguments")
    VIEW_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    view: str
    arguments: bytes
    def __init__(self, view: _Optional[str] = ..., arguments: _Optional[bytes] = ...) -> None: ...

class ViewAnswer(_message.Message):
    __slots__ = ("json",)
    JSON_FIELD_NUMBER: _ClassVar[int]
    json: bytes
    def __init__(self, json: _Optional[bytes] = ...) -> None: ...

class Webhook(_message.Message):
    __slots__ = ("id", "content", "hold_s", "attempts")
    ID_FIELD_NUMBER: _ClassVar[int]
    CONTENT_FIELD_NUMBER: _ClassVar[int]
    HOLD_S_FIELD_NUMBER: _ClassVar[int]
    ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    id: str
    content: bytes
    hold_s: float
    attempts: int
    def __init__(self, id: _Optional[str] = ..., content: _Optional[bytes] = ..., hold_s: _Optional[float] = ..., attempts: _Optional[int] = ...) -> None: ...
