"""The sandbox-runner's gRPC service."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec

from patchtrail_contracts.rpc import sandbox_pb2 as pb
from patchtrail_contracts.rpc import sandbox_pb2_grpc
from patchtrail_contracts.sandbox import Command
from patchtrail_ledger.rpc import Endpoint, serving
from patchtrail_sandbox.backends import choose
from patchtrail_sandbox.named_variables import run_with_variables
from patchtrail_sandbox.policy import Policy, read_policy
from patchtrail_sandbox.runner import Runner
from patchtrail_workspace.folders import holding
from patchtrail_workspace.trees import Trees


class _Service:
    def __init__(self, trees: Trees, cache: Path, bwrap: Path | None, policy: Policy | None) -> None:
        self._trees, self._cache, self._bwrap, self._policy = trees, cache, bwrap, policy
        self._runner: Runner | None = None
        self._untrusted: Runner | None = None
        self._in_force = Policy()
        self._choosing = asyncio.Lock()

    async def Probe(self, request: pb.ProbeRequest, context: object) -> pb.ProbeReply:
        return pb.ProbeReply(sandbox=(await self._ready()).backend.name)

    async def Run(self, request: pb.RunRequest, context: object) -> pb.RunReply:
        runner = await self._ready()
        command = msgspec.msgpack.decode(request.command, type=Command)
        policy = self._in_force
        if command.environment.is_untrusted and (policy.variables or policy.setup_variables):
            # It has a cache of its own, because a setup may leave its variables in what it builds.
            policy, cache = policy.replace(variables=(), setup_variables=()), self._cache / "untrusted"
            runner = self._untrusted = self._untrusted or Runner(runner.backend, policy, self._trees, cache)
        with holding():
            outcome = await run_with_variables(runner, self._trees, policy, command)
        return pb.RunReply(outcome=msgspec.msgpack.encode(outcome))

    async def aclose(self) -> None:
        for runner in filter(None, (self._runner, self._untrusted)):
            await runner.aclose()

    async def _ready(self) -> Runner:
        """A failure is not remembered, so a sandbox that has been mended needs no restart."""
        async with self._choosing:
            if not self._runner:
                policy = self._policy or read_policy()
                self._in_force = policy
                self._runner = Runner(await choose(self._bwrap, policy), policy, self._trees, self._cache)
            return self._runner


@asynccontextmanager
async def serve_sandbox(
    endpoint: Endpoint, trees: Trees, cache: Path, *, bwrap: Path | None, policy: Policy | None = None
) -> AsyncIterator[None]:
    """Starts even where no sandbox works; each call then says why. With no `policy`, the environment gives it."""
    service = _Service(trees, cache.absolute(), bwrap, policy)
    try:
        async with serving(endpoint, sandbox_pb2_grpc.add_SandboxServicer_to_server, service):
            yield
    finally:
        await service.aclose()
