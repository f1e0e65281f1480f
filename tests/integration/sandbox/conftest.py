"""Every test that asks for `box` or `serve` runs once in each real sandbox."""

import os
import secrets
import shutil
from contextlib import asynccontextmanager

import pytest

from patchtrail.local.servers.programs import bubblewrap
from patchtrail_contracts.sandbox import Command, Environment, Origin
from patchtrail_contracts.workspace import Workspace
from patchtrail_ledger.rpc import Endpoint
from patchtrail_sandbox.client import Sandbox
from patchtrail_sandbox.policy import Policy
from patchtrail_sandbox.service import serve_sandbox
from tests.integration.sandbox.docker_engine import BORROWED, IMAGE, docker_engine
from tests.support.repos import make_repo, store_head


@pytest.fixture(scope="session")
def docker_address():
    if os.getuid() or not shutil.which("dockerd"):
        pytest.skip("A Docker engine needs dockerd and root.")
    with docker_engine() as address:
        yield address


@pytest.fixture(scope="module", params=["bwrap", pytest.param("docker", marks=pytest.mark.toolchain)])
def policy(request):
    if request.param == "bwrap":
        yield Policy(backend="bwrap")
        return
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOCKER_HOST", request.getfixturevalue("docker_address"))
        yield Policy(backend="docker", image=IMAGE, read_only=BORROWED, docker_network="host")


class SandboxRunner:
    def __init__(self, client, workspace, cache):
        self.client, self.workspace, self.cache = client, workspace, cache

    async def run(
        self,
        script,
        workspace: Workspace | None = None,
        *,
        checkout=None,
        path=None,
        setup=None,
        build=None,
        on_change=None,
        origin=None,
        **fields,
    ):
        environment = Environment(checkout and str(checkout), path, setup, build, on_change, origin=origin or Origin())
        return await self.client.run(Command(workspace or self.workspace, environment, script, **fields))


@pytest.fixture(scope="module")
def serve(policy, trees, sockets, tmp_path_factory):
    @asynccontextmanager
    async def served(**changes):
        endpoint, cache = Endpoint(f"unix:{sockets}/{secrets.token_hex(4)}"), tmp_path_factory.mktemp("runner")
        workspace = await store_head(trees, make_repo(tmp_path_factory.mktemp("repo"), {"README": "Hello\n"}))
        async with serve_sandbox(endpoint, trees, cache, bwrap=bubblewrap(), policy=policy.replace(**changes)):
            client = Sandbox(endpoint)
            try:
                yield SandboxRunner(client, workspace, cache)
            finally:
                await client.aclose()

    return served


@pytest.fixture(scope="module")
async def box(serve):
    async with serve() as served:
        yield served


@pytest.fixture
def project(trees, tmp_path):
    async def stored(files, name="repo"):
        repo = make_repo(tmp_path / name, files)
        return repo, await store_head(trees, repo)

    return stored


@pytest.fixture
def edit(trees, ledger):
    async def edited(workspace, files):
        changes = await trees.changes(workspace, files)
        await ledger.flush()
        return workspace.edited(changes)

    return edited
