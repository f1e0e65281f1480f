from contextlib import ExitStack

import pytest

from patchtrail import demo
from patchtrail.cli.gateway_client import Gateway
from patchtrail.demo.scripted import ScriptedModel
from tests.support.repos import git, write_files


class Project:
    """The demo project, a scripted model, and the real command."""

    def __init__(self, cli, repo, servers):
        self.cli = cli
        self.repo = repo
        self.model = None
        self._servers = servers

    def start(self, script, *words, env=None):
        self.model = self._servers.enter_context(ScriptedModel(script))
        return self.cli.spawn("fix", demo.ISSUE, "--repo", self.repo, "--json", *words, model=self.model, env=env)

    def fix(self, script, *words, env=None):
        return self.cli.finish(self.start(script, *words, env=env))

    def resume(self, run, *words):
        return self.cli("resume", run, "--json", *words, model=self.model)

    def gateway(self):
        return Gateway(**self.cli("up", "--json").json, local=True)

    def events(self, run):
        """Of a run that has ended."""
        return list(self.gateway().events(run, 0))

    def stages(self, run):
        return [event["event"]["stage"] for event in self.events(run) if event["type"] == "Requested"]

    def prompts(self, stage):
        return [str(request.body["messages"]) for request in self.model.requests if request.stage == stage]

    def branches(self):
        return git(self.repo, "branch", "--format=%(refname:short)", "--list", "patchtrail/*").decode().split()

    def read(self, path="portal/auth.py"):
        return (self.repo / path).read_text()

    def commit(self, files):
        write_files(self.repo, files)
        git(self.repo, "add", "-A")
        git(self.repo, "commit", "-qm", "More")

    def is_untouched(self):
        return not git(self.repo, "status", "--porcelain") and not self.branches()


@pytest.fixture
def project(cli, tmp_path):
    with ExitStack() as servers:
        yield Project(cli, demo.create_repository(tmp_path / "portal"), servers)
