"""A stand-in for GitLab, with the habits that set it apart from GitHub."""

import itertools
import json
import re
from collections import defaultdict
from urllib.parse import unquote

from tests.end_to_end.forge.stand_in import StandIn
from tests.support.repos import git

TOKEN, BOT = "gitlab-token-0123456789", "project_7_bot_0a1b2c"
_ONLY_IN_FULL = ("diff_refs", "head_pipeline")


class FakeGitLab(StandIn):
    """It has issue 1, and counts merge requests from 1 too. Where there is a fork, the token may push only to that."""

    NAME, FORK, API, SUFFIX = "acme/web/portal", "helper/portal", "/api/v4", ".git"

    def __init__(self, description, source, folder):
        super().__init__(source, folder)
        self.description = description
        self.about = {"id": 7, "visibility": "public", "archived": False, "merge_requests_access_level": "enabled"}
        self.issue = {"id": 301, "iid": 1, "title": "Refreshing the page signs me out", "description": "After a pause."}
        self.issue |= {"author": {"username": "reporter"}, "confidential": False}
        self.members = {"maintainer": 40, "visitor": 20, "visitors-friend": 30, BOT: 30}
        #: By `issues` or `merge_requests`, and the number.
        self.notes = defaultdict(list)
        self.merge_requests, self.logs, self.uploads, self.push_rule = [], {}, {}, None
        self.ids = itertools.count(1000)

    def add_merge_request(self, source, source_branch, target_branch, title, description="", target_project_id=7):
        number = len(self.merge_requests) + 1
        request = {"iid": number, "web_url": f"{self.project}/-/merge_requests/{number}", "state": "opened"}
        request |= {"source_branch": source_branch, "source_project_id": 7 if source == self.NAME else 8}
        request |= {"target_branch": target_branch, "target_project_id": target_project_id}
        request |= {"title": title, "description": description, "draft": title.startswith("Draft:")}
        self.merge_requests.append(request)
        return self._update_head(request)

    def _update_head(self, request):
        source = self.NAME if request["source_project_id"] == 7 else self.FORK
        request["sha"] = self.copy_head(source, request["source_branch"], f"refs/merge-requests/{request['iid']}/head")
        base = git(self.repo, "merge-base", request["target_branch"], request["sha"]).decode().strip()
        request["diff_refs"] = {"base_sha": base}
        return request

    def notice_pushes(self, login):
        for request in self.merge_requests:
            if request["state"] == "opened" and (was := request["sha"]) != self._update_head(request)["sha"]:
                self.changed("merge_request", request["iid"], login, oldrev=was, last_commit={"id": request["sha"]})

    def add_note(self, kind, number, login, body, position=None, **more):
        note = {"id": next(self.ids), "author": {"username": login}, "body": body, **more}
        self.notes[kind, number].append(note)
        told = {"id": note["id"], "note": body, "action": "create", "position": position, **more}
        told |= {"noteable_type": "Issue" if kind == "issues" else "MergeRequest", "type": position and "DiffNote"}
        return note, self.notify("note", login, object_attributes=told, **{kind.removesuffix("s"): {"iid": number}})

    def changed(self, kind, number, login, action="update", changes=None, **more):
        told = {"iid": number, "action": action, "updated_at": f"2027-01-01 00:00:{next(self.ids)} UTC", **more}
        return self.notify(kind, login, object_attributes=told, changes=changes or {})

    def payload(self, kind, login, **facts):
        about = {"object_kind": kind, "user": {"username": login}, "project": {"web_url": self.project}}
        return json.dumps(about | facts).encode()

    def notify(self, kind, login, **facts):
        if not self.hook:
            return None
        headers = {"X-Gitlab-Event": f"{kind.replace('_', ' ').title()} Hook", "X-Gitlab-Token": self.hook[1]}
        return self.send(headers, self.payload(kind, login, **facts))

    def login_of(self, token):
        return BOT if token == TOKEN else None

    def git_refusal(self, name, token, is_push):
        if (token or is_push) and token != TOKEN:
            return 401
        return 403 if is_push and name != self.FORK and self.path_of(self.FORK).exists() else None

    def api(self, method, path, query, body, headers):
        token = headers.get("Authorization", "").removeprefix("Bearer ")
        needs_token = method != "GET" or re.search("/(user|notes|members|push_rule)", path)
        if token != TOKEN and (token or needs_token):
            return 401, {}, {"message": "401 Unauthorized"}
        for text in (body or {}).get("body", ""), (body or {}).get("description", ""):
            assert not re.search(r"(?m)^/(merge|close|approve)\b", re.sub(r"(?ms)^```.*?^```$", "", text))
        status, facts = self._route(method, [unquote(part) for part in path.split("/")[1:]], query, body)
        facts, link = self.page_of(facts, path, query, 20) if isinstance(facts, list) else (facts, {})
        if self.description:
            self.description.check(method, path, query, body, status, facts)
        if path.endswith("/notes") and method == "GET":
            facts = [note for note in facts if not note.get("unreadable")]
        return status, link, facts

    def _route(self, method, parts, query, body):
        match method, parts:
            case "GET", ["user"]:
                return 200, {"username": BOT}
            case "GET", ["projects", self.FORK] if self.path_of(self.FORK).exists():
                return 200, self.about | {"id": 8}
            case "POST", ["projects", self.NAME | self.FORK as source, "merge_requests"]:
                return 201, self.add_merge_request(source, **body)
            case _, ["projects", self.NAME, *rest]:
                return self._route_in_project(method, rest, query, body)
        return 404, {"message": "404 Project Not Found"}

    def _route_in_project(self, method, parts, query, body):
        match method, parts:
            case "GET", []:
                return 200, self.about
            case "GET", ["issues", "1"]:
                return 200, self.issue
            case "GET", [kind, number, "notes"]:
                return 200, self.notes[kind, int(number)][:: 1 if query.get("sort") == "asc" else -1]
            case "POST", [kind, number, "notes"]:
                return 201, self.add_note(kind, int(number), BOT, **body)[0]
            case "PUT", [kind, number, "notes", note]:
                [found] = [each for each in self.notes[kind, int(number)] if each["id"] == int(note)]
                found |= body
                return 200, found
            case "GET", ["members", "all"]:
                found = {name: level for name, level in self.members.items() if query["query"] in name}
                return 200, [{"username": name, "access_level": found[name], "state": "active"} for name in found]
            case "GET", ["push_rule"]:
                return 200, self.push_rule
            case "GET", ["merge_requests"]:
                filters = {name: query[name] for name in ("state", "source_branch") if query.get(name, "all") != "all"}
                found = [request for request in self.merge_requests if filters.items() <= request.items()]
                return 200, [{name: it[name] for name in it if name not in _ONLY_IN_FULL} for it in reversed(found)]
            case "GET", ["merge_requests", number]:
                return 200, self.merge_requests[int(number) - 1]
            case "PUT", ["merge_requests", number] if body == {"state_event": "close"}:
                self.merge_requests[int(number) - 1]["state"] = "closed"
                return 200, self.merge_requests[int(number) - 1]
            case "GET", ["jobs", job, "trace"]:
                return 200, self.logs[int(job)]
            case "GET", ["uploads", secret, name] if (secret, name) in self.uploads:
                return 200, self.uploads[secret, name]
        return 404, {"message": "404 Not found"}
