"""A stand-in for GitHub Enterprise Server. Each request, reply and webhook is held to GitHub's description."""

import functools
import hmac
import itertools
import json
import secrets
import time
from collections import defaultdict
from datetime import UTC, datetime

import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.end_to_end.forge.stand_in import StandIn

#: Tokens of an App that Patchtrail is not, like those of GitHub Actions.
TOKEN, READ_TOKEN = "write-token-0123456789", "read-token-0123456789"
#: A fine-grained token of the user `helper`. Such a token can have no permission for checks.
PERSONAL_TOKEN = "personal-token-0123456789"
BOT = {"login": "github-actions[bot]", "type": "Bot"}
APP_ID, APP_SLUG = "Iv1.0123456789abcdef", "patchtrail-app"
#: GitHub answers so where its description lists no such reply.
UNDESCRIBED_403 = "undescribed"
_OWNERS = ["acme", "helper"]


@functools.cache
def app_key():
    return rsa.generate_private_key(65537, 2048)


def pem(key):
    form = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    return key.private_bytes(*form).decode()


def user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def post(number, login, body, **more):
    return {"id": number, "user": user(login), "body": body, "author_association": "NONE", **more}


class FakeGitHub(StandIn):
    """It has issue 1. Where there is a fork, the App may push only to that."""

    NAME, FORK, API = "acme/portal", "helper/portal", "/api/v3"

    def __init__(self, description, source, folder):
        super().__init__(source, folder)
        self.description = description
        self.issue = {"number": 1, "title": "Refreshing the page signs me out", "body": "After a pause."}
        self.issue["user"] = user("reporter")
        self.rules, self.protection, self.tells_permissions = [], None, True
        self.comments, self.pulls, self.lines, self.annotations, self.checks = [], [], [], [], []
        #: By the number of the pull request.
        self.pull_comments, self.reviews = defaultdict(list), defaultdict(list)
        self.permissions = {"maintainer": "write", "visitor": "read"}
        #: Answers that come first: (status, headers, message).
        self.refusals = []
        #: The owner of the installation, for each of the App's tokens that has not expired.
        self.minted, self.token_lifetime_s = {}, 3600
        #: Where the logs of jobs are served from.
        self.storage = None
        self.ids = itertools.count(1000)

    def add_pull(self, head, base="main", body="", title="A change", fork=False, draft=False):
        number = len(self.pulls) + 2
        facts = {"number": number, "html_url": f"{self.project}/pull/{number}", "state": "open", "merged_at": None}
        facts["head"] = {"ref": head, "repo": {"full_name": self.FORK if fork else self.NAME}}
        facts["base"] = {"ref": base, "repo": {"full_name": self.NAME}}
        self.pulls.append(facts | {"body": body, "title": title, "draft": draft})
        return self.pulls[-1]

    def update_head(self, pull):
        head = pull["head"]
        head["sha"] = self.copy_head(head["repo"]["full_name"], head["ref"], f"refs/pull/{pull['number']}/head")
        return pull

    def notice_pushes(self, login):
        for pull in self.pulls:
            if (
                pull["state"] == "open"
                and (was := pull["head"].get("sha"))
                and self.update_head(pull)["head"]["sha"] != was
            ):
                changed = {"head": {"sha": pull["head"]["sha"]}}
                self.notify("pull_request/synchronize", login, number=pull["number"], pull_request=changed)

    def add_comment(self, number, login, body):
        comments = self.comments if number == 1 else self.pull_comments[number]
        comments.append(comment := post(next(self.ids), login, body))
        issue = {"number": number} | ({} if number == 1 else {"pull_request": {}})
        return comment, self.notify("issue_comment/created", login, issue=issue, comment=comment)

    def add_review(self, number, login, body):
        self.reviews[number].append(review := post(next(self.ids), login, body))
        about = {"review": review | {"state": "commented"}, "pull_request": {"number": number}}
        return review, self.notify("pull_request_review/submitted", login, **about)

    def payload(self, name, **facts):
        event, _, action = name.partition("/")
        described = f"{event}-{action}".strip("-").replace("_", "-")
        facts |= {"repository": {"html_url": self.project}} | ({"action": action} if action else {})
        return {"x-github-event": event}, json.dumps(self.description.webhook(described, facts)).encode()

    def notify(self, name, login, **facts):
        if not self.hook:
            return None
        headers, body = self.payload(name, sender=user(login), **facts)
        signature = f"sha256={hmac.digest(self.hook[1].encode(), body, 'sha256').hex()}"
        return self.send(headers | {"X-Hub-Signature-256": signature}, body)

    def login_of(self, token):
        known = {TOKEN: BOT["login"], READ_TOKEN: BOT["login"], PERSONAL_TOKEN: "helper"}
        return f"{APP_SLUG}[bot]" if token in self.minted else known.get(token)

    def git_refusal(self, name, token, is_push):
        if (token or is_push) and not self.login_of(token):
            return 401
        writable = self.FORK if self.path_of(self.FORK).exists() else self.NAME
        may_push = name == writable and (
            token in (TOKEN, PERSONAL_TOKEN) or self.minted.get(token) == name.split("/")[0]
        )
        return 403 if is_push and not may_push else None

    def api(self, method, path, query, body, headers):
        description, token = self.description, headers.get("Authorization", "").removeprefix("Bearer ")
        description.check_request(method, path, query, body)
        assert headers["User-Agent"] and headers["Accept"] == "application/vnd.github+json"
        assert headers["X-GitHub-Api-Version"] == "2022-11-28"
        if self.refusals:
            status, sent, message = self.refusals.pop(0)
            return status, sent, description.error(message)
        is_for_app = path.startswith("/app") or path.endswith("/installation")
        if not (self._is_signed_by_app(token) if is_for_app else self.login_of(token) or not token):
            return 401, {}, description.error("Bad credentials")
        status, facts = self._route_for_app(path) if is_for_app else self._route(method, path, query, body, token)
        if status == UNDESCRIBED_403:
            return 403, {}, description.error(facts["message"])
        if status == 302:
            return status, facts, b""
        facts, link = self.page_of(facts, path, query, 30) if isinstance(facts, list) else (facts, {})
        return status, link, description.reply(method, path, status, facts)

    def _is_signed_by_app(self, token):
        key = jwt.Key.load(app_key().public_key(), "RS256")
        try:
            claims = jwt.decode(token, key, ["RS256"], issuer=APP_ID, options={"require": ["iat"]})
        except jwt.PyJWTError:
            return False
        return claims["exp"] <= time.time() + 600

    def _route_for_app(self, path):
        match path.split("/")[1:]:
            case ["app"]:
                return 200, {"slug": APP_SLUG}
            case ["repos", owner, name, "installation"] if self.path_of(f"{owner}/{name}").exists():
                return 200, {"id": _OWNERS.index(owner)}
            case ["app", "installations", number, "access_tokens"]:
                self.minted[token := f"ghs_{secrets.token_hex(18)}"] = _OWNERS[int(number)]
                expiry = datetime.fromtimestamp(time.time() + self.token_lifetime_s, UTC)
                return 201, {"token": token, "expires_at": f"{expiry:%Y-%m-%dT%H:%M:%SZ}"}
        return 404, {"message": "Not Found"}

    def _route(self, method, path, query, body, token):
        login, parts = self.login_of(token), path.removeprefix("/repos/acme/portal").split("/")[1:]
        is_read_only = token == READ_TOKEN or self.minted.get(token) == "helper"
        if (method != "GET" and is_read_only) or (token == PERSONAL_TOKEN and {"check-runs", "actions"} & set(parts)):
            return UNDESCRIBED_403, {"message": "Resource not accessible"}
        match method, parts:
            case "GET", ["user"] if token == PERSONAL_TOKEN:
                return 200, {"login": login}
            case "GET", ["user"]:
                return 403, {"message": "Resource not accessible by integration"}
            case "GET", []:
                return 200, {"html_url": self.project, "archived": False}
            case "GET", ["issues", "1"]:
                return 200, self.issue
            case "GET", ["issues", number, "comments"]:
                return 200, self.comments if number == "1" else self.pull_comments[int(number)]
            case "POST", ["issues", number, "comments"]:
                return 201, self.add_comment(int(number), login, **body)[0]
            case "PATCH", ["issues", "comments", number]:
                return 200, _updated(itertools.chain(self.comments, *self.pull_comments.values()), number, body)
            case "GET", ["rules", "branches", "main"]:
                return 200, self.rules
            case "GET", ["branches", "main", "protection", "required_signatures"] if self.protection:
                return 200, self.protection
            case "GET", ["rules", "branches", _]:
                return 200, []
            case "GET", ["collaborators", _, "permission"] if not self.tells_permissions:
                return UNDESCRIBED_403, {"message": "Must have push access to view collaborator permission."}
            case "GET", ["collaborators", name, "permission"] if name in self.permissions:
                return 200, {"permission": self.permissions[name]}
            case "GET", ["pulls"]:
                pulls = [pull for pull in self.pulls if query.get("state", "open") in ("all", pull["state"])]
                return 200, [pull for pull in pulls if query.get("head") in (None, _label(pull["head"]))]
            case "POST", ["pulls"]:
                owner, _, branch = body.pop("head").rpartition(":")
                if body.pop("maintainer_can_modify", True) and owner and token in self.minted:
                    return 422, {"message": "Fork collab can't be granted by someone without permission"}
                return 201, self.update_head(self.add_pull(branch, **body, fork=owner == "helper"))
            case "GET" | "PATCH", ["pulls", number]:
                self.pulls[int(number) - 2] |= body or {}
                return 200, self.pulls[int(number) - 2]
            case "GET", ["pulls", number, "reviews"]:
                return 200, self.reviews[int(number)]
            case "POST", ["pulls", number, "reviews"] if body["event"] == "COMMENT":
                return 200, self.add_review(int(number), login, body["body"])[0]
            case "PUT", ["pulls", number, "reviews", review]:
                return 200, _updated(self.reviews[int(number)], review, body)
            case "GET", ["pulls", _, "reviews", review, "comments"]:
                return 200, [line for line in self.lines if line["pull_request_review_id"] == int(review)]
            case "GET", ["commits", commit, "check-runs"]:
                found = [it for it in self.checks if (it["head_sha"], it["name"]) == (commit, query["check_name"])]
                return 200, {"check_runs": [_check_run(each) for each in found]}
            case "POST", ["check-runs"]:
                self.checks.append(body | {"id": next(self.ids)})
                return 201, self._announced(self.checks[-1], login)
            case "PATCH", ["check-runs", number]:
                return 200, self._announced(_updated(self.checks, number, body), login)
            case "GET", ["check-runs", _, "annotations"]:
                return 200, self.annotations
            case "GET", ["actions", "jobs", job, "logs"]:
                return 302, {"Location": f"{self.storage}/{job}.txt?signature=x"}
        return 404, {"message": "Not Found"}

    def _announced(self, check, login):
        if check["status"] == "completed":
            output = {"text": check["output"]["summary"]}
            self.notify("check_run/completed", login, check_run=_check_run(check) | {"output": output})
        return _check_run(check)


def _check_run(check):
    return {name: value for name, value in check.items() if name != "output"}


def _label(side):
    return f"{side['repo']['full_name'].split('/')[0]}:{side['ref']}"


def _updated(items, number, changes):
    [item] = [item for item in items if item["id"] == int(number)]
    item |= changes
    return item
