import os
import secrets
from pathlib import Path

import pytest

from patchtrail import demo
from patchtrail.demo.scripted import ScriptedModel
from tests.end_to_end.forge.fake_github import FakeGitHub
from tests.end_to_end.forge.fake_gitlab import FakeGitLab
from tests.end_to_end.forge.gitea import running_gitea
from tests.end_to_end.forge.github_openapi import Description, fetch_description
from tests.end_to_end.forge.gitlab_openapi import GitLabDescription
from tests.end_to_end.forge.team import GiteaTeam, with_follow_ups
from tests.support.cli import Cli


@pytest.fixture(scope="session")
def gitea(tool):
    with running_gitea(tool("gitea")) as server:
        yield server


@pytest.fixture
def team(gitea, tmp_path):
    return GiteaTeam(gitea, f"portal-{secrets.token_hex(3)}", demo.create_repository(tmp_path / "portal"))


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
    command.env = {
        name: value for name, value in command.env.items() if not name.startswith(("GITHUB_", "GH_", "GITLAB_"))
    }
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


@pytest.fixture(scope="session")
def gitlab_description():
    """No registry has it, so it is used only where a copy is named."""
    file = os.environ.get("PATCHTRAIL_TEST_GITLAB_OPENAPI")
    return GitLabDescription(Path(file)) if file else None


@pytest.fixture
def gitlab(gitlab_description, tmp_path):
    with FakeGitLab(gitlab_description, demo.create_repository(tmp_path / "portal"), tmp_path / "served") as server:
        yield server
    assert server.violations == []
