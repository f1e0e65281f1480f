"""How long a command takes in the sandbox on a real checkout, before and after its byte-code is cached.

python -m tests.benchmarks.sandbox_start CHECKOUT COMMAND
"""

import asyncio
import statistics
import sys
import tempfile
import time
from pathlib import Path

import uvloop

from patchtrail.local.servers.nats import Nats
from patchtrail.local.servers.postgres import Postgres
from patchtrail.local.servers.programs import bubblewrap
from patchtrail_contracts.sandbox import Command, Environment
from patchtrail_ledger.client import Ledger
from patchtrail_ledger.rpc import Endpoint
from patchtrail_ledger.server.service import serve_ledger
from patchtrail_sandbox.client import Sandbox
from patchtrail_sandbox.service import serve_sandbox
from patchtrail_workspace.trees import Trees
from tests.support.repos import store_head


async def measure(sandbox, command, label, times):
    seconds = []
    for _ in range(times):
        started = time.perf_counter()
        outcome = await sandbox.run(command)
        seconds.append(time.perf_counter() - started)
        assert outcome.exit_status == 0, outcome.output
    print(f"{label}: {statistics.median(seconds) * 1000:.0f} ms (median of {times})")


async def main(checkout, script, folder, postgres, nats):
    ledger_endpoint, endpoint = Endpoint(f"unix:{folder}/ledger"), Endpoint(f"unix:{folder}/sandbox")
    async with serve_ledger(ledger_endpoint, postgres.url, nats.url):
        ledger, sandbox = Ledger(ledger_endpoint), Sandbox(endpoint)
        trees = Trees(ledger, folder)
        command = Command(await store_head(trees, checkout), Environment(str(checkout)), script)
        await trees.folder(command.workspace.tree)
        async with serve_sandbox(endpoint, trees, folder, bwrap=bubblewrap()):
            await measure(sandbox, command.replace(script="true"), "first start", 1)
            await measure(sandbox, command, "without byte-code", 1)
            while any(folder.glob("bytecode/.*")):
                await asyncio.sleep(0.1)
            await measure(sandbox, command, "with byte-code", 3)
            await measure(sandbox, command.replace(script="true"), "start", 20)
        await sandbox.aclose()
        await ledger.aclose()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, Postgres(Path(name, "pg")) as postgres, Nats(Path(name, "bus")) as nats:
        uvloop.run(main(Path(sys.argv[1]).resolve(), sys.argv[2], Path(name), postgres, nats))
