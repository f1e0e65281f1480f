"""Real `patchtrail serve` processes, each with a folder of its own, on a NATS and a Postgres of their own."""

import json
import os
import secrets
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from contextlib import ExitStack, suppress
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from patchtrail.local.servers.addresses import LOOPBACK, PORTS
from patchtrail.local.servers.nats import Nats
from patchtrail.local.servers.postgres import Postgres
from patchtrail.placement import PARTS
from patchtrail_contracts.stages import MODEL_SERVICES
from patchtrail_ledger.client import Ledger
from patchtrail_ledger.rpc import Endpoint
from tests.support.paths import SEARCH_PATH

MODEL_KEY = "model-key-0123456789"
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def all_but(*parts):
    return [part for part in PARTS if part not in (*parts, "sandbox-runner")]


# A service takes its port only some time after it was given it. So no port is given twice, each pytest worker has its
# own share, and all are below those that the local stack and the system choose.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_PORTS = list(range(10000 + _WORKER, PORTS.start, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))))


def free_port():
    while True:
        port = _PORTS.pop(secrets.randbelow(len(_PORTS)))
        with suppress(OSError), socket.create_server((LOOPBACK, port)):
            return port


def until(condition, seconds=120, every=0.05):
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, f"still not so after {seconds} s"
        time.sleep(every)
    return value


def fetch(url, token="", body=None, headers=None):
    """The status and text of the answer; status 0 if there is none."""
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json", **(headers or {})}
    request = urllib.request.Request(url, None if body is None else json.dumps(body).encode(), headers)
    try:
        with _DIRECT.open(request, timeout=60) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()
    except OSError as error:
        return 0, str(error)


class Bus(Nats):
    """`more` is configuration, such as TLS or another host to listen on."""

    def __init__(self, folder, **more):
        super().__init__(folder)
        self._more = more

    def _prepare(self):
        command = super()._prepare()
        (self.folder / "nats.conf").write_text(json.dumps(self._config | self._more, indent=2) + "\n")
        self.url = self.url.replace(LOOPBACK, self._more.get("host", LOOPBACK))
        return command

    def _is_ready(self):
        return b"Server is ready" in self.log.read_bytes()[self._log_start :]

    def kill(self):
        self._process.kill()
        self._process.wait()


class Served:
    def __init__(self, command, env, folder):
        self._command, self._env, self.folder = command, env, folder
        self.url = f"http://{env['PATCHTRAIL_LISTEN']}"
        folder.mkdir()
        self.start()

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(self._command, env=self._env, cwd=self.folder, stdout=log, stderr=log)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def is_healthy(self):
        assert self.process.poll() is None, self.log()
        return fetch(f"{self.url}/healthz")[0] == 200

    def log(self):
        return (self.folder / "log").read_text()

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        status, text = fetch(f"{self.url}/metrics", self._env.get("PATCHTRAIL_TOKEN", ""))
        assert status == 200, text
        samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
        return sum(one.value for one in samples if one.name == name and labels.items() <= one.labels.items())


class Cluster(ExitStack):
    def __init__(self, folder, model=None, *, host=LOOPBACK, bus=None, variables=None):
        super().__init__()
        self.folder, self.model, self.served = Path(folder), model, []
        self.token, self.service_token = secrets.token_hex(16), secrets.token_hex(16)
        self.ledger_address = f"{host}:{free_port()}"
        self.postgres = Postgres(self.folder / "postgres")
        self.bus = Bus(self.folder / "nats", host=host, **(bus or {}))
        self._variables = variables or {}

    def __enter__(self):
        with ExitStack() as starting:
            starting.enter_context(self.postgres)
            starting.enter_context(self.bus)
            self.push(starting.pop_all())
        return self

    def variables(self, *parts):
        """No more than those parts need."""
        env = {name: value for name, value in os.environ.items() if not name.startswith(("PATCHTRAIL_", "OPENAI_"))}
        env["PATH"] = SEARCH_PATH
        env |= {
            "PATCHTRAIL_SERVICE_TOKEN": self.service_token,
            "PATCHTRAIL_LEDGER_ADDRESS": self.ledger_address,
            "PATCHTRAIL_NATS_URL": self.bus.url,
        }
        if self.model:
            env |= {"PATCHTRAIL_MODEL": "scripted", "OPENAI_BASE_URL": self.model.url}
        if {"all", *MODEL_SERVICES}.intersection(parts):
            env["OPENAI_API_KEY"] = MODEL_KEY
        if {"all", "ledger-store"}.intersection(parts):
            env["PATCHTRAIL_DATABASE_URL"] = self.postgres.url
        if {"all", "gateway"}.intersection(parts):
            env |= {"PATCHTRAIL_TOKEN": self.token, "PATCHTRAIL_ALLOW": str(self.folder / "repos")}
        return env | self._variables

    def serve(self, *parts, inside=(), host=LOOPBACK, **variables):
        """`inside` is a command to run it under."""
        folder = self.folder / f"{parts[0]}-{len(self.served)}"
        own = {"PATCHTRAIL_HOME": str(folder), "PATCHTRAIL_LISTEN": f"{host}:{free_port()}"}
        command = [*inside, sys.executable, "-P", "-m", "patchtrail", "serve", *parts]
        served = Served(command, self.variables(*parts) | own | variables, folder)
        self.served.append(served)
        self.callback(served.kill)
        if {"all", "gateway"}.intersection(parts):
            self.gateway = served
        return served

    def ready(self, *served):
        for one in served or self.served:
            until(one.is_healthy, 180)

    def ledger(self):
        return Ledger(Endpoint(self.ledger_address, self.service_token))

    def post(self, path, headers=None, **body):
        status, text = fetch(f"{self.gateway.url}/v1/{path}", self.token, body, headers)
        assert status == 202, text
        return json.loads(text)["run_id"]

    def call(self, path):
        status, text = fetch(f"{self.gateway.url}/v1/{path}", self.token, body={})
        assert status == 200, text
        return json.loads(text)

    def report(self, run_id):
        status, text = fetch(f"{self.gateway.url}/v1/runs/{run_id}", self.token)
        assert status == 200, text
        return json.loads(text)

    def finished(self, run_id, seconds=240):
        until(lambda: self.report(run_id)["task"]["status"] != "running", seconds, every=0.2)
        return self.report(run_id)
