"""Calls to a forge's REST API: the token, paging, rate limits and errors, written once."""

import functools
import itertools
import time
from asyncio import sleep, timeout, to_thread
from collections.abc import Callable, Coroutine, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import httpx2
import msgspec

from patchtrail_contracts.redaction import redact
from patchtrail_forge.port import ForgeError

T = TypeVar("T")
#: Gives the token to send, or "". It is passed the one that was just refused, if any, in case it can get another.
TokenSource = Callable[[str | None], Coroutine[None, None, str]]
TIMEOUT_S = 30
TRIES = 3
LONGEST_WAIT_S = 60
MAX_PAGES = 200
LONGEST_DOWNLOAD_S = 120
_ADVICE = {
    400: "correct what it names",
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
    def __init__(self, root: str, token: TokenSource, headers: Mapping[str, str], page_size: Mapping[str, int]) -> None:
        self._root = root
        self._token = token
        self._page_size = page_size
        self._headers = {"User-Agent": "patchtrail", **headers}

    async def call(
        self, method: str, path: str, answer: type[T], body: object = None, query: Mapping[str, str] = {}
    ) -> T:
        return self._decoded(await self._send(method, path, query, body), answer)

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
            may_go_on = more and (until_empty or len(items) < _number(reply, "x-total-count"))
            # GitLab drops what the token may not see after it has cut the pages, so an empty one need not be the last.
            if not (may_go_on or "next" in reply.links):
                return items
        raise ForgeError(f"{self._root}{path} has more than {MAX_PAGES} pages, which is more than is read.")

    async def last_bytes(self, path: str, limit: int) -> bytes:
        """The end of a file. The forge may redirect to its storage, and httpx sends no token to another origin."""
        url, tls, token = self._root + path, await to_thread(tls_context), await self._token(None)
        content = bytearray()
        try:
            async with (
                timeout(LONGEST_DOWNLOAD_S),
                httpx2.AsyncClient(timeout=TIMEOUT_S, verify=tls, follow_redirects=True) as client,
                client.stream("GET", url, headers=self._with(token)) as reply,
            ):
                if not reply.is_success:
                    await reply.aread()
                    raise self._error_for(reply, _rate_limit_wait(reply), token)
                async for chunk in reply.aiter_bytes():
                    content += chunk
                    del content[:-limit]
        except (httpx2.HTTPError, TimeoutError) as error:
            raise ForgeError(f"{url} cannot be downloaded ({type(error).__name__}); check the network.") from None
        return bytes(content)

    def _with(self, token: str) -> dict[str, str]:
        return self._headers | ({"Authorization": f"Bearer {token}"} if token else {})

    async def _send(self, method: str, path: str, query: Mapping[str, Any], body: object) -> httpx2.Response:
        url, tls, token = self._root + path, await to_thread(tls_context), await self._token(None)
        # A POST that may have arrived is never sent again here: its caller first checks whether it took effect.
        repeatable = method != "POST"
        async with httpx2.AsyncClient(timeout=TIMEOUT_S, verify=tls) as client:
            for attempt in itertools.count(1):
                try:
                    reply = await client.request(method, url, params=query, json=body, headers=self._with(token))
                except httpx2.RequestError as error:
                    failure = ForgeError(f"{url} cannot be reached ({type(error).__name__}); check the network.")
                    wait = attempt / 2 if repeatable else None
                else:
                    if reply.is_success:
                        break
                    if reply.status_code == 401 and attempt < TRIES and (fresh := await self._token(token)) != token:
                        token = fresh
                        continue
                    wait = _rate_limit_wait(reply)
                    failure = self._error_for(reply, wait, token)
                    if wait is None and repeatable and reply.is_server_error:
                        wait = attempt / 2
                if wait is None or wait > LONGEST_WAIT_S or attempt == TRIES:
                    raise failure
                await sleep(wait)
        return reply

    def _error_for(self, reply: httpx2.Response, wait: float | None, token: str) -> ForgeError:
        if wait is not None:
            cure = "try again then" if token else "set a token, which has a higher one"
            return ForgeError(f"The rate limit of {self._root} is spent for {wait:.0f} more seconds; {cure}.", 429)
        said = " ".join(redact(reply.text, [token]).split())[:200]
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
