"""The paths that no edit may touch."""

import re
from collections.abc import Sequence
from functools import lru_cache

from pathspec import PathSpec, Pattern

PROTECTED = (
    "patchtrail.toml",
    ".gitmodules",
    ".github/workflows",
    ".github/actions",
    ".gitea/workflows",
    ".forgejo/workflows",
    ".gitlab-ci.yml",
    ".gitlab/ci",
    ".circleci",
    ".buildkite",
    ".ci",
    ".travis.yml",
    ".drone.yml",
    ".woodpecker*",
    "appveyor.yml",
    ".appveyor.yml",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
    "Jenkinsfile",
)
_LEADING_STAR = re.compile(r"/(?!\*\*(?:/|$))\*+")


def protecting_glob(path: str, globs: Sequence[str]) -> str | None:
    """Of PROTECTED and then `globs`, the last that matches decides, and one that starts with "!" lifts a protection."""
    # Case is ignored, because on some file systems another spelling is the same file.
    matching = [glob for glob in (*PROTECTED, *globs) if _spec(glob.removeprefix("!")).match_file(path.casefold())]
    return matching[-1] if matching and not matching[-1].startswith("!") else None


@lru_cache(1024)
def _spec(glob: str) -> PathSpec[Pattern]:
    """A glob covers more than in .gitignore: `docs/*.md` reaches into subfolders, and `vendor/` covers a file too."""
    glob = glob.rstrip("/").casefold().replace("\\", "\\\\")
    line = _LEADING_STAR.sub("/**/*", f"/{glob.lstrip('/')}") if "/" in glob else f"**/{glob}"
    try:
        return PathSpec.from_lines("gitignore", [line] if glob.strip() else [])
    except re.error:
        return PathSpec([])  # A backward range such as [z-a] matches nothing.
