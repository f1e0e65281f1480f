"""A real Gitea on loopback, and the people who use it."""

import os
import secrets
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import httpx2

NOBODY = 65534
SETTINGS = """
RUN_MODE = prod
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
DISABLE_GIT_HOOKS = false
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = 2
[webhook]
ALLOWED_HOST_LIST = loopback
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


class Person:
    def __init__(self, url, name, password):
        self.url, self.name, self._password = url, name, password
        self.token = self.new_token("all")
        self.headers = {"Authorization": f"token {self.token}"}
        self._http = httpx2.Client(base_url=f"{url}/api/v1", headers=self.headers)

    def new_token(self, *scopes):
        wanted = {"name": secrets.token_hex(4), "scopes": scopes}
        address = f"{self.url}/api/v1/users/{self.name}/tokens"
        return httpx2.post(address, json=wanted, auth=(self.name, self._password)).json()["sha1"]

    def __call__(self, method, path, **body):
        reply = self._http.request(method, path, json=body or None, timeout=60)
        assert reply.is_success, f"{method} {path}: {reply.status_code} {reply.text}"
        return reply.json() if reply.content else None


class Gitea:
    """`owner` owns every repository, `bot` is Patchtrail's account, and `stranger` can only read."""

    def __init__(self, url, password):
        self.url = url
        self.owner = Person(url, "owner", password)
        for name in ("patchtrail", "stranger"):
            account = {"username": name, "email": f"{name}@example.com", "password": password}
            self.owner("POST", "/admin/users", **account, must_change_password=False)
        self.bot, self.stranger = Person(url, "patchtrail", password), Person(url, "stranger", password)


class Runner:
    """Speaks the protocol of Gitea's runners, and runs nothing."""

    def __init__(self, url, registration_token):
        self._http = httpx2.Client(base_url=f"{url}/api/actions/runner.v1.RunnerService", timeout=60)
        runner = self._call("Register", name="runner", token=registration_token, labels=["linux"])["runner"]
        self._http.headers.update({"x-runner-uuid": runner["uuid"], "x-runner-token": runner["token"]})

    def next_task(self):
        return self._call("FetchTask").get("task")

    def fail(self, task, log):
        now = f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"
        rows = [{"time": now, "content": line} for line in log.splitlines()]
        self._call("UpdateLog", taskId=task["id"], rows=rows, noMore=True)
        self._call("UpdateTask", state={"id": task["id"], "result": "RESULT_FAILURE", "stoppedAt": now})

    def _call(self, method, **body):
        return self._http.post(f"/{method}", json=body).raise_for_status().json()


@contextmanager
def running_gitea(program):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, password = f"http://127.0.0.1:{port}", secrets.token_hex(12)
    with tempfile.TemporaryDirectory() as folder:
        settings = Path(folder, "app.ini")
        settings.write_text(SETTINGS.format(folder=folder, port=port))
        options = {"cwd": folder, "env": {"HOME": folder, "PATH": os.environ["PATH"]}, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # Gitea refuses root.
            for path in (folder, settings):
                os.chown(path, NOBODY, NOBODY)
            options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        command = [program, "--config", settings]
        server = subprocess.Popen([*command, "web"], **options)
        try:
            _wait_until_up(server, url)
            admin = ["--admin", "--username", "owner", "--email", "owner@example.com", "--password", password]
            subprocess.run([*command, "admin", "user", "create", *admin], check=True, **options)
            yield Gitea(url, password)
        finally:
            server.kill()
            server.wait()


def _wait_until_up(server, url):
    deadline = time.monotonic() + 120
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(httpx2.TransportError):
            if httpx2.get(f"{url}/api/v1/version").is_success:
                return
        time.sleep(0.1)
    raise RuntimeError("Gitea did not start")
