from contextlib import ExitStack

import pytest

from patchtrail import demo
from patchtrail.cli.gateway_client import Gateway
from patchtrail.demo.scripted import ScriptedModel
from tests.support.demo_project import DemoProject


class Project(DemoProject):
    """The demo project, a scripted model, and the real command."""

    def __init__(self, cli, repo, servers):
        super().__init__(repo)
        self.cli = cli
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


@pytest.fixture
def project(cli, tmp_path):
    with ExitStack() as servers:
        yield Project(cli, demo.create_repository(tmp_path / "portal"), servers)
