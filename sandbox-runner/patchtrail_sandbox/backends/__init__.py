"""The sandboxes, and the choice between them."""

import asyncio
import tempfile
from pathlib import Path
from threading import Event

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.sandbox import WORKSPACE
from patchtrail_sandbox.backends.bubblewrap import Bubblewrap
from patchtrail_sandbox.network.registry_access import RegistryAccess
from patchtrail_sandbox.plan import Backend, Mount, Plan, View
from patchtrail_sandbox.policy import Policy, read_policy


async def choose(bwrap: Path | None, policy: Policy | None = None) -> Backend:
    """The first sandbox that the policy allows and that really runs a command."""
    policy = policy or read_policy()
    problems = []
    for kind in [policy.backend] if policy.backend else ["bwrap", "docker"]:
        try:
            return await asyncio.to_thread(_tried, kind, bwrap, policy)
        except BadInput as problem:
            problems.append(str(problem).removesuffix("."))
    raise BadInput(f"No sandbox works: {' / '.join(problems)}.")


def operator_mounts(policy: Policy) -> View:
    """The folders that the operator shows to every command."""
    return View(tuple(Mount(Path(folder), folder) for folder in policy.read_only))


def _tried(kind: str, bwrap: Path | None, policy: Policy) -> Backend:
    backend: Backend
    if kind == "docker":
        from patchtrail_sandbox.backends.docker import Docker

        backend = Docker(policy)
    elif bwrap:
        backend = Bubblewrap(bwrap, policy)
    else:
        raise BadInput("bubblewrap is missing; on Linux, install version 0.11 or later.")
    with tempfile.TemporaryDirectory() as empty:
        view = View((Mount(Path(empty), WORKSPACE, "layer"),)) + operator_mounts(policy)
        outcome = backend.run(Plan(view, "tar --version > written", timeout_s=30), Event())
    if outcome.exit_status:
        reason = outcome.limit or " ".join(outcome.output.split())
        raise BadInput(f"{backend.name} cannot run a command ({reason}); give it sh and tar, and room in its limits.")
    return RegistryAccess(backend, policy)
