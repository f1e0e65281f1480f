"""One request to an OpenAI-compatible server, and what each kind of refusal means."""

import asyncio
import functools
import itertools
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime

import openai

from patchtrail_contracts.failure import FailureClass
from patchtrail_runtime.job import StageFailure

#: Generous, for a local model on a slow machine.
TIMEOUT_S = 1800
#: Pauses between tries after a server error or a lost connection.
BACKOFF_S = (0.5, 1, 2, 4, 8)
#: How long a rate limit is waited out, in all.
RATE_LIMIT_S = 600
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_NETWORK_CURE = (
    "check OPENAI_BASE_URL, HTTPS_PROXY and SSL_CERT_FILE; a local stack takes up the last two after `patchtrail down`"
)
_TOO_LONG = re.compile(r"context.(length|window|size)|too (long|large)|too many tokens|maximum.{0,20}tokens", re.I)


class PromptTooLong(Exception):
    pass


@functools.lru_cache(16)
def _client(base_url: str) -> openai.AsyncOpenAI:
    # The library would retry a time-out, and would not wait out a long Retry-After.
    return openai.AsyncOpenAI(
        base_url=base_url,
        api_key="none",
        max_retries=0,
        timeout=openai.Timeout(TIMEOUT_S, connect=5),
        # A proxy cannot reach this machine's loopback.
        http_client=openai.DefaultAsyncHttpxClient(mounts={f"all://{host}": None for host in _LOOPBACK}),
    )


async def complete(base_url: str, key: str | None, request: dict[str, object], headers: dict[str, str]) -> bytes:
    """The body of the server's answer. The request sets no optional parameter, so no server can refuse one."""
    headers = {**headers, "Authorization": f"Bearer {key or 'none'}"}
    pauses, waited = iter(BACKOFF_S), 0.0
    for tries in itertools.count(1):
        try:
            return await _client(base_url).post(
                "/chat/completions", body=request, cast_to=bytes, options={"headers": headers}
            )
        except openai.APIStatusError as error:
            status, said = error.status_code, " ".join(error.response.text.split())[:300]
            problem = f"answered {status}: {said}"
            if status == 413 or (status in (400, 422, 500) and _TOO_LONG.search(said)):
                raise PromptTooLong from None
            if status == 429 and "insufficient_quota" not in said:
                pause = _retry_after(error.response.headers) or next(pauses, None)
                waited += pause or 0
            else:
                pause = next(pauses, None) if status >= 500 or status in (408, 409) else None
            if status in (401, 403):
                problem = f"refused the key ({status}); check OPENAI_API_KEY. It said: {said}"
        except openai.APIConnectionError as error:
            slow = isinstance(error, openai.APITimeoutError) and "Connect" not in type(error.__cause__).__name__
            unreachable = f"cannot be reached ({error.__cause__!r}); {_NETWORK_CURE}"
            problem = f"gave no answer in {TIMEOUT_S} s" if slow else unreachable
            pause = None if slow else next(pauses, None)
        if pause is None or waited > RATE_LIMIT_S:
            tried = f" (tried {tries} times)" if tries > 1 else ""
            reason = f"The model server at {base_url} {problem}{tried}"
            raise StageFailure(reason, FailureClass.ENVIRONMENT, stop_reason="error")
        await asyncio.sleep(pause)
    raise AssertionError("unreachable")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """The standard header holds either seconds or a date. OpenAI and Azure have a finer one of their own."""
    after = headers.get("retry-after", "")
    try:
        if fine := headers.get("retry-after-ms"):
            seconds = float(fine) / 1000
        else:
            seconds = float(after) if after[:1].isdigit() else parsedate_to_datetime(after).timestamp() - time.time()
    except ValueError:
        return None
    return seconds if seconds > 0 else None
