"""All services in a process that a test can kill: DATABASE_URL NATS_URL CACHE LISTENER_FD."""

import asyncio
import socket
import sys
import tempfile
from pathlib import Path

from patchtrail.local.servers.programs import bubblewrap
from patchtrail.local.services import local_services
from patchtrail_agent import model_call


async def main(database_url, nats_url, cache, listener):
    async with local_services(
        database_url=database_url,
        nats_url=nats_url,
        sockets=Path(tempfile.mkdtemp(dir=cache)),
        cache=Path(cache),
        listener=socket.socket(fileno=int(listener)),
        token="token",
        bwrap=bubblewrap(),
    ):
        print("ready", flush=True)
        await asyncio.to_thread(sys.stdin.read)


if __name__ == "__main__":
    # Word of a slow call is an event too, and would make the numbers of a run's events depend on the machine's load.
    model_call.PROGRESS_S = 3600
    asyncio.run(main(*sys.argv[1:]))
