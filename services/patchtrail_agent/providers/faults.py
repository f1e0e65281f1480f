"""What each of the library's errors means, and what a person can do about it."""

import os
import re
import ssl
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic_ai import exceptions as errors

from patchtrail_agent.messages import ModelRequest
from patchtrail_agent.providers.call import TIMEOUT_S, TOOL_CALLS_CURE, Call, Fault, ModelError
from patchtrail_agent.providers.transport import Redirected
from patchtrail_contracts.providers import PROVIDERS
from patchtrail_contracts.redaction import redact

_AFTER_RESTART = "a local stack takes that up after `patchtrail down`"
# The library knows the vendors' words for this, but not those of every compatible server.
_TOO_LONG = re.compile(r"context.(length|window|size)|(prompt|input) is too long|too many tokens", re.I)
_NO_PICTURES = re.compile(r"image|vision|multi-?modal", re.I)
_NO_TOOLS = re.compile(r"support (tool|function)|tool.*(requires?|not supported)", re.I)


@contextmanager
def explained(call: Call, request: ModelRequest) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A malformed answer can fail anywhere in an SDK.
        said = " ".join(str(getattr(error, "body", None) or error).split())
        status = getattr(error, "status_code", None)
        fault, problem = _diagnosis(error, status, said, call, request)
        retry_after = _retry_after(error)
        problem = f"The model server at {call.endpoint.server.url} {problem}."
        raise ModelError(fault, problem, redact(said, call.credential.secrets())[:300], status, retry_after) from None


def _diagnosis(error: Exception, status: int | None, said: str, call: Call, request: ModelRequest) -> tuple[Fault, str]:
    provider, name = PROVIDERS[call.endpoint.provider], call.endpoint.name
    key = " or ".join(provider.key_variables)
    code = f" (HTTP {status})" if status else ""
    if any(isinstance(cause, Redirected) for cause in _causes(error)):
        return Fault.FINAL, f"redirects elsewhere, where the key is not sent; correct {provider.url_variable}"
    match error:
        case errors.ModelQuotaExceededError():
            return Fault.FINAL, f"says that the account has no credit left; add some, or set another {key}"
        case errors.ModelRateLimitError() | errors.ModelUnavailableError():
            return Fault.BUSY, f"is limiting the rate of calls, or is overloaded{code}; try again later"
        case errors.ModelAuthenticationError():
            return Fault.FINAL, f"refused the key{code}; set {key} to one that it accepts"
        case errors.ModelConnectionError():
            return _connection(error, provider.url_variable)
    if isinstance(error, errors.ModelContextWindowExceededError) or status == 413 or _TOO_LONG.search(said):
        return Fault.TOO_LONG, "finds the prompt too long"
    if request.images and _NO_PICTURES.search(said):
        return Fault.NO_PICTURES, f"shows {name} no pictures"
    if _NO_TOOLS.search(said):
        return Fault.NO_TOOLS, f"refuses tool calls for {name}; {TOOL_CALLS_CURE}"
    if isinstance(error, errors.ModelNotFoundError) and "model" in said.replace("model_name", "").lower():
        nearest = getattr(error, "suggested_model_id", None)
        return Fault.NO_MODEL, f"has no model `{name}`; name one that it has" + (
            f", such as {nearest}" if nearest else ""
        )
    if status in (404, 405):
        usual = ", which most often ends in /v1" if provider.url.endswith("/v1") else ""
        return Fault.FINAL, f"does not serve this API there{code}; correct {provider.url_variable}{usual}"
    if isinstance(error, errors.UserError) or (status and status < 500 and status not in (408, 409)) or status == 501:
        return Fault.REJECTED, f"refused the request{code}"
    return Fault.BROKEN, f"failed{code}; try again later, or correct {provider.url_variable}"


def _connection(error: errors.ModelConnectionError, url_variable: str) -> tuple[Fault, str]:
    causes = _causes(error)
    if any(isinstance(cause, ssl.SSLCertVerificationError) for cause in causes):
        cure = f"set SSL_CERT_FILE to its authority's certificate; {_AFTER_RESTART}"
        return Fault.FINAL, f"has a certificate that is not trusted; {cure}"
    if isinstance(error, errors.ModelTimeoutError) and error.phase == "read":
        return Fault.FINAL, f"was silent for {TIMEOUT_S} s; use a faster model or server"
    root = causes[-1]
    reason = os.strerror(root.errno or 0) if isinstance(root, ConnectionError) else str(root) or type(root).__name__
    cure = f"start it, correct {url_variable}, or check HTTPS_PROXY ({_AFTER_RESTART})"
    return Fault.BROKEN, f"does not answer ({reason}); {cure}"


def _causes(error: BaseException) -> list[BaseException]:
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    return causes


def _retry_after(error: Exception) -> float | None:
    """The library reads whole seconds, dates and Gemini's body, but gateways also send fractions."""
    header = (getattr(error, "headers", None) or {}).get("retry-after", "")
    return getattr(error, "retry_after", None) or (float(header) if re.fullmatch(r"\d+\.\d+", header) else None)
