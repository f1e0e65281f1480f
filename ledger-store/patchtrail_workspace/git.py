"""Runs git so that nothing in the caller's environment redirects it."""

import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from patchtrail_contracts.errors import BadInput

#: Leaves out the user's and the system's git configuration, for repositories that are Patchtrail's own.
NO_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
#: The command that writes the whole difference between two trees.
WHOLE_DIFF = ("diff-tree", "-p", "--binary", "--no-renames", "--ignore-submodules=none")
_INHERITED = ("GIT_SSL_", "GIT_SSH", "GIT_ASKPASS", "GIT_EXEC_PATH", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM")


class GitError(Exception):
    """Git failed; the message is what it said."""


def git(
    *arguments: str | Path,
    cwd: Path,
    stdin: bytes = b"",
    env: Mapping[str, str] | None = None,
    fine: tuple[int, ...] = (0,),
) -> bytes:
    """`fine` are the exit statuses that are no error. Blocking: on an event loop, call it from a thread."""
    try:
        done = subprocess.run(["git", *arguments], cwd=cwd, input=stdin, env=_variables(env), capture_output=True)
    except FileNotFoundError as error:
        if error.filename == "git":
            raise BadInput("git is not on PATH; install it.") from None
        raise
    if done.returncode not in fine:
        raise GitError(done.stderr.decode(errors="replace").strip())
    return done.stdout


@contextmanager
def git_lines(*arguments: str, cwd: Path, env: Mapping[str, str]) -> Iterator[Iterable[bytes]]:
    """Output that may be too long to wait for. Git is stopped when the block ends, and its errors are not reported."""
    pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(["git", *arguments], cwd=cwd, env=_variables(env), **pipes) as process:
        try:
            yield process.stdout or ()
        finally:
            process.kill()


def identity_variables(**facts: str) -> dict[str, str]:
    """Give a commit's author and its committer the same NAME, EMAIL or DATE."""
    return {f"GIT_{role}_{fact}": value for role in ("AUTHOR", "COMMITTER") for fact, value in facts.items()}


def _variables(env: Mapping[str, str] | None) -> dict[str, str]:
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith("GIT_") or name.startswith(_INHERITED)
    }
    return {**inherited, "LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", **(env or {})}
