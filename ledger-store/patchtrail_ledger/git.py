"""Runs git so that nothing in the caller's environment redirects it."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from patchtrail_contracts.errors import BadInput

#: Leaves out the user's and the system's git configuration, for repositories that are Patchtrail's own.
NO_CONFIG = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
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
    inherited = {
        name: value for name, value in os.environ.items() if not name.startswith("GIT_") or name.startswith(_INHERITED)
    }
    variables = {**inherited, "LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", **(env or {})}
    try:
        done = subprocess.run(["git", *arguments], cwd=cwd, input=stdin, env=variables, capture_output=True)
    except FileNotFoundError as error:
        if error.filename == "git":
            raise BadInput("git is not on PATH; install it.") from None
        raise
    if done.returncode not in fine:
        raise GitError(done.stderr.decode(errors="replace").strip())
    return done.stdout
