"""The demo: a small project with an asynchronous bug, its issue, and a model's recorded replies."""

import shutil
import tomllib
from pathlib import Path
from typing import Any

from patchtrail.demo.scripted import Script
from patchtrail_workspace.git import NO_CONFIG, git

ISSUE = Path(__file__).with_name("issue.md")


def recorded_replies() -> Script:
    """A run whose first patch holds."""
    return _script("replies.toml")


def two_rounds() -> Script:
    """The run that `patchtrail demo` shows, in which the challenger breaks the first patch."""
    return {**recorded_replies(), **_script("two_rounds.toml")}


def _script(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))


def create_repository(folder: Path) -> Path:
    project = Path(__file__).with_name("project")
    shutil.copytree(project, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    git("init", "-q", "-b", "main", "--template=", cwd=folder, env=NO_CONFIG)
    with (folder / ".git/config").open("a") as config:
        config.write("[user]\nname = Patchtrail demo\nemail = demo@patchtrail.invalid\n[commit]\ngpgsign = false\n")
    git("add", "-A", cwd=folder, env=NO_CONFIG)
    git("commit", "-qm", "Keep users signed in across page loads", cwd=folder, env=NO_CONFIG)
    return folder
