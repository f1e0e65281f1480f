import os
import secrets
import shutil

import pytest

from patchtrail import demo
from patchtrail.demo.scripted import ScriptedModel
from tests.forges.description import Description, fetch_description
from tests.forges.gitea import running_gitea
from tests.forges.github import StandIn
from tests.forges.team import Team, with_follow_ups
from tests.support.cli import Cli


@pytest.fixture(scope="session")
def tool():
    def find(name):
        tools = os.environ.get("PATCHTRAIL_TEST_TOOLS")
        found = shutil.which(name) or (tools and shutil.which(name, path=f"{tools}/bin"))
        return found or pytest.skip(f"{name} is neither on PATH nor in $PATCHTRAIL_TEST_TOOLS/bin")

    return find


@pytest.fixture(scope="session")
def gitea(tool):
    with running_gitea(tool("gitea")) as server:
        yield server


@pytest.fixture
def team(gitea, tmp_path):
    return Team(gitea, f"portal-{secrets.token_hex(3)}", demo.create_repository(tmp_path / "portal"))


@pytest.fixture(scope="session")
def model_server():
    with ScriptedModel({}) as server:
        yield server


@pytest.fixture
def model(model_server):
    model_server.script, model_server.requests = with_follow_ups(), []
    return model_server


@pytest.fixture(scope="module")
def cli(tmp_path_factory):
    """A stack for each module, because a stack keeps the forge that it was given."""
    command = Cli(tmp_path_factory.mktemp("home"))
    command.env = {name: value for name, value in command.env.items() if not name.startswith(("GITHUB_", "GH_"))}
    yield command
    command("down")


@pytest.fixture(scope="session")
def description(tool, pytestconfig):
    return Description(fetch_description(tool("npm"), pytestconfig.cache.mkdir("github-description")))


@pytest.fixture
def github(description, tmp_path):
    with StandIn(description, demo.create_repository(tmp_path / "portal"), tmp_path / "served") as server:
        yield server
    assert server.violations == []
