"""The demo project on a forge, what a team does to it, and the model's replies to their follow-ups."""

import re
import time
from typing import NamedTuple

import httpx2

from patchtrail import demo
from tests.end_to_end.forge.gitea import Runner
from tests.support.repos import git
from tests.support.scripts import call, node, plan, reply

PRE_RECEIVE = """#!/bin/sh
refuse() { echo "$1"; exit 1; }
while read old new ref; do
    case $ref in
        refs/heads/trunk) continue ;;
        refs/pull/* | refs/heads/fix/*) ;;
        *) refuse "The branch name must match fix/*." ;;
    esac
    git log -1 --format=%s $new | grep -Eq '^(fix|feat|docs|chore): [a-z]' || refuse "Use Conventional Commits."
    author=$(git log -1 --format='%an <%ae>' $new)
    git log -1 --format=%B $new | grep -qxF "Signed-off-by: $author" || refuse "Sign off."
done
"""


def eventually(look, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return found


class PullRequest(NamedTuple):
    number: int
    url: str
    body: str
    head: str
    base: str
    is_draft: bool

    @classmethod
    def like_githubs(cls, it):
        return cls(it["number"], it["html_url"], it["body"], it["head"]["sha"], it["base"]["ref"], it["draft"])


class Team:
    """What is the same on every forge. `clone` is the team's own, and its default branch is `trunk`."""

    def status_says(self, number, words):
        return eventually(lambda: [body for body in self.said_by_bot(number) if words in body])[0]

    def read(self, path, ref="trunk"):
        git(self.clone, "fetch", "-q", "origin", ref)
        return git(self.clone, "show", f"FETCH_HEAD:{path}").decode()

    def an_hour_passes(self):
        """Only an App's tokens notice."""

    def drop_the_next_clone(self):
        """Only a stand-in can."""

    def branches(self):
        lines = git(self.clone, "ls-remote", "--heads", "origin").decode().splitlines()
        return {line.split("refs/heads/")[1]: line.split()[0] for line in lines}

    def push(self, path, text, branch="trunk"):
        git(self.clone, "fetch", "-q", "origin", branch)
        git(self.clone, "checkout", "-q", "--detach", "FETCH_HEAD")
        (self.clone / path).write_text(text)
        git(self.clone, "add", "-A")
        git(self.clone, "commit", "-qm", f"Change {path}")
        git(self.clone, "push", "-q", "origin", f"HEAD:{branch}")
        return git(self.clone, "rev-parse", "HEAD").decode().strip()


class GiteaTeam(Team):
    def __init__(self, gitea, name, clone):
        self.gitea, self.clone = gitea, clone
        self.url, self.api = f"{gitea.url}/owner/{name}", f"/repos/owner/{name}"
        self.url_with_token = self.url.replace("://", f"://owner:{gitea.owner.token}@") + ".git"
        gitea.owner("POST", "/user/repos", name=name, default_branch="trunk")
        # Gitea tells only a repository's administrators who may write to it.
        self.owner("PUT", "/collaborators/patchtrail", permission="admin")
        git(clone, "branch", "-m", "trunk")
        git(clone, "remote", "add", "origin", self.url_with_token)
        git(clone, "push", "-q", "origin", "trunk")
        eventually(lambda: not self.owner("GET", "")["empty"])

    def owner(self, method, path, **body):
        return self.gitea.owner(method, self.api + path, **body)

    def variables(self, token=None):
        token = self.gitea.bot.token if token is None else token
        return {"PATCHTRAIL_FORGE": "gitea", "PATCHTRAIL_FORGE_URL": self.gitea.url, "PATCHTRAIL_FORGE_TOKEN": token}

    def open_issue(self):
        title, _, body = demo.ISSUE.read_text().partition("\n")
        return self.gitea.stranger("POST", f"{self.api}/issues", title=title.lstrip("# "), body=body)

    def say(self, number, words, person=None):
        return (person or self.gitea.owner)("POST", f"{self.api}/issues/{number}/comments", body=words)

    def said_by_bot(self, number):
        comments = self.owner("GET", f"/issues/{number}/comments")
        return [comment["body"] for comment in comments if comment["user"]["login"] == "patchtrail"]

    def pulls(self):
        return self.owner("GET", "/pulls?state=all")

    def merge(self, number):
        """Gitea refuses until it has checked the latest push for conflicts."""
        url, headers = f"{self.gitea.url}/api/v1{self.api}/pulls/{number}/merge", self.gitea.owner.headers
        eventually(lambda: httpx2.post(url, json={"Do": "merge"}, headers=headers, timeout=60).is_success)

    def open_pull(self, branch, title):
        number = self.owner("POST", "/pulls", head=branch, base="trunk", title=title)["number"]
        eventually(lambda: git(self.clone, "ls-remote", "origin", f"refs/pull/{number}/head"))
        return number

    def pull_requests(self):
        return [PullRequest.like_githubs(pull) for pull in self.pulls()]

    def subscribe(self, url, secret):
        settings = {"url": url, "content_type": "json", "secret": secret}
        events = ["issues", "issue_comment", "pull_request", "workflow_job"]
        self.owner("POST", "/hooks", type="gitea", active=True, config=settings, events=events)

    def label(self, number, name="patchtrail"):
        known = [label for label in self.owner("GET", "/labels") if label["name"] == name]
        made = known[0] if known else self.owner("POST", "/labels", name=name, color="#336699")
        self.owner("POST", f"/issues/{number}/labels", labels=[made["id"]])

    def review(self, number, words, *, by_stranger=False):
        lines = [{"path": "portal/auth.py", "new_position": 26, "body": words}]
        person = self.gitea.stranger if by_stranger else self.gitea.owner
        person("POST", f"{self.api}/pulls/{number}/reviews", event="COMMENT", comments=lines)

    def checks(self, commit):
        found = self.owner("GET", f"/commits/{commit}/status")["statuses"] or ()
        return {status["context"]: status["status"] for status in found if "patchtrail" in status["context"]}

    def enforce_rules(self):
        self.owner("PATCH", "/hooks/git/pre-receive", content=PRE_RECEIVE)

    def set_up_ci(self):
        (self.clone / ".gitea/workflows").mkdir(parents=True)
        job = "  test:\n    runs-on: linux\n    steps:\n      - run: make\n"
        self.push(".gitea/workflows/ci.yml", f"on: pull_request\njobs:\n{job}")

    def fail_ci(self, pull, log):
        token = self.owner("POST", "/actions/runners/registration-token")["token"]
        runner = Runner(self.gitea.url, token)
        runner.fail(eventually(runner.next_task), log)

    def say_on_pull(self, number, words, *, by_stranger=False):
        self.say(number, words, self.gitea.stranger if by_stranger else None)

    label_pull, said_on_pull = label, said_by_bot


def with_follow_ups():
    """The demo's script; but where the prompt says "Add the page /NAME", the replies that add those pages."""

    def for_stage(stage, usual):
        def answer(request):
            pages = sorted(set(re.findall(r"Add the page /(\w+)", str(request.body["messages"]))))
            return _adding(pages).get(stage, usual) if pages else usual

        return [answer]

    return {stage: for_stage(stage, replies[0]) for stage, replies in demo.recorded_replies().items()}


def _adding(pages):
    test = f"tests/test_{'_'.join(pages)}.py"
    source = (
        "import unittest\n\nfrom portal.app import PAGES\n\n\nclass NewPages(unittest.TestCase):\n"
        "    def test_they_exist(self):\n"
        f"        self.assertLessEqual({ {f'/{page}' for page in pages} }, set(PAGES))\n"
    )
    guess = {
        "claim": "PAGES lacks them.",
        "evidence": ["portal/app.py::load_page"],
        "check": f"! grep /{pages[0]} portal/app.py",
    }
    facts = {"symptom": "Pages are missing.", "trigger": "Asking for one.", "scope": ["PAGES"], "risk": "low"}
    entries = "".join(f'"/{page}": "{page.title()}", ' for page in pages)
    return {
        "analyze": reply(call("submit", kind="feature", criteria=["The pages exist."], **facts)),
        "diagnose": reply(call("edit", path=test, text=source), call("submit", tests=[test], hypotheses=[guess])),
        "plan": plan(node("portal/app.py"))[0],
        "code": reply(
            call("edit", path="portal/app.py", search="PAGES = {", text="PAGES = {" + entries),
            call("submit", summary="The pages are listed."),
        ),
    }
