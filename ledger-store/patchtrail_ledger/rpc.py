"""gRPC as both of Patchtrail's APIs use it: a token, optional TLS, and errors that keep their meaning."""

import asyncio
import hmac
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any, TypeVar

import grpc

from patchtrail_contracts.errors import BadInput, Unavailable
from patchtrail_ledger.telemetry import served, trace_metadata

MAX_MESSAGE = 256 * 2**20
RETRY_FOR_S = 30
_LONGEST_DETAILS = 2000
_OPTIONS = [
    ("grpc.max_send_message_length", MAX_MESSAGE),
    ("grpc.max_receive_message_length", MAX_MESSAGE),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    # A container that is made anew has another address, which by default is not looked up for 30 s.
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    # A proxy in the environment is for the model and the forge, not for our own services.
    ("grpc.enable_http_proxy", 0),
    # Otherwise two servers would share a port without a word.
    ("grpc.so_reuseport", 0),
    # A host that vanishes closes no connection, and a call may rightly be silent for an hour, so ask.
    ("grpc.keepalive_time_ms", 30_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 10_000),
]

Reply = TypeVar("Reply")
Statuses = Mapping[type[Exception], grpc.StatusCode]


class WriteConflict(Exception):
    """The stream had moved past the expected version."""


@dataclass(frozen=True)
class Endpoint:
    """`address` is `host:port` or `unix:PATH`. For TLS a client needs `ca`, and a server `certificate` and `key`."""

    address: str
    token: str = field(default="", repr=False)
    ca: bytes | None = field(default=None, repr=False)
    certificate: bytes | None = field(default=None, repr=False)
    key: bytes | None = field(default=None, repr=False)


class Channel:
    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        if endpoint.ca:
            self.grpc = grpc.aio.secure_channel(endpoint.address, grpc.ssl_channel_credentials(endpoint.ca), _OPTIONS)
        else:
            self.grpc = grpc.aio.insecure_channel(endpoint.address, _OPTIONS)

    async def call(self, method: Callable[..., Awaitable[Reply]], request: object) -> Reply:
        """Every call is safe to repeat, so a short outage is waited out rather than losing what was paid for."""
        give_up = None
        metadata = (("authorization", f"Bearer {self._endpoint.token}"), *trace_metadata().items())
        while True:
            try:
                return await method(request, metadata=metadata)
            except grpc.aio.AioRpcError as error:
                match error.code():
                    case grpc.StatusCode.ABORTED:
                        raise WriteConflict(error.details()) from None
                    case grpc.StatusCode.FAILED_PRECONDITION | grpc.StatusCode.UNAUTHENTICATED:
                        raise BadInput(error.details()) from None
                    case grpc.StatusCode.UNAVAILABLE | grpc.StatusCode.CANCELLED:
                        give_up = give_up or time.monotonic() + RETRY_FOR_S
                        if time.monotonic() > give_up:
                            raise Unavailable(f"{self._endpoint.address}: {error.details()}") from None
                    case _:
                        raise RuntimeError(error.details()) from None
            await asyncio.sleep(0.1)


@asynccontextmanager
async def serving(
    endpoint: Endpoint, register: Callable[[Any, Any], None], service: object, statuses: Statuses | None = None
) -> AsyncIterator[None]:
    """Serve the capitalised methods of `service`. BadInput and Unavailable reach the caller as themselves."""
    statuses = {
        BadInput: grpc.StatusCode.FAILED_PRECONDITION,
        Unavailable: grpc.StatusCode.UNAVAILABLE,
        **(statuses or {}),
    }
    methods = {name: _guarded(getattr(service, name), endpoint, statuses) for name in dir(service) if name[0].isupper()}
    server = grpc.aio.server(options=_OPTIONS)
    register(SimpleNamespace(**methods), server)
    try:
        if endpoint.key and endpoint.certificate:
            credentials = grpc.ssl_server_credentials([(endpoint.key, endpoint.certificate)])
            server.add_secure_port(endpoint.address, credentials)
        else:
            server.add_insecure_port(endpoint.address)
    except RuntimeError:
        raise BadInput(f"Cannot listen on {endpoint.address}; give a free address of this host.") from None
    await server.start()
    try:
        yield
    finally:
        await server.stop(grace=0.2)


def _guarded(method: Callable[..., Awaitable[Reply]], endpoint: Endpoint, statuses: Statuses) -> Callable[..., Any]:
    expected = f"Bearer {endpoint.token}".encode()

    async def handle(request: object, context: Any) -> Reply:
        metadata = dict(context.invocation_metadata())
        offered = metadata.get("authorization", "")
        if endpoint.token and not hmac.compare_digest(offered.encode(), expected):
            await context.abort(
                grpc.StatusCode.UNAUTHENTICATED, "The service token is wrong; give all services the same."
            )
        try:
            with served(method.__name__, metadata):
                return await method(request, context)
        except Exception as error:
            status = next((code for kind, code in statuses.items() if isinstance(error, kind)), None)
            if status is None:
                logging.getLogger(__name__).exception("%s failed", method.__name__)
            await context.abort(status or grpc.StatusCode.INTERNAL, _details(error))
            raise

    return handle


def _details(error: Exception) -> str:
    """They travel in a header, where a byte may take three, and past 8 KiB the caller gets another error instead."""
    return str(error).encode(errors="replace")[:_LONGEST_DETAILS].decode(errors="ignore")
