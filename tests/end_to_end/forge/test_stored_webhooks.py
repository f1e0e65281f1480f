"""A webhook that was answered is not lost, whatever then happens to the gateway or the forge."""

import hmac
import json
import os
import signal
import threading

import httpx2
import pytest

from patchtrail.local.state_files import StackFiles
from tests.end_to_end.forge.fake_github import TOKEN, post
from tests.end_to_end.forge.stand_in import HANG_UP
from tests.end_to_end.forge.team import eventually
from tests.support.scripts import node, plan

pytestmark = pytest.mark.toolchain

SECRET = "webhook-secret-0123456789"


class Gateway:
    def __init__(self, cli, github, model):
        self._cli, self._github, self._model = cli, github, model
        self.start()

    def start(self):
        variables = {"GITHUB_SERVER_URL": self._github.url, "GITHUB_TOKEN": TOKEN, "PATCHTRAIL_WEBHOOK_SECRET": SECRET}
        self.url = self._cli("up", "--json", model=self._model, env=variables).json["url"]

    def comment(self, number, words):
        about = {"repository": {"id": 7, "html_url": self._github.project}, "issue": self._github.issue | {"id": 1}}
        body = json.dumps(about | {"action": "created", "comment": post(number, "maintainer", words)}).encode()
        signature = f"sha256={hmac.digest(SECRET.encode(), body, 'sha256').hex()}"
        headers = {"X-GitHub-Event": "issue_comment", "X-Hub-Signature-256": signature}
        return httpx2.post(f"{self.url}/webhooks", content=body, headers=headers, timeout=60)

    def runs(self):
        return [run for run in self._cli("runs", "--json").json if run["repo"] == self._github.project]

    def says(self, words):
        eventually(lambda: any(words in comment["body"] for comment in self._github.comments))


@pytest.fixture
def gateway(cli, github, model):
    return Gateway(cli, github, model)


def test_the_run_starts_once_though_the_gateway_is_killed_after_its_answer(cli, gateway, github):
    clone_may_go_on = threading.Event()
    github.after = lambda _, path: "git-upload-pack" in path and clone_may_go_on.wait(120) and HANG_UP
    answer = gateway.comment(1, "@patchtrail fix this")
    os.kill(StackFiles(cli.home).read().pid, signal.SIGKILL)
    assert (answer.status_code, answer.json()["run_id"]) == (202, None)
    github.after = lambda *_: None
    clone_may_go_on.set()

    gateway.start()
    gateway.says("Done")
    [run] = gateway.runs()
    assert gateway.comment(1, "@patchtrail fix this").json()["run_id"] == run["run_id"]
    assert (len(gateway.runs()), len(github.pulls)) == (1, 1)
    assert [(action["what"], action["by"]) for action in run["actions"]] == [("started", "github:maintainer")]


def test_a_webhook_outlasts_an_outage_of_the_forge_but_approves_no_later_plan(gateway, github, model):
    model.script["plan"] = plan(node("portal/auth.py", risk="high"))
    outage = (429, {"Retry-After": "3600"}, "API rate limit exceeded")
    github.refusals = [outage]
    assert gateway.comment(1, "@patchtrail fix this").json()["run_id"] is None
    gateway.says("Waiting for an answer")

    # The approval is held up until the run has asked about another plan.
    held, second_plan_is_asked = [], threading.Event()

    def hold_the_first(_, path):
        if path.endswith("/permission") and not held:
            held.append(path)
            second_plan_is_asked.wait(120)

    github.after = hold_the_first
    assert gateway.comment(2, "@patchtrail /approve").json()["run_id"] is None
    assert gateway.comment(3, "@patchtrail plan it another way").json()["run_id"]
    eventually(lambda: gateway.runs()[0]["task"]["status"] == "waiting")
    second_plan_is_asked.set()
    assert [run["task"]["status"] for _ in range(3) for run in gateway.runs()] == ["waiting"] * 3
    assert gateway.comment(4, "@patchtrail /approve").json()["run_id"]
    gateway.says("Done")
