"""`doctor`'s questions to a server. What comes back is never repeated, since it may quote the secret."""

import json
import urllib.error
import urllib.request
from contextlib import suppress
from dataclasses import dataclass
from http.client import HTTPException
from urllib.parse import urlsplit

from patchtrail_contracts.errors import BadInput

ANSWER_SECONDS = 10
_LONGEST_ANSWER = 8 * 2**20


class Silent(BadInput):
    """The server took the connection, and gave no answer in time."""


@dataclass(frozen=True)
class Asked:
    base: str
    secret: str | None
    url_variable: str
    secret_variable: str

    def __str__(self) -> str:
        return urlsplit(self.base)._replace(query="", fragment="").geturl()

    def ask(self, path: str, body: object = None) -> tuple[int, str]:
        """The status and the text. Raises BadInput if there is no answer, or access is refused."""
        status, text = self._exchange(self._request(path, body))
        if status in (401, 403):
            raise BadInput(f"{self} refuses access (HTTP {status}); set {self.secret_variable} to one that it accepts.")
        if status >= 500 and status != 501 and body is None:
            raise BadInput(f"{self} is failing (HTTP {status}); try again later, or correct {self.url_variable}.")
        return status, text

    def _request(self, path: str, body: object) -> urllib.request.Request:
        is_plain = False
        with suppress(ValueError):
            parts = urlsplit(self.base)
            is_plain = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        if not is_plain or parts.username:
            raise BadInput(f"{self.url_variable} is not a plain address; write it as http(s)://HOST[:PORT][/PATH].")
        headers = {"User-Agent": "patchtrail", "Content-Type": "application/json"}
        request = urllib.request.Request(
            self.base.rstrip("/") + path, json.dumps(body).encode() if body else None, headers
        )
        if self.secret:
            if not (self.secret.isascii() and self.secret.isprintable()):
                raise BadInput(f"{self.secret_variable} holds a line break or another stray character; set it again.")
            request.add_unredirected_header("Authorization", f"Bearer {self.secret}")
        return request

    def _exchange(self, request: urllib.request.Request) -> tuple[int, str]:
        try:
            try:
                response = urllib.request.urlopen(request, timeout=ANSWER_SECONDS)
            except urllib.error.HTTPError as refusal:
                response = refusal
            with response:
                return response.status, response.read(_LONGEST_ANSWER).decode(errors="replace")
        except (OSError, HTTPException, ValueError) as error:
            reason = getattr(error, "reason", error)
            cause = getattr(reason, "strerror", None) or type(reason).__name__
            cure = "set SSL_CERT_FILE to its authority's certificate" if "CERTIFICATE" in cause else "start it"
            kind = Silent if isinstance(error, TimeoutError | HTTPException) else BadInput
            raise kind(f"{self} does not answer ({cause}); {cure}, or correct {self.url_variable}.") from None
