"""Which paths git ignores by a snapshot's own rules."""

import os
import tempfile
from collections.abc import Collection
from pathlib import Path

from patchtrail_sandbox.folders import is_direct
from patchtrail_workspace.git import NO_CONFIG, git


def ignored_by_git(paths: Collection[str], snapshot: Path) -> set[str]:
    """Git reads only the snapshot, and never a folder that a command has filled. It blocks."""
    if not paths:
        return set()
    with tempfile.TemporaryDirectory() as empty:
        git("init", "--bare", "--template=", cwd=Path(empty), env=NO_CONFIG)
        names = b"\0".join(os.fsencode(f"./{path}") for path in paths if is_direct(snapshot, path))
        places = {**NO_CONFIG, "GIT_DIR": empty, "GIT_WORK_TREE": str(snapshot)}
        # It exits with 1 if none is ignored.
        said = git("check-ignore", "--no-index", "--stdin", "-z", cwd=snapshot, stdin=names, env=places, fine=(0, 1))
    return {os.fsdecode(name).removeprefix("./") for name in said.split(b"\0")[:-1]}
