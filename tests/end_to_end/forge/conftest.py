import secrets

import pytest

from patchtrail import demo
from patchtrail.demo.scripted import ScriptedModel
from tests.end_to_end.forge.fake_github import FakeGitHub
from tests.end_to_end.forge.gitea import running_gitea
from tests.end_to_end.forge.github_openapi import Description, fetch_description
from tests.end_to_end.forge.team import Team, with_follow_ups
from tests.support.cli import Cli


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
    with FakeGitHub(description, demo.create_repository(tmp_path / "portal"), tmp_path / "served") as server:
        yield server
    assert server.violations == []
