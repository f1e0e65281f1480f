"""Reads a served process's placement from its variables. Each part asks only for the secrets that it needs."""

import re
import socket
import ssl
from collections.abc import Mapping, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from patchtrail.placement import GATEWAY, LEDGER, PARTS, SANDBOX, Placement
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.stages import SANDBOX_SERVICES, SERVICES
from patchtrail_gateway.limits import Limits
from patchtrail_ledger.rpc import Endpoint

SHORTEST_TOKEN = 16
DRAIN_S = 600
_HOST_AND_PORT = re.compile(r"([\w.-]+|\[[0-9a-fA-F:]+\]):(\d{1,5})", re.ASCII)


class Variables:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment

    def text(self, name: str, needed_as: str = "") -> str:
        value = self._environment.get(f"PATCHTRAIL_{name}", "").strip()
        if needed_as and not value:
            raise BadInput(f"PATCHTRAIL_{name} is not set; set it to {needed_as}.")
        return value

    def token(self, name: str) -> str:
        cure = f"a secret of {SHORTEST_TOKEN} or more ASCII characters, such as the output of `openssl rand -hex 24`"
        value = self.text(name, cure)
        if not re.fullmatch(rf"[!-~]{{{SHORTEST_TOKEN},}}", value):
            raise BadInput(f"PATCHTRAIL_{name} will not do as a token; set it to {cure}.")
        return value

    def number(self, name: str, least: int, most: int) -> int | None:
        value = self.text(name)
        if value and not (re.fullmatch(r"[0-9]{1,9}", value) and least <= int(value) <= most):
            raise BadInput(f"PATCHTRAIL_{name} cannot be {value!r}; set it to a whole number from {least} to {most}.")
        return int(value) if value else None

    def address(self, name: str, needed_as: str = "", *, unix: bool = True) -> str:
        value = self.text(name, needed_as)
        found = _HOST_AND_PORT.fullmatch(value)
        if value and not (found and int(found[2]) < 2**16) and not (unix and value.startswith("unix:")):
            raise BadInput(f"PATCHTRAIL_{name} cannot be {value!r}; give it as HOST:PORT.")
        return value

    def limits(self) -> Limits:
        return Limits.read(self._environment)

    def file(self, name: str) -> bytes | None:
        path = self.text(name)
        try:
            return Path(path).read_bytes() if path else None
        except OSError as error:
            raise BadInput(f"Cannot read {path} ({error.strerror}); correct PATCHTRAIL_{name}.") from None


def placement_of(names: Sequence[str], given: Variables, *, sockets: Path, cache: Path) -> Placement:
    if unknown := [name for name in names if name not in (*PARTS, "all")]:
        raise BadInput(f"There is no service {unknown[0]}; name `all` or some of {', '.join(PARTS)}.")
    parts = set(PARTS if "all" in names else names)
    token, tls = given.token("SERVICE_TOKEN"), _tls(given)

    def endpoint(part: str, address: str) -> Endpoint:
        if not address or address.startswith("unix:"):
            return Endpoint(address or f"unix:{sockets}/{part}", token)
        ca, certificate, key = (given.file(name) for name in ("TLS_CA", "TLS_CERT", "TLS_KEY"))
        if part in parts and ca and not key:
            raise BadInput(f"The {part} has no certificate for TLS; set PATCHTRAIL_TLS_CERT and PATCHTRAIL_TLS_KEY.")
        return Endpoint(address, token, ca, certificate, key)

    ledger = given.address("LEDGER_ADDRESS", "" if parts == set(PARTS) else "the ledger-store's HOST:PORT")
    sandbox = given.address("SANDBOX_ADDRESS", "the HOST:PORT to serve at" if parts == {SANDBOX} else "")
    if not sandbox and parts.intersection(SANDBOX_SERVICES):
        parts.add(SANDBOX)
    drain_s = given.number("DRAIN_SECONDS", 0, 86_400)
    return Placement(
        "+".join(names),
        tuple(part for part in PARTS if part in parts),
        endpoint(LEDGER, ledger),
        endpoint(SANDBOX, sandbox),
        cache,
        database_url=given.text("DATABASE_URL", "postgresql://USER:PASSWORD@HOST/DATABASE") if LEDGER in parts else "",
        nats_url=_nats_url(given) if parts & {LEDGER, *SERVICES} else "",
        nats_tls=tls,
        token=given.token("TOKEN") if GATEWAY in parts else "",
        allowed=_allowed(given),
        limits=given.limits() if GATEWAY in parts else Limits(),
        slots=given.number("SLOTS", 1, 256),
        drain_s=DRAIN_S if drain_s is None else drain_s,
    )


def listener_for(placement: Placement, given: Variables) -> socket.socket:
    """Bound at once, so that a taken port is reported before anything starts."""
    address = given.address("LISTEN", unix=False) or f"127.0.0.1:{8420 if GATEWAY in placement.parts else 0}"
    host, _, port = address.rpartition(":")
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host.strip("[]"), int(port)))
    except OSError as error:
        listener.close()
        raise BadInput(f"Cannot listen on {address} ({error.strerror}); change PATCHTRAIL_LISTEN.") from None
    return listener


def _nats_url(given: Variables) -> str:
    form = "nats://TOKEN@HOST:PORT or nats://USER:PASSWORD@HOST:PORT"
    url = given.text("NATS_URL", form)
    try:
        parsed = urlsplit(url)
        complete = parsed.scheme in ("nats", "tls") and parsed.username and parsed.hostname and parsed.port != 0
    except ValueError:
        complete = False
    if not complete:
        raise BadInput(f"PATCHTRAIL_NATS_URL must name the bus and its credentials; give it as {form}.")
    return url


def _tls(given: Variables) -> ssl.SSLContext | None:
    """What the bus is verified with. Making it also checks the files that gRPC gets."""
    ca, certificate, key = (given.file(name) for name in ("TLS_CA", "TLS_CERT", "TLS_KEY"))
    if not (ca or certificate or key):
        return None
    if not ca or bool(certificate) != bool(key):
        raise BadInput("TLS is half set up; set PATCHTRAIL_TLS_CA, and on a server also _TLS_CERT and _TLS_KEY.")
    try:
        if key:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(given.text("TLS_CERT"), given.text("TLS_KEY"), "")
        return ssl.create_default_context(cafile=given.text("TLS_CA"))
    except ssl.SSLError as error:
        raise BadInput(f"The PATCHTRAIL_TLS_ files cannot be used ({error}); give PEM files that match.") from None


def _allowed(given: Variables) -> tuple[str, ...]:
    places = tuple(place for part in given.text("ALLOW").split(",") if (place := part.strip()))
    if wrong := [place for place in places if not (place.startswith("/") or "://" in place)]:
        raise BadInput(
            f"PATCHTRAIL_ALLOW cannot hold {wrong[0]!r}; list absolute folders and URL prefixes, with commas."
        )
    return places
