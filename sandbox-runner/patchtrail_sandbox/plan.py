"""One command as a backend gets it: all that it may see, and nothing about where that came from."""

from collections.abc import Mapping
from pathlib import Path
from threading import Event
from typing import Literal, Protocol

from patchtrail_contracts.base import Value
from patchtrail_contracts.sandbox import SCRATCH, WORKSPACE, Outcome
from patchtrail_workspace.objects import File

HOME = "/home/sandbox"
RUN = "/run"
WRITABLE = (WORKSPACE, SCRATCH, HOME, RUN, "/tmp", "/var/tmp")
#: Where test runners write inside node_modules.
TOOL_CACHES = (".cache", ".vite", ".vite-temp")
SYSTEM_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")


class Mount(Value):
    """A host folder at `target`.

    `read` cannot be written. `cache` is the same, but takes throwaway writes, at least to its TOOL_CACHES.
    `layer` is part of a throwaway copy, in which later layers of one target win. `write` changes the host's folder.
    """

    source: Path
    target: str
    access: Literal["read", "cache", "layer", "write"] = "read"


class View(Value):
    """What a command sees besides the system's folders. Views add up, the left one first on PATH."""

    mounts: tuple[Mount, ...] = ()
    path: tuple[str, ...] = ()
    variables: dict[str, str] = {}
    #: Host folders that installed programs refer to, each with the folder of the workspace that stands in for it.
    aliases: dict[str, str] = {}

    def __add__(self, other: "View") -> "View":
        return View(
            tuple(dict.fromkeys(self.mounts + other.mounts)),
            tuple(dict.fromkeys(self.path + other.path)),
            self.variables | other.variables,
            self.aliases | other.aliases,
        )

    def layers(self, target: str) -> list[Path]:
        return [mount.source for mount in self.mounts if mount.access == "layer" and mount.target == target]

    def bound(self) -> list[Mount]:
        """The mounts that are not layers, each after those that it lies in."""
        return sorted((mount for mount in self.mounts if mount.access != "layer"), key=lambda mount: mount.target)


class Tracked(Value):
    """What is needed to tell a command's writes from the files that it was given."""

    #: The layer that holds the snapshot.
    snapshot: Path
    #: The files that lie over the layers, by absolute path. None is one that was taken away.
    given: Mapping[str, File | None]
    ignored: str


class Plan(Value):
    view: View
    script: str
    timeout_s: float
    #: Paths to remove from the workspace, and then a tar archive to unpack at the root.
    deleted: tuple[str, ...] = ()
    archive: bytes = b""
    collect: tuple[str, ...] = ()
    #: Whether it may download packages. The policy says how much of the network that takes.
    network: bool = False
    tracked: Tracked | None = None


class Backend(Protocol):
    name: str
    #: Whether the host's programs can run inside.
    runs_host_programs: bool

    def run(self, plan: Plan, cancelled: Event) -> Outcome:
        """Blocks until every process of the command is gone. Raises BadInput if the sandbox does not start."""
