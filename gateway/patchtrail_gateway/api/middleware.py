"""Authentication, rate-limit and body-size middleware. It runs before any of the body is read."""

import hmac
import math
import re
import time
from typing import NamedTuple

from cachetools import LRUCache
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from patchtrail_contracts.base import digest
from patchtrail_contracts.errors import Unavailable
from patchtrail_contracts.report import NamedToken
from patchtrail_gateway import tokens
from patchtrail_gateway.api.problems import problem
from patchtrail_gateway.context import GatewayContext
from patchtrail_gateway.people import OPERATOR, acting_person
from patchtrail_workspace.folders import holding

MIB = 2**20
#: All else needs the token, so a new route is private until it is named here. A webhook checks its own signature.
PUBLIC = re.compile(r"/|/healthz|/static/.*|(/v1)?/webhooks(/.*)?")
#: No named token may use these.
OPERATORS = re.compile(r"/v1/(tokens|ledger)(/.*)?", re.DOTALL)
#: Posts that change nothing, which a read-only token may send. A replay's query would start a rerun.
QUESTIONS = re.compile(r"/v1/(why|stats|runs/\w+/replay)")
#: The largest body by path; the first match wins.
SIZES = {
    re.compile(r"/v1/(snapshots/.*|bundles.*|runs/\w+/errands/\d+)"): 512 * MIB,
    re.compile(r"/v1/(checks|reviews)|(/v1)?/webhooks.*"): 25 * MIB,
}
DEFAULT_SIZE = 4 * MIB
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Rate(NamedTuple):
    per_second: float
    burst: int


DEFAULT_RATE = Rate(200, 2000)


class AccessMiddleware:
    def __init__(self, app: ASGIApp, context: GatewayContext, rate: Rate) -> None:
        self._app = app
        self._context = context
        #: As last read, by their hashes.
        self._named: dict[str, NamedToken] = {}
        self._rate = rate
        # For each caller, the time until which its earlier requests have used up the rate.
        self._busy_until: LRUCache[tuple[str, bool], float] = LRUCache(10_000)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        limit = next((size for paths, size in SIZES.items() if paths.fullmatch(scope["path"])), DEFAULT_SIZE)
        try:
            await self._admit(scope, limit)
        except HTTPException as refusal:
            await problem(refusal.status_code, refusal.detail, refusal.headers)(scope, receive, send_with_headers)
        else:
            with holding():
                await self._app(scope, _limited(receive, limit), send_with_headers)

    async def _admit(self, scope: Scope, limit: int) -> None:
        headers = Headers(scope=scope)
        scheme, _, offered = headers.get("authorization", "").partition(" ")
        token = offered.strip().encode("latin-1") if scheme.lower() == "bearer" else b""
        is_operator = bool(token) and hmac.compare_digest(token, self._context.token.encode())
        # Callers without a token are counted separately, so they cannot use up the rate of others behind a proxy.
        self._count_request(((scope.get("client") or ("",))[0], is_operator or digest(token) in self._named))
        is_private = not PUBLIC.fullmatch(scope["path"])
        acting_person.set(OPERATOR if is_private and is_operator and not self._context.local else None)
        if is_private and not is_operator:
            named = await self._named_token(token)
            _require_permission(named, scope)
            acting_person.set(named.name)
            scope["token_hash"] = digest(token)
        if int(headers.get("content-length", 0)) > limit:
            raise _too_large(limit)
        if "\0" in scope["path"] or b"%00" in scope["query_string"]:
            raise HTTPException(422, "The URL holds a NUL; leave it out.")

    async def _named_token(self, token: bytes) -> NamedToken:
        if token.startswith(tokens.PREFIX.encode()) and not self._context.local:
            try:
                self._named = await tokens.by_hash(self._context.ledger)
            except Unavailable as error:
                raise HTTPException(503, str(error)) from None
        if named := self._named.get(digest(token)):
            return named
        detail = "The token is missing, wrong or revoked; set PATCHTRAIL_TOKEN."
        raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})

    def _count_request(self, caller: tuple[str, bool]) -> None:
        now, (per_second, burst) = time.monotonic(), self._rate
        booked = max(self._busy_until.get(caller, now), now) + 1 / per_second
        if (early := booked - now - burst / per_second) > 0:
            detail = f"More than {per_second:g} requests a second came from this address; slow down."
            raise HTTPException(429, detail, {"Retry-After": str(math.ceil(early))})
        self._busy_until[caller] = booked


def _require_permission(token: NamedToken, scope: Scope) -> None:
    if OPERATORS.fullmatch(scope["path"]):
        raise HTTPException(403, "Only the operator may do this; use the gateway's own PATCHTRAIL_TOKEN.")
    asks = scope["method"] == "POST" and QUESTIONS.fullmatch(scope["path"]) and not scope["query_string"]
    if token.read_only and not (scope["method"] in ("GET", "HEAD") or asks):
        raise HTTPException(403, f"The token of {token.name} is read-only; ask the operator for another.")


def _limited(receive: Receive, limit: int) -> Receive:
    """A body that does not declare its length is refused as soon as it passes the limit."""
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise _too_large(limit)
        return message

    return counting


def _too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"The body is larger than this route's {limit // MIB} MiB; make it smaller.")
