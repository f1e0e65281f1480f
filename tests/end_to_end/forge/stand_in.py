"""What the stand-ins for GitHub and GitLab share: an HTTP server with real git behind it, which sends webhooks."""

import base64
import json
import os
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import httpx2

from tests.support.repos import git

HANG_UP = "hang up"


class StandIn(ThreadingHTTPServer):
    """It serves one project, and a fork of it once `add_fork` is called."""

    NAME = FORK = API = SUFFIX = ""

    def __init__(self, source, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.url = folder, f"http://127.0.0.1:{self.server_port}"
        self.project, self.repo = f"{self.url}/{self.NAME}", self.path_of(self.NAME)
        git(source, "clone", "-q", "--bare", ".", self.repo)
        #: Called after a request has had its effect. It may return HANG_UP.
        self.after = lambda method, path: None
        self.requests, self.violations = [], []
        #: The gateway's address and the secret.
        self.hook = None
        self._sender, self.lock = ThreadPoolExecutor(1), threading.RLock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._sender.shutdown()
        self.shutdown()
        self.socket.close()

    def path_of(self, name):
        return self.folder / f"{name}{self.SUFFIX}"

    def add_fork(self):
        git(self.folder, "clone", "-q", "--bare", self.repo, self.path_of(self.FORK))

    def copy_head(self, name, branch, ref):
        """Bring a branch of the project or its fork to the project's `ref`, and give its commit."""
        git(self.repo, "fetch", "-q", self.path_of(name), f"+refs/heads/{branch}:{ref}")
        return git(self.repo, "rev-parse", ref).decode().strip()

    def send(self, headers, body):
        """Webhooks go out in their order, and no request waits for one. The future gives the gateway's answer."""
        return self._sender.submit(lambda: httpx2.post(self.hook[0], content=body, headers=headers, timeout=60).json())

    def page_of(self, items, path, query, usual_size):
        page, size = int(query.get("page", 1)), int(query.get("per_page", usual_size))
        link = {"Link": f'<{self.url}{self.API}{path}?per_page={size}&page={page + 1}>; rel="next"'}
        return items[(page - 1) * size : page * size], link if len(items) > page * size else {}


class _Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server = self.server
        server.requests.append((self.command, self.path, self.headers["Authorization"]))
        try:
            if url.path.startswith(f"{server.API}/"):
                path, query = url.path.removeprefix(server.API), dict(parse_qsl(url.query))
                with server.lock:
                    answer = server.api(self.command, path, query, json.loads(body or "null"), self.headers)
            else:
                answer = self._git(url, body)
        except Exception as error:
            server.violations.append(f"{self.command} {self.path}: {error!r}"[:2000])
            answer = 500, {}, b""
        if server.after(self.command, url.path) != HANG_UP:
            status, headers, content = answer
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

    do_GET = do_POST = do_PATCH = do_PUT = handle_any

    def _git(self, url, body):
        name = url.path.removesuffix("/info/refs").partition("/git-")[0].strip("/")
        if not name.endswith(self.server.SUFFIX):
            return 301, {"Location": self.path.replace(name, name + self.server.SUFFIX, 1)}, b""
        token = base64.b64decode(self.headers.get("Authorization", "Basic ").split(" ")[1]).decode().partition(":")[2]
        if refusal := self.server.git_refusal(
            name.removesuffix(self.server.SUFFIX), token, "receive-pack" in self.path
        ):
            return refusal, {"WWW-Authenticate": 'Basic realm="git"'}, b""
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "app",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=body, env=variables, capture_output=True).stdout
        if url.path.endswith("/git-receive-pack"):
            with self.server.lock:
                self.server.notice_pushes(self.server.login_of(token))
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return int(headers.pop("Status", "200")[:3]), headers, content

    def log_message(self, *_):
        """`requests` is the log."""
