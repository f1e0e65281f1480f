"""Downloads a file that was uploaded to a forge. An error's message is the reason why the file was not read."""

import asyncio
import re

import httpx2

from patchtrail_forge.port import ForgeError
from patchtrail_forge.rest_client import tls_context

TIMEOUT_S = 20
MAX_REDIRECTS = 3
NOT_AN_ATTACHMENT = "it is not one of the forge's own attachments"


async def download(url: str, site: str, token: str, limit: int, storage: re.Pattern[str] | None = None) -> bytes:
    """Only the forge's site is sent the token. `storage` matches the addresses of its other hosts."""
    try:
        tls = await asyncio.to_thread(tls_context)
        async with asyncio.timeout(TIMEOUT_S), httpx2.AsyncClient(verify=tls, timeout=None) as client:
            for _ in range(MAX_REDIRECTS + 1):
                on_site = url.startswith(f"{site}/")
                if not (on_site or (storage and storage.match(url))):
                    raise ForgeError("the forge keeps it on a host that is not its own")
                sent = {"Authorization": f"Bearer {token}"} if on_site and token else {}
                headers = {"User-Agent": "patchtrail", "Accept-Encoding": "identity", **sent}
                async with client.stream("GET", url, headers=headers) as reply:
                    if reply.is_success:
                        return await _first_bytes(reply, limit)
                    if not reply.next_request:
                        raise ForgeError(f"the forge answered {reply.status_code}", reply.status_code)
                    url = str(reply.next_request.url)
    except (httpx2.HTTPError, httpx2.InvalidURL, TimeoutError) as error:
        raise ForgeError(f"it could not be downloaded ({type(error).__name__})") from None
    raise ForgeError("the forge redirected too often")


async def _first_bytes(reply: httpx2.Response, limit: int) -> bytes:
    content = bytearray()
    async for chunk in reply.aiter_raw():
        content += chunk
        if len(content) > limit:
            break
    return bytes(content)
