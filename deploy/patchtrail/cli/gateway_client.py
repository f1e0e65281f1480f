"""The CLI's REST client."""

import http.client
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar
from urllib.parse import quote, urlencode, urlsplit

import msgspec

from patchtrail_contracts.errors import BadInput, NotFound, Refused, Unavailable
from patchtrail_runtime.http_client import RequestFailed, http_request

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
        self._use_proxy = parts.hostname not in ("localhost", "127.0.0.1", "::1")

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
        content_type = "application/octet-stream" if isinstance(body, bytes) else "application/json"
        try:
            with http_request(
                method,
                f"{self.url}/v1{quote(path)}{'?' if given else ''}{given}",
                body if body is None or isinstance(body, bytes) else msgspec.json.encode(body),
                timeout_s=TIMEOUT_S,
                token=self.token,
                headers={"Content-Type": content_type, **headers},
                any_status=True,
                follow_redirects=False,
                use_proxy=self._use_proxy,
            ) as response:
                if response.status >= 300:
                    raise self._error(response.status, response.read())
                yield response
        except RequestFailed as error:
            raise Unavailable(f"The gateway at {self.url} cannot be reached ({error}); check that it runs.") from None

    def _error(self, status: int, content: bytes) -> Exception:
        try:
            detail = msgspec.json.decode(content)["detail"]
        except (msgspec.DecodeError, KeyError, TypeError):
            detail = f"The gateway at {self.url} answered {status}; see its log."
        return (Unavailable if status >= 502 else _ERRORS.get(status, BadInput))(detail)
