"""The HTTP client under the SDKs. It mends two answers that a reader of streams would take for an empty reply."""

from typing import Any

import httpx2
import msgspec

from patchtrail_agent.providers.call import CONNECT_S, LOOPBACK, TIMEOUT_S


class Redirected(httpx2.TransportError):
    """Following it would carry a key that is not in `Authorization` to another server."""


class _Client(httpx2.AsyncClient):
    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        options["follow_redirects"] = False
        response = await super().send(request, **options)
        if response.has_redirect_location:
            await response.aclose()
            raise Redirected(f"HTTP {response.status_code}")
        if response.status_code != 200 or "event-stream" in response.headers.get("content-type", ""):
            return response
        try:
            body = msgspec.json.decode(await response.aread(), type=dict[str, Any])
        except (msgspec.DecodeError, UnicodeDecodeError):
            return response
        if error := body.get("error"):
            code: Any = error.get("code") if isinstance(error, dict) else None
            return httpx2.Response(code if code in range(400, 600) else 502, json=body, request=request)
        if not isinstance(body.get("choices"), list):
            return response
        events = b"data: %s\n\ndata: [DONE]\n\n" % msgspec.json.encode(_as_chunk(body))
        return httpx2.Response(200, headers={"content-type": "text/event-stream"}, content=events, request=request)


def http_client() -> httpx2.AsyncClient:
    return _Client(
        timeout=httpx2.Timeout(TIMEOUT_S, connect=CONNECT_S), mounts={f"all://{host}": None for host in LOOPBACK}
    )


def _as_chunk(completion: dict[str, Any]) -> dict[str, Any]:
    """A whole chat completion, from a server that does not stream, as the one chunk of a stream."""
    for choice in completion["choices"]:
        choice["delta"] = choice.pop("message", None) or {}
        for index, call in enumerate(choice["delta"].get("tool_calls") or ()):
            call["index"] = index
            function = call.setdefault("function", {})
            if not isinstance(function.get("arguments"), str):
                function["arguments"] = msgspec.json.encode(function.get("arguments") or {}).decode()
    return completion | {"object": "chat.completion.chunk"}
