"""Calls to a forge's REST API: the token, paging, rate limits and errors, written once."""

import functools
import itertools
import time
from asyncio import sleep, to_thread
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import httpx2
import msgspec

from patchtrail_contracts.redaction import redact
from patchtrail_forge.port import ForgeError

T = TypeVar("T")
TIMEOUT_S = 30
TRIES = 3
LONGEST_WAIT_S = 60
MAX_PAGES = 200
_ADVICE = {
    301: "it has moved, so use its new address",
    307: "it has moved, so use its new address",
    401: "check the token",
    403: "check what the token may do",
    404: "check the address, and that the token can see the repository",
    410: "it was deleted, or the repository has its issues turned off",
    422: "correct what it names",
}
tls_context = functools.cache(httpx2.create_ssl_context)


@contextmanager
def ignoring_access_denied() -> Iterator[None]:
    """Skip a request that this account may not make. A rate-limit error is still raised."""
    try:
        yield
    except ForgeError as error:
        if error.status not in (401, 403, 404):
            raise


class RestClient:
    def __init__(self, root: str, token: str | None, headers: Mapping[str, str], page_size: Mapping[str, int]) -> None:
        self._root = root
        self._token = token or ""
        self._page_size = page_size
        self._headers = {"User-Agent": "patchtrail", **headers} | (
            {"Authorization": f"Bearer {token}"} if token else {}
        )

    async def call(self, method: str, path: str, answer: type[T], body: object = None) -> T:
        return self._decoded(await self._send(method, path, {}, body), answer)

    async def find(self, path: str, answer: type[T]) -> T | None:
        try:
            return await self.call("GET", path, answer)
        except ForgeError as error:
            if error.status == 404:
                return None
            raise

    async def get_all_pages(
        self, path: str, item: type[T], query: Mapping[str, str] = {}, *, until_empty: bool = False
    ) -> list[T]:
        """All pages. They are asked for by number, so that no link can lead the token elsewhere."""
        items: list[T] = []
        for page in range(1, MAX_PAGES + 1):
            reply = await self._send("GET", path, {**query, **self._page_size, "page": page}, None)
            more = self._decoded(reply, list[item] | None) or []  # type: ignore[arg-type,valid-type]
            items += more
            if not more or not (until_empty or "next" in reply.links or len(items) < _number(reply, "x-total-count")):
                return items
        raise ForgeError(f"{self._root}{path} has more than {MAX_PAGES} pages, which is more than is read.")

    async def _send(self, method: str, path: str, query: Mapping[str, Any], body: object) -> httpx2.Response:
        url, tls = self._root + path, await to_thread(tls_context)
        # A POST that may have arrived is never sent again here: its caller first checks whether it took effect.
        repeatable = method != "POST"
        async with httpx2.AsyncClient(headers=self._headers, timeout=TIMEOUT_S, verify=tls) as client:
            for attempt in itertools.count(1):
                try:
                    reply = await client.request(method, url, params=query, json=body)
                except httpx2.RequestError as error:
                    failure = ForgeError(f"{url} cannot be reached ({type(error).__name__}); check the network.")
                    wait = attempt / 2 if repeatable else None
                else:
                    if reply.is_success:
                        break
                    wait = _rate_limit_wait(reply)
                    failure = self._error_for(reply, wait)
                    if wait is None and repeatable and reply.is_server_error:
                        wait = attempt / 2
                if wait is None or wait > LONGEST_WAIT_S or attempt == TRIES:
                    raise failure
                await sleep(wait)
        return reply

    def _error_for(self, reply: httpx2.Response, wait: float | None) -> ForgeError:
        if wait is not None:
            cure = "try again then" if self._token else "set a token, which has a higher one"
            return ForgeError(f"The rate limit of {self._root} is spent for {wait:.0f} more seconds; {cure}.", 429)
        said = " ".join(redact(reply.text, [self._token]).split())[:200]
        cure = _ADVICE.get(reply.status_code, "try again later")
        asked = f"{reply.request.method} {reply.url.copy_with(query=None)}"
        return ForgeError(f"The forge answered {reply.status_code} to {asked} ({said}); {cure}.", reply.status_code)

    def _decoded(self, reply: httpx2.Response, answer: type[T]) -> T:
        try:
            return msgspec.json.decode(reply.content, type=answer)
        except msgspec.DecodeError as error:
            raise ForgeError(f"{self._root} gave an unexpected answer ({error}); check PATCHTRAIL_FORGE.") from None


def _rate_limit_wait(reply: httpx2.Response) -> float | None:
    """In the order that GitHub documents; with no header to go by, it asks for a minute."""
    if reply.status_code not in (403, 429):
        return None
    if "retry-after" in reply.headers:
        return _number(reply, "retry-after")
    if reply.headers.get("x-ratelimit-remaining") == "0":
        return max(_number(reply, "x-ratelimit-reset") - time.time(), 1)
    return 60 if reply.status_code == 429 or "secondary rate limit" in reply.text else None


def _number(reply: httpx2.Response, header: str) -> int:
    value = reply.headers.get(header, "")
    return int(value) if value.isdecimal() else 0
