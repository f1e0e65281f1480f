"""A whole stack inside the test's own process, on servers of its own, with a client for its REST API."""

import json
import socket
import sys
import tempfile
from contextlib import ExitStack, aclosing, asynccontextmanager, contextmanager
from pathlib import Path
from typing import NamedTuple

import httpx2

from patchtrail import demo
from patchtrail.demo.scripted import ScriptedModel
from patchtrail.local.servers.nats import Nats
from patchtrail.local.servers.postgres import Postgres
from patchtrail.local.servers.programs import bubblewrap
from patchtrail.local.services import local_services
from patchtrail_gateway.api.app import create_app
from patchtrail_gateway.api.middleware import Rate
from patchtrail_gateway.api.server import serve_http
from patchtrail_gateway.context import GatewayContext
from patchtrail_gateway.issues import read_issue
from patchtrail_ledger.client import Ledger
from patchtrail_ledger.rpc import Endpoint
from patchtrail_ledger.server.service import serve_ledger
from patchtrail_workspace.trees import Trees

TOKEN = "gateway-token-0123456789"
KEY = "model-key-0123456789"
ISSUE = read_issue(str(demo.ISSUE))
UNLIMITED = Rate(10**6, 10**6)


class Servers(NamedTuple):
    database_url: str
    nats_url: str
    folder: Path


@contextmanager
def servers():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        with Postgres(folder / "postgres") as postgres, Nats(folder / "nats") as nats:
            yield Servers(postgres.url, nats.url, folder)


class ApiClient(httpx2.AsyncClient):
    def __init__(self, listener, folder):
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.folder = folder
        self.models = ExitStack()
        super().__init__(base_url=self.url, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=120, trust_env=False)

    async def aclose(self):
        self.models.close()
        await super().aclose()

    def new_repo(self, name="portal"):
        return str(demo.create_repository(Path(tempfile.mkdtemp(dir=self.folder)) / name))

    def credentials(self, script=None):
        """Of a new scripted model, which is then `self.model`."""
        self.model = self.models.enter_context(ScriptedModel(script or demo.recorded_replies()))
        prices = {"scripted": {"input": 3, "output": 15}}
        return {
            "model": {"base_url": self.model.url, "name": "scripted", "prices": prices, "needs_key": True},
            "key": KEY,
        }

    def issue(self, script=None, **fields):
        toolchain = f"{Path(sys.executable).resolve().parent}:/usr/bin:/bin"
        usual = {"repo": self.new_repo(), "title": ISSUE.title, "body": ISSUE.body, "search_path": toolchain}
        return usual | self.credentials(script) | fields

    async def json(self, path, **query):
        return (await self.get(path, params=query)).raise_for_status().json()

    async def start(self, path, body):
        response = await self.post(path, json=body)
        assert response.status_code == 202, response.text
        return response.json()["run_id"]

    async def rested(self, run_id):
        """The run's report, once it has ended or asked."""
        async with self.stream("GET", f"/v1/runs/{run_id}/events") as stream:
            async for line in stream.aiter_lines():
                if line.startswith("data: ") and json.loads(line[len("data: ") :])["type"] == "Asked":
                    break
        return await self.json(f"/v1/runs/{run_id}")

    async def fix(self, script=None, **fields):
        return await self.rested(await self.start("/v1/issues", self.issue(script, **fields)))

    async def events(self, run_id, **headers):
        lines = (await self.get(f"/v1/runs/{run_id}/events", headers=headers)).text.splitlines()
        return [json.loads(line[len("data: ") :]) for line in lines if line.startswith("data: ")]


@asynccontextmanager
async def local_site(on):
    listener = socket.create_server(("127.0.0.1", 0))
    places = {"database_url": on.database_url, "nats_url": on.nats_url, "sockets": on.folder, "cache": on.folder}
    async with (
        local_services(**places, listener=listener, token=TOKEN, bwrap=bubblewrap()),
        aclosing(ApiClient(listener, on.folder)) as site,
    ):
        yield site


@asynccontextmanager
async def shared_site(on, rate=UNLIMITED, model=None, cache=None):
    """A shared gateway and its ledger. With no worker and no forge, it runs nothing and calls no other host."""
    listener, endpoint = socket.create_server(("127.0.0.1", 0)), Endpoint(f"unix:{on.folder}/shared", TOKEN)
    async with serve_ledger(endpoint, on.database_url, on.nats_url), aclosing(Ledger(endpoint)) as ledger:
        context = GatewayContext(
            ledger, Trees(ledger, cache or on.folder), on.folder, TOKEN, model, allowed=(str(on.folder),)
        )
        async with serve_http(create_app(context, rate), listener), aclosing(ApiClient(listener, on.folder)) as site:
            site.ledger = ledger
            yield site
