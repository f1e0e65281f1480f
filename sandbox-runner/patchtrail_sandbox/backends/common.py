"""What both sandboxes do alike: the files that start a command, the watch over it, and its outcome."""

import re
import selectors
import shlex
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from threading import Event

from patchtrail_contracts.sandbox import Limit, Outcome
from patchtrail_sandbox.folders import collect, size
from patchtrail_sandbox.plan import HOME, RUN, Plan
from patchtrail_sandbox.policy import Policy
from patchtrail_sandbox.policy_errors import refusal
from patchtrail_sandbox.written_files import with_written_files

START = f"{RUN}/patchtrail.sh"
HOSTNAME = "sandbox"
KILLED = 137
_COUNTERS = f"{RUN}/patchtrail.counters"
_START_SCRIPT = Path(__file__).with_name("start.sh").read_text()
_LOOK_EVERY_S = 0.05
_CGROUP_EVENTS: dict[Limit, str] = {"memory": r"^oom_kill [1-9]", "processes": r"^max [1-9]\d* pids"}


def write_start_files(plan: Plan, run_folder: Path) -> None:
    (run_folder / "patchtrail.sh").write_text(f"set -- {shlex.join(plan.deleted)}\n{_START_SCRIPT}", "utf-8")
    (run_folder / "patchtrail.tar").write_bytes(plan.archive)
    (run_folder / "script").write_text(plan.script, "utf-8")


def variables(plan: Plan, system_path: Sequence[str]) -> dict[str, str]:
    path = ":".join(dict.fromkeys((*plan.view.path, *system_path)))
    return {"HOME": HOME, "USER": "sandbox", "LANG": "C.UTF-8", **plan.view.variables, "PATH": path}


def accounts(uid: int, gid: int) -> dict[str, str]:
    return {
        "/etc/passwd": f"root:x:0:0::/root:/bin/sh\nsandbox:x:{uid}:{gid}::{HOME}:/bin/sh\n",
        "/etc/group": f"root:x:0:\nsandbox:x:{gid}:\n",
    }


class Output:
    """The head and tail of a stream of any length."""

    def __init__(self, most: int) -> None:
        self._half = most // 2
        self._head, self._tail = bytearray(), bytearray()
        self._left_out = 0

    def add(self, chunk: bytes) -> None:
        room = self._half - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        excess = max(0, len(self._tail) - self._half)
        del self._tail[:excess]
        self._left_out += excess

    def text(self) -> str:
        gap = f"\n[{self._left_out} bytes left out]\n".encode() if self._left_out else b""
        return (self._head + gap + self._tail).decode(errors="replace")


class Growth:
    """How much host folders have grown. Measuring walks them, so it gets at most a tenth of the time."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self._at_first = sum(map(size, folders))
        self._grown, self._due = 0, 0.0

    def measure(self, *, now: bool = False) -> int:
        if now or time.monotonic() >= self._due:
            started = time.monotonic()
            self._grown = sum(map(size, self._folders)) - self._at_first
            self._due = started + 10 * (time.monotonic() - started)
        return self._grown


class Watch:
    def __init__(self, plan: Plan, policy: Policy, cancelled: Event) -> None:
        self._plan, self._cancelled = plan, cancelled
        self._output = Output(policy.output_kb * 1024)
        self._started = time.monotonic()
        self.limit: Limit | None = None

    def follow(self, descriptor: int, read: Callable[[], bytes], exceeded: Callable[[], Limit | None]) -> bool:
        """Keep the output until it ends, and say whether it did. If not, the caller must kill the command."""
        due = time.monotonic() + _LOOK_EVERY_S
        with selectors.DefaultSelector() as selector:
            selector.register(descriptor, selectors.EVENT_READ)
            while not (self.limit or self._cancelled.is_set()):
                if selector.select(_LOOK_EVERY_S):
                    if not (chunk := read()):
                        return True
                    self._output.add(chunk)
                if (now := time.monotonic()) >= due:
                    self.limit = "time" if now - self._started > self._plan.timeout_s else exceeded()
                    due = time.monotonic() + _LOOK_EVERY_S
        return False

    def outcome(self, status: int, roots: Mapping[str, Path]) -> Outcome:
        """Only for when no process is left that could swap a file for a link."""
        seconds, output = time.monotonic() - self._started, self._output.text()
        counters = collect(roots, [_COUNTERS]).get(_COUNTERS, b"").decode(errors="replace")
        events = (limit for limit, event in _CGROUP_EVENTS.items() if re.search(event, counters, re.MULTILINE))
        limit = self.limit or next(events, None)
        refused = refusal(output, "" if self._plan.network else counters) if status and not limit else None
        files = collect(roots, self._plan.collect)
        outcome = Outcome(status or (KILLED if limit else 0), output, seconds, files, limit, refused)
        return with_written_files(outcome, self._plan, roots)
