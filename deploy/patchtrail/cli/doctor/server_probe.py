"""Sends `doctor`'s requests to a server. A response is never printed, since it may quote the secret."""

from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from patchtrail_contracts.errors import BadInput
from patchtrail_runtime.http_client import RequestFailed, http_request

ANSWER_SECONDS = 10
_LONGEST_ANSWER = 8 * 2**20


@dataclass(frozen=True)
class ServerProbe:
    base: str
    secret: str | None
    url_variable: str
    secret_variable: str

    def __str__(self) -> str:
        return urlsplit(self.base)._replace(query="", fragment="").geturl()

    def request(self, path: str) -> tuple[int, str]:
        """The status and the text. Raises BadInput if there is no answer, or access is refused."""
        self._check_variables()
        status, text = self._send(path)
        if status in (401, 403):
            raise BadInput(f"{self} refuses access (HTTP {status}); set {self.secret_variable} to one that it accepts.")
        if status >= 500 and status != 501:
            raise BadInput(f"{self} is failing (HTTP {status}); try again later, or correct {self.url_variable}.")
        return status, text

    def _check_variables(self) -> None:
        is_plain = False
        with suppress(ValueError):
            parts = urlsplit(self.base)
            is_plain = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        if not is_plain or parts.username:
            raise BadInput(f"{self.url_variable} is not a plain address; write it as http(s)://HOST[:PORT][/PATH].")
        if self.secret and not (self.secret.isascii() and self.secret.isprintable()):
            raise BadInput(f"{self.secret_variable} holds a line break or another stray character; set it again.")

    def _send(self, path: str) -> tuple[int, str]:
        url = self.base.rstrip("/") + path
        try:
            with http_request("GET", url, token=self.secret, timeout_s=ANSWER_SECONDS, any_status=True) as response:
                return response.status, response.read(_LONGEST_ANSWER).decode(errors="replace")
        except RequestFailed as error:
            cure = "set SSL_CERT_FILE to its authority's certificate" if "CERTIFICATE" in error.reason else "start it"
            raise BadInput(
                f"{self} does not answer ({error.reason}); {cure}, or correct {self.url_variable}."
            ) from None
