"""How services reach a sandbox-runner."""

import msgspec

from patchtrail_contracts.rpc import sandbox_pb2 as pb
from patchtrail_contracts.rpc import sandbox_pb2_grpc
from patchtrail_contracts.sandbox import Command, Outcome
from patchtrail_ledger.rpc import Channel, Endpoint


class Sandbox:
    def __init__(self, endpoint: Endpoint) -> None:
        self._channel = Channel(endpoint)
        self._stub = sandbox_pb2_grpc.SandboxStub(self._channel.grpc)

    async def aclose(self) -> None:
        await self._channel.grpc.close()

    async def probe(self) -> str:
        """The name of the sandbox in use. Raises BadInput if none works."""
        return str((await self._channel.call(self._stub.Probe, pb.ProbeRequest())).sandbox)

    async def run(self, command: Command) -> Outcome:
        """The workspace's contents must be in the ledger. Raises BadInput if the environment cannot be built."""
        reply = await self._channel.call(self._stub.Run, pb.RunRequest(command=msgspec.msgpack.encode(command)))
        return msgspec.msgpack.decode(reply.outcome, type=Outcome)
