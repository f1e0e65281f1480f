"""A stand-in for GitHub Enterprise Server. Git is real; each request and reply is held to GitHub's description."""

import base64
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.support.repos import git

TOKEN, READ_TOKEN = "write-token-0123456789", "read-token-0123456789"
BOT = {"login": "github-actions[bot]", "type": "Bot"}
HANG_UP = "hang up"
#: GitHub answers so where its description lists no such reply.
UNDESCRIBED_403 = "undescribed"


def post(number, login, body, **more):
    return {"id": number, "user": {"login": login, "type": "User"}, "body": body, "author_association": "NONE", **more}


class FakeGitHub(ThreadingHTTPServer):
    """One repository, `acme/portal`, with issue 1. The tokens are an app's, like those of GitHub Actions."""

    def __init__(self, description, source, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.description, self.folder = description, folder
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.project, self.repo = f"{self.url}/acme/portal", folder / "acme/portal"
        git(source, "clone", "-q", "--bare", ".", self.repo)
        self.issue = {"number": 1, "title": "Refreshing the page signs me out", "body": "After a pause."}
        self.issue["user"] = {"login": "reporter", "type": "User"}
        self.rules, self.protection, self.tells_permissions = [], None, True
        self.comments, self.pulls, self.lines, self.annotations = [], [], [], []
        self.pull_comments = []
        self.permissions = {"maintainer": "write", "visitor": "read"}
        #: Answers that come first: (status, headers, message).
        self.refusals = []
        #: Called after a request has had its effect. It may return HANG_UP.
        self.after = lambda method, path: None
        self.requests, self.violations = [], []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.socket.close()

    def add_pull(self, head, base="main", body="", title="A change", fork=False):
        number = len(self.pulls) + 2
        sides = {"head": {"ref": head, "repo": {"id": 8 if fork else 7}}, "base": {"ref": base, "repo": {"id": 7}}}
        facts = {"number": number, "html_url": f"{self.project}/pull/{number}", "state": "open", "merged_at": None}
        self.pulls.append(facts | sides | {"body": body, "title": title})
        return self.pulls[-1]

    def route(self, method, path, query, body):
        match method, path.removeprefix("/repos/acme/portal").split("/")[1:]:
            case "GET", ["user"]:
                return 403, {"message": "Resource not accessible by integration"}
            case "GET", []:
                return 200, {"html_url": self.project, "archived": False}
            case "GET", ["issues", "1"]:
                return 200, self.issue
            case "GET", ["issues", "1", "comments"]:
                return 200, self.comments
            case "POST", ["issues", "1", "comments"]:
                self.comments.append({"id": len(self.comments) + 1, "user": BOT, **body})
                return 201, self.comments[-1]
            case "GET", ["issues", "2", "comments"]:
                return 200, self.pull_comments
            case "POST", ["issues", "2", "comments"]:
                self.pull_comments.append({"id": 1000 + len(self.pull_comments), "user": BOT, **body})
                return 201, self.pull_comments[-1]
            case "PATCH", ["issues", "comments", number]:
                self.comments[int(number) - 1] |= body
                return 200, self.comments[int(number) - 1]
            case "GET", ["rules", "branches", "main"]:
                return 200, self.rules
            case "GET", ["branches", "main", "protection", "required_signatures"] if self.protection:
                return 200, self.protection
            case "GET", ["collaborators", _, "permission"] if not self.tells_permissions:
                return UNDESCRIBED_403, {"message": "Must have push access to view collaborator permission."}
            case "PATCH", ["pulls", number]:
                self.pulls[int(number) - 2] |= body
                return 200, self.pulls[int(number) - 2]
            case "GET", ["collaborators", login, "permission"] if login in self.permissions:
                return 200, {"permission": self.permissions[login]}
            case "GET", ["pulls"]:
                pulls = [pull for pull in self.pulls if query.get("state", "open") in ("all", pull["state"])]
                return 200, [pull for pull in pulls if query.get("head") in (None, f"acme:{pull['head']['ref']}")]
            case "POST", ["pulls"]:
                tip = git(self.repo, "rev-parse", "--verify", f"refs/heads/{body['head']}").decode().strip()
                self.add_pull(**body)["head"]["sha"] = tip
                return 201, self.pulls[-1]
            case "GET", ["pulls", number]:
                return 200, self.pulls[int(number) - 2]
            case "GET", ["pulls", _, "reviews", _, "comments"]:
                return 200, self.lines
            case "GET", ["check-runs", _, "annotations"]:
                return 200, self.annotations
        return 404, {"message": "Not Found"}


class _Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append((self.command, self.path, self.headers["Authorization"]))
        try:
            if url.path.startswith("/api/v3/"):
                answer = self._api(url.path.removeprefix("/api/v3"), dict(parse_qsl(url.query)), body)
            else:
                answer = self._git(url, body)
        except Exception as error:
            self.server.violations.append(f"{self.command} {self.path}: {error!r}"[:2000])
            answer = 500, {}, b""
        if self.server.after(self.command, url.path) != HANG_UP:
            status, headers, content = answer
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

    do_GET = do_POST = do_PATCH = handle_any

    def _api(self, path, query, content):
        description, body, headers = self.server.description, json.loads(content or "null"), {}
        description.check_request(self.command, path, query, body)
        assert self.headers["User-Agent"] and self.headers["Accept"] == "application/vnd.github+json"
        assert self.headers["X-GitHub-Api-Version"] == "2022-11-28"
        if self.server.refusals:
            status, headers, message = self.server.refusals.pop(0)
            return status, headers, json.dumps(description.error(message)).encode()
        if self.headers["Authorization"] not in (None, f"Bearer {TOKEN}", f"Bearer {READ_TOKEN}"):
            return 401, {}, json.dumps(description.error("Bad credentials")).encode()
        status, facts = self.server.route(self.command, path, query, body)
        if status == UNDESCRIBED_403:
            return 403, {}, json.dumps(description.error(facts["message"])).encode()
        if isinstance(facts, list):
            page, size = int(query.get("page", 1)), int(query.get("per_page", 30))
            if len(facts) > page * size:
                headers["Link"] = f'<{self.server.url}/api/v3{path}?per_page={size}&page={page + 1}>; rel="next"'
            facts = facts[(page - 1) * size : page * size]
        return status, headers, json.dumps(description.reply(self.command, path, status, facts)).encode()

    def _git(self, url, body):
        if "git-receive-pack" in self.path:
            offered = base64.b64decode(self.headers.get("Authorization", "Basic ").split(" ")[1]).decode()
            if offered != f"x-access-token:{TOKEN}":
                return (403 if offered else 401), {"WWW-Authenticate": 'Basic realm="GitHub"'}, b""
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
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
        return int(headers.pop("Status", "200")[:3]), headers, content

    def log_message(self, *_):
        """`requests` is the log."""
