"""What is asked of the sandbox-runner, and what it answers."""

from typing import Literal

from patchtrail_contracts.base import Blob, Value
from patchtrail_contracts.workspace import PLAIN, Workspace

WORKSPACE = "/workspace"
SCRATCH = "/patchtrail"
TEMPORARY = "/tmp"

Limit = Literal["time", "memory", "processes", "disk"]


class Recipe(Value):
    """The commands that make a fresh checkout ready for its tests."""

    setup: str | None = None
    build: str | None = None


class Origin(Value):
    """The commit that a workspace's `.git` ends in. Its history is read from the checkout, or else from `history`."""

    commit: str = ""
    branch: str | None = None
    history: Blob | None = None
    #: As in the run's snapshot.
    submodules: tuple[tuple[str, str], ...] = ()


class NamedVariables(Value):
    """Variables that the user passes to commands. Their values stay in memory, under the random `handle`."""

    names: tuple[str, ...]
    handle: str


class Environment(Value):
    """Where a project's toolchain and dependencies come from.

    `checkout` has the `.venv` or `node_modules` to mount, and `search_path` is the PATH on which its user finds
    tools. Both name folders on the runner's host, so only a gateway that trusts its caller with that host sets them.
    `setup` builds the dependencies instead, once for each state of the lock files.
    """

    checkout: str | None = None
    search_path: str | None = None
    setup: str | None = None
    #: Runs on each workspace before its commands, with no network, unless nothing that it reads has changed.
    build: str | None = None
    #: Takes the place of the checkout's dependencies and products for a workspace that makes them out of date.
    on_change: Recipe | None = None
    #: If not, nothing is built, and outdated products are simply left out.
    needs_products: bool = True

    def following(self, recipe: Recipe) -> "Environment":
        return self.replace(setup=recipe.setup, build=recipe.build, on_change=None)

    def without_build(self) -> "Environment":
        """For a command that only reads the sources, and should work even where they do not build."""
        return self.replace(needs_products=False)

    variables: NamedVariables | None = None
    #: A stranger wrote the code, so neither its commands nor its setup get the operator's variables.
    is_untrusted: bool = False
    #: Set only on a command's way to the sandbox, so that what is remembered of an environment serves other commits.
    origin: Origin = Origin()


class FileContent(Value):
    content: bytes
    mode: str = PLAIN


class Tracking(Value):
    """Asks for what a command writes in WORKSPACE and TEMPORARY, so that the next command can go on from there."""

    #: The files that TEMPORARY starts with, by relative name.
    temporary: dict[str, FileContent] = {}
    #: Matches the workspace paths to leave out, besides new files that git ignores. A folder's path ends in a slash.
    ignored: str = "^$"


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
    #: Whether it runs as a setup command does: with the package registries, and the package managers that it calls.
    online: bool = False
    #: The values of the environment's named variables. These too are set only on the way to the sandbox.
    variables: dict[str, str] = {}
    tracking: Tracking | None = None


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
    #: With `tracking`, the files that the command changed, by absolute path. None is one that it removed.
    written: dict[str, FileContent | None] = {}
    #: Changed files that were too large to bring back.
    too_large: tuple[str, ...] = ()
    #: The workspace's changes broke its setup or its build, whose output this is, so the script did not run.
    not_run: bool = False
