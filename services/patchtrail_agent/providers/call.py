"""How one model is to be called, and how a call can fail."""

import threading
from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from patchtrail_contracts.events import CallProgressed, Usage
from patchtrail_contracts.providers import Credential
from patchtrail_contracts.settings import Effort, ModelEndpoint, Price

#: How long a server may be silent. It is generous, for a local model on a slow machine.
TIMEOUT_S = 1800
CONNECT_S = 5
#: A proxy cannot reach these.
LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
#: Held while a thread imports an SDK, because two threads that import the same packages can deadlock.
IMPORTING = threading.Lock()
TOOL_CALLS_CURE = (
    "switch tool calls on in the server (vLLM: --enable-auto-tool-choice and the model's --tool-call-parser; "
    "llama.cpp: --jinja; Ollama: a model that is tagged `tools`)"
)


class Call(NamedTuple):
    endpoint: ModelEndpoint
    credential: Credential
    #: Requests with the same one are routed to the same cache.
    cache_key: str
    headers: dict[str, str]
    effort: Effort | None = None
    output_limit: int | None = None
    price: Price | None = None
    on_progress: Callable[[CallProgressed], None] = lambda _: None
    #: Told what a reply had used when it broke off, since providers charge for that.
    on_loss: Callable[[Usage], None] = lambda _: None


class Fault(Enum):
    #: A rate limit or an overload, which passes.
    BUSY = auto()
    #: A server error or a lost connection, which may pass.
    BROKEN = auto()
    TOO_LONG = auto()
    NO_PICTURES = auto()
    NO_TOOLS = auto()
    NO_MODEL = auto()
    #: The server did not like the request, and we cannot tell why.
    REJECTED = auto()
    #: Only a person can mend it.
    FINAL = auto()


class ModelError(Exception):
    """Its text says what happened and what to do. The server's own words are apart, because they may quote a key."""

    def __init__(
        self, fault: Fault, problem: str, said: str = "", status: int | None = None, retry_after: float | None = None
    ) -> None:
        super().__init__(problem)
        self.fault = fault
        self.said = said
        self.status = status
        self.retry_after = retry_after
