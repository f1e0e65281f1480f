"""What is asked of the sandbox-runner, and what it answers."""

from typing import Literal

from patchtrail_contracts.base import Value
from patchtrail_contracts.workspace import Workspace

WORKSPACE = "/workspace"
SCRATCH = "/patchtrail"

Limit = Literal["time", "memory", "processes", "disk"]


class Environment(Value):
    """Where a project's toolchain and dependencies come from.

    `checkout` has the `.venv` or `node_modules` to mount, and `search_path` is the PATH on which its user finds
    tools. Both name folders on the runner's host, so only a gateway that trusts its caller with that host sets them.
    `setup` builds the dependencies instead, once for each state of the lock files.
    """

    checkout: str | None = None
    search_path: str | None = None
    setup: str | None = None


class Command(Value):
    """A script for `sh`, run at the root of a fresh copy of the workspace. What it writes is discarded."""

    workspace: Workspace
    environment: Environment
    script: str
    timeout_s: float = 120
    #: Files to put in the writable folder SCRATCH, by relative name.
    files: dict[str, bytes] = {}
    #: Absolute globs, under WORKSPACE or SCRATCH, of files to bring back.
    collect: tuple[str, ...] = ()


class Outcome(Value):
    exit_status: int
    #: Standard output and error together; only the head and tail of a long one.
    output: str
    seconds: float
    #: The collected files, by absolute path.
    files: dict[str, bytes] = {}
    #: The limit that ended the command, if one did.
    limit: Limit | None = None
    #: What the sandbox's policy refused a failing command, such as "the network".
    refused: str | None = None
