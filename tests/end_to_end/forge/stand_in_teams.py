"""What a team does on the stand-ins, under the names that `GiteaTeam` has for it."""

from pathlib import Path

from tests.end_to_end.forge import fake_github, fake_gitlab
from tests.end_to_end.forge.stand_in import HANG_UP
from tests.end_to_end.forge.team import PRE_RECEIVE, PullRequest, Team
from tests.support.http_server import answering
from tests.support.repos import git, write_files


class StandInTeam(Team):
    def __init__(self, server, clone):
        self.server, self.clone, self.url = server, clone, server.project
        for repo in (clone, server.repo):
            git(repo, "branch", "-m", "trunk")
        git(clone, "remote", "add", "origin", server.repo)

    def subscribe(self, url, secret):
        self.server.hook = url, secret

    def open_issue(self):
        """A stand-in starts with one."""

    def set_up_ci(self):
        """It needs no file to fail."""

    def enforce_rules(self):
        for repo in filter(Path.exists, (self.server.repo, self.server.path_of(self.server.FORK))):
            write_files(repo, {"hooks/pre-receive": PRE_RECEIVE})
            (repo / "hooks/pre-receive").chmod(0o755)

    def drop_the_next_clone(self):
        once = iter([HANG_UP])
        self.server.after = lambda _, path: path.endswith("/git-upload-pack") and next(once, None)

    def push(self, path, text, branch="trunk"):
        commit = super().push(path, text, branch)
        with self.server.lock:
            self.server.notice_pushes("maintainer")
        return commit

    def _merge(self, head):
        git(self.clone, "fetch", "-q", "origin", "trunk", head)
        git(self.clone, "checkout", "-q", "--detach", "origin/trunk")
        git(self.clone, "merge", "-q", "--no-ff", "-m", "Merge", head)
        git(self.clone, "push", "-q", "origin", "HEAD:trunk")


class GitHubTeam(StandInTeam):
    """Patchtrail is an App here, and pushes to a fork that has fallen behind."""

    def __init__(self, server, clone, cleanup):
        super().__init__(server, clone)
        self._cleanup = cleanup
        server.add_fork()
        for number in (1, 2):
            self.push("NOTES.md", f"Note {number}.\n")

    def variables(self):
        app = {"ID": fake_github.APP_ID, "KEY": fake_github.pem(fake_github.app_key())}
        variables = {f"PATCHTRAIL_GITHUB_APP_{name}": value for name, value in app.items()}
        return variables | {"GITHUB_SERVER_URL": self.server.url, "PATCHTRAIL_FORGE_FORK": "helper"}

    def an_hour_passes(self):
        assert self.server.minted
        self.server.minted.clear()

    def label(self, number):
        issue = {"number": number, "updated_at": "now"}
        self.server.notify("issues/labeled", "maintainer", issue=issue, label={"name": "patchtrail"})

    def label_pull(self, number):
        pull = {"number": number, "updated_at": "now"}
        self.server.notify("pull_request/labeled", "maintainer", pull_request=pull, label={"name": "patchtrail"})

    def open_pull(self, branch, title):
        return self.server.update_head(self.server.add_pull(branch, "trunk", title=title))["number"]

    def say_on_pull(self, number, words, *, by_stranger=False):
        self.server.add_comment(number, "visitor" if by_stranger else "maintainer", words)

    say = say_on_pull

    def said_by_bot(self, number):
        return [comment["body"] for comment in self.server.comments if comment["user"]["type"] == "Bot"]

    def said_on_pull(self, number):
        posts = self.server.reviews[number] + self.server.pull_comments[number]
        return [post["body"] for post in posts if post["user"]["type"] == "Bot"]

    def review(self, number, words, *, by_stranger=False):
        login = "visitor" if by_stranger else "maintainer"
        with self.server.lock:
            review, _ = self.server.add_review(number, login, "")
            place = {"path": "portal/auth.py", "pull_request_review_id": review["id"]}
            self.server.lines.append(fake_github.post(1, login, words, **place))

    def pull_requests(self):
        return [PullRequest.like_githubs(pull) for pull in self.server.pulls]

    def checks(self, commit):
        return {it["name"]: it.get("conclusion") for it in self.server.checks if it["head_sha"] == commit}

    def fail_ci(self, pull, log):
        lines = [*log.splitlines(), "##[error]Process completed with exit code 1.", "Add the page /cleanup"]
        text = "".join(f"2027-01-01T00:00:00.1234567Z {line}\r\n" for line in lines)
        storage = self._cleanup.enter_context(answering(body=text.encode("utf-8-sig")))
        self._cleanup.callback(_require_no_token, storage)
        self.server.storage = storage.url
        job = {"id": 55, "name": "test", "head_sha": pull.head, "conclusion": "failure"}
        self.server.notify("check_run/completed", "ghost", check_run=job | {"app": {"slug": "github-actions"}})
        self.server.notify("workflow_job/completed", "ghost", workflow_job=job)

    def merge(self, number):
        pull = self.server.pulls[number - 2]
        self._merge(pull["head"]["sha"])
        pull |= {"state": "closed", "merged_at": "2027-01-01T00:00:00Z"}
        self.server.notify("pull_request/closed", "maintainer", number=number)
        if f"Closes {self.url}/issues/1" in pull["body"]:
            self.server.notify("issues/closed", "maintainer", issue={"number": 1, "state_reason": "completed"})


