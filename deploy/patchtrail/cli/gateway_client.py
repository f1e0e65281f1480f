"""The CLI's REST client. It is on the standard library because every command pays for its import."""

import http.client
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import quote, urlencode, urlsplit

import msgspec

from patchtrail_contracts.errors import BadInput, NotFound, Refused, Unavailable

T = TypeVar("T")
TIMEOUT_S = 600
_ERRORS: dict[int, type[Exception]] = {404: NotFound, 409: Refused}


class Gateway:
    def __init__(self, url: str, token: str, *, local: bool) -> None:
        """`local` says that this is the user's own stack, which reads and writes their checkout by itself."""
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise BadInput(f"{url} is not a gateway's address; set PATCHTRAIL_URL to an http(s) URL.")
        self.url = url.rstrip("/")
        self.token = token
        self.local = local
        # No redirects are followed, so the token goes nowhere else; no TLS is set up unless it is needed.
        self._opener = urllib.request.OpenerDirector()
        handlers: list[urllib.request.BaseHandler] = [urllib.request.HTTPHandler()]
        if parts.hostname not in ("localhost", "127.0.0.1", "::1"):
            handlers.append(urllib.request.ProxyHandler())
        if parts.scheme == "https":
            handlers.append(urllib.request.HTTPSHandler())
        for handler in handlers:
            self._opener.add_handler(handler)

    def get(self, path: str, answer: type[T], **query: str | int | None) -> T:
        return self.send("GET", path, answer, query=query)

    def send(
        self,
        method: str,
        path: str,
        answer: type[T],
        body: object = None,
        *,
        query: Mapping[str, str | int | None] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> T:
        """Bytes go and come as they are, and anything else as JSON."""
        with self._open(method, path, body, query or {}, headers or {}) as response:
            content = response.read()
        return content if answer is bytes else msgspec.json.decode(content, type=answer)  # type: ignore[return-value]

    def events(self, run_id: str, after: int) -> Iterator[dict[str, Any]]:
        with self._open("GET", f"/runs/{run_id}/events", None, {}, {"Last-Event-ID": str(after)}) as response:
            for line in response:
                if line.startswith(b"data: ") and line.endswith(b"\n"):
                    yield msgspec.json.decode(line[len(b"data: ") :])

    @contextmanager
    def _open(
        self, method: str, path: str, body: object, query: Mapping[str, str | int | None], headers: Mapping[str, str]
    ) -> Iterator[http.client.HTTPResponse]:
        given = urlencode({name: value for name, value in query.items() if value is not None})
        request = urllib.request.Request(
            f"{self.url}/v1{quote(path)}{'?' if given else ''}{given}",
            body if body is None or isinstance(body, bytes) else msgspec.json.encode(body),
            {
                "Authorization": f"Bearer {self.token}",
                "Content-Type": "application/octet-stream" if isinstance(body, bytes) else "application/json",
                **headers,
            },
            method=method,
        )
        try:
            with self._opener.open(request, timeout=TIMEOUT_S) as response:
                if response.status >= 300:
                    raise self._error(response.status, response.read())
                yield response
        except (OSError, http.client.HTTPException) as error:
            raise Unavailable(f"The gateway at {self.url} cannot be reached ({error}); check that it runs.") from None

    def _error(self, status: int, content: bytes) -> Exception:
        try:
            detail = msgspec.json.decode(content)["detail"]
        except (msgspec.DecodeError, KeyError, TypeError):
            detail = f"The gateway at {self.url} answered {status}; see its log."
        return (Unavailable if status >= 502 else _ERRORS.get(status, BadInput))(detail)
