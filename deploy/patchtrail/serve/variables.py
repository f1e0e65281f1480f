"""Reads a served process's placement from its variables. Each part asks only for the secrets that it needs."""

import socket
import ssl
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import msgspec

from patchtrail.placement import GATEWAY, LEDGER, PARTS, SANDBOX, Placement
from patchtrail_contracts.base import Value
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.stages import SANDBOX_SERVICES, SERVICES
from patchtrail_contracts.variables import Variable, not_set, read_variables
from patchtrail_gateway.limits import Limits
from patchtrail_ledger.rpc import Endpoint

_PORT = r"(\d{1,4}|[0-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5])"
_HOST_AND_PORT = rf"([\w.-]+|\[[0-9a-fA-F:]+\]):{_PORT}"
_NATS_URL = "nats://TOKEN@HOST:PORT or nats://USER:PASSWORD@HOST:PORT"

Token = Annotated[
    str,
    msgspec.Meta(pattern=r"^[!-~]{16,}$"),
    Variable("a secret of 16 or more ASCII characters, such as the output of `openssl rand -hex 24`", secret=True),
]
TcpAddress = Annotated[str, msgspec.Meta(pattern=rf"(?a)^{_HOST_AND_PORT}$"), Variable("HOST:PORT")]
GrpcAddress = Annotated[str, msgspec.Meta(pattern=rf"(?a)^(unix:|{_HOST_AND_PORT}$)"), Variable("HOST:PORT")]
FolderOrUrl = Annotated[str, msgspec.Meta(pattern=r"^/|://")]


class ServeVariables(Value):
    """The variables of every served process."""

    service_token: Token
    ledger_address: GrpcAddress = ""
    sandbox_address: GrpcAddress = ""
    listen: TcpAddress = ""
    database_url: str = ""
    nats_url: str = ""
    tls_ca: str = ""
    tls_cert: str = ""
    tls_key: str = ""
    allow: Annotated[tuple[FolderOrUrl, ...], Variable("absolute folders and URL prefixes, with commas")] = ()
    #: Zero stands for unset, and then each service has its own default.
    slots: Annotated[int, msgspec.Meta(ge=1, le=256), Variable("a whole number from 1 to 256")] = 0
    drain_seconds: Annotated[int, msgspec.Meta(ge=0, le=86_400), Variable("a whole number from 0 to 86400")] = 600
    wait_seconds: Annotated[int, msgspec.Meta(ge=1, le=86_400), Variable("a whole number from 1 to 86400")] = 120


class _GatewayVariables(Value):
    token: Token


def placement_of(names: Sequence[str], variables: Mapping[str, str], *, sockets: Path, cache: Path) -> Placement:
    if unknown := [name for name in names if name not in (*PARTS, "all")]:
        raise BadInput(f"There is no service {unknown[0]}; name `all` or some of {', '.join(PARTS)}.")
    parts = set(PARTS if "all" in names else names)
    given = read_variables(ServeVariables, variables)
    token, tls = given.service_token, _tls(given)

    def endpoint(part: str, address: str) -> Endpoint:
        if not address or address.startswith("unix:"):
            return Endpoint(address or f"unix:{sockets}/{part}", token)
        ca, certificate, key = _tls_files(given)
        if part in parts and ca and not key:
            raise BadInput(f"The {part} has no certificate for TLS; set PATCHTRAIL_TLS_CERT and PATCHTRAIL_TLS_KEY.")
        return Endpoint(address, token, ca, certificate, key)

    ledger, sandbox = given.ledger_address, given.sandbox_address
    if not ledger and parts != set(PARTS):
        raise not_set("PATCHTRAIL_LEDGER_ADDRESS", "the ledger-store's HOST:PORT")
    if not sandbox and parts == {SANDBOX}:
        raise not_set("PATCHTRAIL_SANDBOX_ADDRESS", "the HOST:PORT to serve at")
    if not sandbox and parts.intersection(SANDBOX_SERVICES):
        parts.add(SANDBOX)
    if LEDGER in parts and not given.database_url:
        raise not_set("PATCHTRAIL_DATABASE_URL", "postgresql://USER:PASSWORD@HOST/DATABASE")
    return Placement(
        "+".join(names),
        tuple(part for part in PARTS if part in parts),
        endpoint(LEDGER, ledger),
        endpoint(SANDBOX, sandbox),
        cache,
        database_url=given.database_url if LEDGER in parts else "",
        nats_url=_checked_nats_url(given.nats_url) if parts & {LEDGER, *SERVICES} else "",
        nats_tls=tls,
        token=read_variables(_GatewayVariables, variables).token if GATEWAY in parts else "",
        allowed=given.allow,
        limits=Limits.read(variables) if GATEWAY in parts else Limits(),
        slots=given.slots or None,
        drain_s=given.drain_seconds,
    )


def listener_for(placement: Placement, address: str) -> socket.socket:
    """Bound at once, so that a taken port is reported before anything starts."""
    address = address or f"127.0.0.1:{8420 if GATEWAY in placement.parts else 0}"
    host, _, port = address.rpartition(":")
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host.strip("[]"), int(port)))
    except OSError as error:
        listener.close()
        raise BadInput(f"Cannot listen on {address} ({error.strerror}); change PATCHTRAIL_LISTEN.") from None
    return listener


def _checked_nats_url(url: str) -> str:
    if not url:
        raise not_set("PATCHTRAIL_NATS_URL", _NATS_URL)
    try:
        parsed = urlsplit(url)
        complete = parsed.scheme in ("nats", "tls") and parsed.username and parsed.hostname and parsed.port != 0
    except ValueError:
        complete = False
    if not complete:
        raise BadInput(f"PATCHTRAIL_NATS_URL must name the bus and its credentials; give it as {_NATS_URL}.")
    return url


def _tls(given: ServeVariables) -> ssl.SSLContext | None:
    """The TLS context for NATS. Building it also checks the files that gRPC will use."""
    ca, certificate, key = _tls_files(given)
    if not (ca or certificate or key):
        return None
    if not ca or bool(certificate) != bool(key):
        raise BadInput("TLS is half set up; set PATCHTRAIL_TLS_CA, and on a server also _TLS_CERT and _TLS_KEY.")
    try:
        if key:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(given.tls_cert, given.tls_key, "")
        return ssl.create_default_context(cafile=given.tls_ca)
    except ssl.SSLError as error:
        raise BadInput(f"The PATCHTRAIL_TLS_ files cannot be used ({error}); give PEM files that match.") from None


def _tls_files(given: ServeVariables) -> Iterator[bytes | None]:
    for name, path in (("CA", given.tls_ca), ("CERT", given.tls_cert), ("KEY", given.tls_key)):
        try:
            yield Path(path).read_bytes() if path else None
        except OSError as error:
            raise BadInput(f"Cannot read {path} ({error.strerror}); correct PATCHTRAIL_TLS_{name}.") from None