def _require_no_token(storage):
    assert {headers["Authorization"] for headers in storage.received} == {None}


class GitLabTeam(StandInTeam):
    _LABELLED = {"labels": {"previous": [{"title": "bug"}], "current": [{"title": "bug"}, {"title": "patchtrail"}]}}

    def variables(self):
        return {"PATCHTRAIL_FORGE": "gitlab", "CI_SERVER_URL": self.server.url, "GITLAB_TOKEN": fake_gitlab.TOKEN}

    def label(self, number):
        self.server.changed("issue", number, "maintainer", changes=self._LABELLED)

    def label_pull(self, number):
        self.server.changed("merge_request", number, "maintainer", changes=self._LABELLED)

    def open_pull(self, branch, title):
        return self.server.add_merge_request(self.server.NAME, branch, "trunk", title)["iid"]

    def say_on_pull(self, number, words, *, by_stranger=False):
        self.server.add_note("merge_requests", number, "visitor" if by_stranger else "maintainer", words)

    def say(self, number, words):
        self.server.add_note("issues", number, "maintainer", words)

    def said_by_bot(self, number, kind="issues"):
        return [
            note["body"] for note in self.server.notes[kind, number] if note["author"]["username"] == fake_gitlab.BOT
        ]

    def said_on_pull(self, number):
        return self.said_by_bot(number, "merge_requests")

    def review(self, number, words, *, by_stranger=False):
        position = {"new_path": "portal/auth.py", "old_path": "portal/auth.py", "new_line": 26, "old_line": None}
        self.server.add_note("merge_requests", number, "visitor" if by_stranger else "maintainer", words, position)

    def pull_requests(self):
        names = ("iid", "web_url", "description", "sha", "target_branch", "draft")
        return [PullRequest(*(request[name] for name in names)) for request in self.server.merge_requests]

    def checks(self, commit):
        """None, because Patchtrail sets none here."""

    def fail_ci(self, pull, log):
        """As a pipeline for merged results, whose commit is not the head."""
        self.server.logs[55] = f"section_start:1:step_script\r\x1b[0K\x1b[31m{log}\x1b[0m\n".encode()
        self.server.merge_requests[pull.number - 1]["head_pipeline"] = {"id": 9}
        job = {"id": 55, "name": "test", "status": "failed", "allow_failure": False, "failure_reason": "script_failure"}
        facts = {"builds": [job, job | {"id": 56, "allow_failure": True}], "merge_request": {"iid": pull.number}}
        pipeline = {"id": 9, "status": "failed", "sha": "0" * 40}
        self.server.notify("pipeline", "maintainer", object_attributes=pipeline, **facts)

    def merge(self, number):
        request = self.server.merge_requests[number - 1]
        self._merge(request["sha"])
        request["state"] = "merged"
        self.server.changed("merge_request", number, "maintainer", "merge")
        if f"Closes {self.url}/-/issues/1" in request["description"]:
            self.server.changed("issue", 1, "maintainer", "close")
