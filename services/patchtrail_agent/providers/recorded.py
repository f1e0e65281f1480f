"""Fetches the demo's recorded replies. They are kept in our own form, so the demo loads no provider's SDK."""

import asyncio

import msgspec

from patchtrail_agent.messages import ModelRequest, Reply
from patchtrail_agent.providers.call import Call, Fault, ModelError
from patchtrail_runtime.http_client import RequestFailed, http_request


async def complete(call: Call, request: ModelRequest) -> Reply:
    return await asyncio.to_thread(_fetch, call, request)


def _fetch(call: Call, request: ModelRequest) -> Reply:
    url, body = f"{call.endpoint.server.url}/recorded", msgspec.json.encode(request._asdict())
    try:
        with http_request(
            "POST", url, body, timeout_s=60, headers=call.headers, follow_redirects=False, use_proxy=False
        ) as response:
            return msgspec.json.decode(response.read(), type=Reply)
    except RequestFailed as error:
        raise ModelError(Fault.FINAL, f"The demo's replies are gone ({error}); run `patchtrail demo` again.") from None
