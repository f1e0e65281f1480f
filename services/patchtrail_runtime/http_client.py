"""The blocking HTTP client.

It is built on the standard library because every command pays for its import: with httpx2, `patchtrail show` takes
more than its 0.2 s.
"""

import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPException, HTTPResponse
from urllib.error import HTTPError


class RequestFailed(Exception):
    """The request could not be sent, or its answer could not be read."""

    def __init__(self, error: Exception) -> None:
        super().__init__(str(error))
        cause = getattr(error, "reason", error)
        #: The cause in a few words, none of which came from the server.
        self.reason: str = getattr(cause, "strerror", None) or type(cause).__name__


@contextmanager
def http_request(
    method: str,
    url: str,
    body: bytes | None = None,
    *,
    timeout_s: float,
    token: str | None = None,
    headers: Mapping[str, str] | None = None,
    any_status: bool = False,
    follow_redirects: bool = True,
    use_proxy: bool = True,
) -> Iterator[HTTPResponse]:
    """Give the response, with its body still unread. An error status raises RequestFailed unless `any_status` is set.

    The body is sent as JSON unless `headers` gives another type. The bearer `token` never follows a redirect.
    """
    usual = {"User-Agent": "patchtrail", "Content-Type": "application/json"}
    try:
        try:
            request = urllib.request.Request(url, body, {**usual, **(headers or {})}, method=method)
            if token:
                request.add_unredirected_header("Authorization", f"Bearer {token}")
            response = _opener(request.type, follow_redirects, use_proxy).open(request, timeout=timeout_s)
        except HTTPError as refusal:
            if not any_status:
                refusal.close()
                raise
            response = refusal
        except ValueError:
            # The library's own message would quote the token.
            raise RequestFailed(ValueError("the URL or the token is malformed")) from None
        with response:
            yield response
    except (OSError, HTTPException) as error:
        raise RequestFailed(error) from None


def _opener(scheme: str, follow_redirects: bool, use_proxy: bool) -> urllib.request.OpenerDirector:
    handlers = [
        urllib.request.ProxyHandler(None if use_proxy else {}),
        urllib.request.HTTPHandler(),
        urllib.request.UnknownHandler(),
        urllib.request.HTTPErrorProcessor(),
        urllib.request.HTTPDefaultErrorHandler(),
    ]
    if follow_redirects:
        handlers.append(urllib.request.HTTPRedirectHandler())
    # Setting up TLS is slow, so it is left out where it cannot be needed.
    if scheme == "https" or follow_redirects:
        handlers.append(urllib.request.HTTPSHandler())
    opener = urllib.request.OpenerDirector()
    for handler in handlers:
        opener.add_handler(handler)
    return opener
