import pytest

from tests.support.repos import make_repo


@pytest.fixture(autouse=True)
def global_config(tmp_path_factory, monkeypatch):
    """An empty git configuration of the user's, so that the machine's own plays no part."""
    file = tmp_path_factory.mktemp("home") / "gitconfig"
    file.touch()
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(file))
    for name in ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "EMAIL"):
        monkeypatch.delenv(name, raising=False)
    return file


@pytest.fixture
def repo(tmp_path):
    files = {"a.txt": "1\n2\n3\n4\n5\n6\n", "src/b.txt": "b\n", "docs/c.txt": "c\n", ".gitignore": ".env\n"}
    return make_repo(tmp_path / "repo", files, branch="trunk")
