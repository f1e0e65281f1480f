"""The sandbox-runner's gRPC service."""

import asyncio
import tempfile
from contextlib import AbstractAsyncContextManager
from pathlib import Path

import msgspec

from patchtrail_contracts.rpc import sandbox_pb2 as pb
from patchtrail_contracts.rpc import sandbox_pb2_grpc
from patchtrail_contracts.sandbox import SCRATCH, WORKSPACE, Command
from patchtrail_contracts.workspace import EXECUTABLE, SYMLINK
from patchtrail_ledger.objects import File
from patchtrail_ledger.rpc import Endpoint, serving
from patchtrail_ledger.trees import Trees
from patchtrail_sandbox.backends import choose


class _Service:
    def __init__(self, trees: Trees, bwrap: Path | None) -> None:
        self._trees, self._bwrap = trees, bwrap

    async def Probe(self, request: pb.ProbeRequest, context: object) -> pb.ProbeReply:
        return pb.ProbeReply(sandbox=(await choose(self._bwrap)).name)

    async def Run(self, request: pb.RunRequest, context: object) -> pb.RunReply:
        command = msgspec.msgpack.decode(request.command, type=Command)
        backend, base = await choose(self._bwrap), await self._trees.folder(command.workspace.tree)
        files = {f"{SCRATCH}/{name}": File(content) for name, content in command.files.items()}
        for change in command.workspace.changes:
            if file := await self._trees.file(change.after):
                files[f"{WORKSPACE}/{change.path}"] = file
        deleted = [change.path for change in command.workspace.changes if not change.after]
        with tempfile.TemporaryDirectory() as folder:
            for name in (WORKSPACE, SCRATCH, "/work"):
                Path(folder + name).mkdir()
            for name, file in files.items():
                place = Path(folder + name)
                place.parent.mkdir(parents=True, exist_ok=True)
                if file.mode == SYMLINK:
                    place.symlink_to(file.content.decode())
                else:
                    place.write_bytes(file.content)
                    place.chmod(0o755 if file.mode == EXECUTABLE else 0o644)
            outcome = await asyncio.to_thread(backend.run, command, base, Path(folder), deleted)
        return pb.RunReply(outcome=msgspec.msgpack.encode(outcome))


def serve_sandbox(
    endpoint: Endpoint, trees: Trees, cache: Path, *, bwrap: Path | None
) -> AbstractAsyncContextManager[None]:
    return serving(endpoint, sandbox_pb2_grpc.add_SandboxServicer_to_server, _Service(trees, bwrap))
