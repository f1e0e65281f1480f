"""Commands in bubblewrap. All that they write lives in memory, on overlays of the host's folders."""

import json
import os
import signal
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Event

from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.sandbox import WORKSPACE, Limit, Outcome
from patchtrail_sandbox.backends import apparmor, common, usage
from patchtrail_sandbox.plan import RUN, SYSTEM_PATH, WRITABLE, Plan
from patchtrail_sandbox.policy import MB, Policy
from patchtrail_sandbox.system_mounts import PROGRAMS, system_paths

# Not root, which servers such as Postgres refuse to be.
_USER = 1000
_FOLDERS = (*WRITABLE, "/dev/shm")
_ISOLATION = (
    *("--unshare-all", "--unshare-user", "--disable-userns", "--cap-drop", "ALL", "--new-session"),
    *("--uid", str(_USER), "--gid", str(_USER), "--hostname", common.HOSTNAME),
    # When the first process ends the kernel kills the rest, and only then does bwrap exit.
    *("--as-pid-1", "--die-with-parent"),
)
_READY = b"ready\n"
# The pause lets the runner take hold of the sandbox's folders, which would otherwise vanish with it.
_FIRST_PROCESS = f"echo ready && read -r go && . {common.START}"


class Bubblewrap:
    name = "bubblewrap"
    runs_host_programs = True

    def __init__(self, program: Path, policy: Policy) -> None:
        self._program, self._policy = program, policy
        self._system: list[str] = []
        for path in system_paths():
            is_link = path.is_symlink() and str(path) in PROGRAMS
            self._system += ["--symlink", os.readlink(path), str(path)] if is_link else ["--ro-bind", *[str(path)] * 2]

    def run(self, plan: Plan, cancelled: Event) -> Outcome:
        watch = common.Watch(plan, self._policy, cancelled)
        kept = [mount for mount in plan.view.mounts if mount.access == "write"]
        growth = common.Growth([mount.source for mount in kept])
        with ExitStack() as stack:
            process, first = self._start(plan, stack)
            assert process.stdin and process.stdout
            roots = {folder: _hold(f"/proc/{first}/root{folder}", stack) for folder in (*_FOLDERS, "/proc")}
            # All overlays write to one file system, which the workspace stands for.
            counted = {folder for folder in _FOLDERS if folder == WORKSPACE or not plan.view.layers(folder)}
            in_memory = [roots[folder] for folder in counted - {mount.target for mount in kept}]

            def exceeded(*, now: bool = False) -> Limit | None:
                if usage.bytes_used(in_memory) + growth.measure(now=now) > self._policy.disk_mb * MB:
                    return "disk"
                return usage.exceeded_by_processes(roots["/proc"], self._policy)

            common.write_start_files(plan, roots[RUN])
            process.stdin.write(b"\n")
            output = process.stdout.fileno()
            # bwrap holds the output open itself, so its end is the sandbox's end.
            if not watch.follow(output, lambda: os.read(output, 2**16), exceeded):
                with suppress(ProcessLookupError):
                    os.kill(first, signal.SIGKILL)
            status = process.wait()
            watch.limit = watch.limit or exceeded(now=True)
            return watch.outcome(status, roots)

    def _start(self, plan: Plan, stack: ExitStack) -> tuple["subprocess.Popen[bytes]", int]:
        """bwrap, and the id of the sandbox's first process, which waits for a line of input."""
        texts = common.accounts(_USER, _USER)
        if not plan.network:
            texts["/etc/hosts"] = f"127.0.0.1 localhost {common.HOSTNAME}\n::1 localhost\n"
        files = {path: _pipe_of(text, stack) for path, text in texts.items()}
        info_read, info_write = os.pipe()
        info = stack.enter_context(os.fdopen(info_read, "rb"))
        options = [*_ISOLATION, "--info-fd", str(info_write), *self._system]
        for path, descriptor in files.items():
            options += ["--file", str(descriptor), path]
        try:
            # Popen uses vfork, which copies no memory and runs no library's fork handlers. The parent-death
            # signal follows this thread, which stays here until the command ends.
            process = subprocess.Popen(
                [self._program, *options, *self._options(plan), "/bin/sh", "-c", _FIRST_PROCESS],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=(info_write, *files.values()),
                env={},
            )
        except OSError as error:
            raise _failure(str(error)) from None
        finally:
            os.close(info_write)
        stack.enter_context(process)
        stack.callback(process.kill)
        assert process.stdout
        complaints = b""
        while (line := process.stdout.readline()) != _READY:
            if not line:
                complaint = complaints.decode(errors="replace")
                raise _failure(complaint, apparmor.cure(self._program, complaint))
            complaints += line
        return process, json.load(info)["child-pid"]

    def _options(self, plan: Plan) -> Iterator[str]:
        yield from ("--proc", "/proc", "--dev", "/dev")
        if plan.network:
            yield "--share-net"
            for file in ("/etc/hosts", "/etc/resolv.conf"):
                yield from ("--ro-bind-try", file, file)
        for folder in _FOLDERS:
            if layers := plan.view.layers(folder):
                for layer in layers:
                    yield from ("--overlay-src", str(layer))
                yield from ("--tmp-overlay", folder)
            else:
                yield from ("--size", str(usage.room_for(self._policy)), "--tmpfs", folder)
        for mount in plan.view.bound():
            if mount.access == "cache":
                yield from ("--overlay-src", str(mount.source), "--tmp-overlay", mount.target)
            else:
                yield from ("--bind" if mount.access == "write" else "--ro-bind-try", str(mount.source), mount.target)
        for alias, folder in {"/var/run": RUN, **plan.view.aliases}.items():
            yield from ("--symlink", folder, alias)
        yield from ("--remount-ro", "/dev", "--remount-ro", "/")
        # Not as bwrap's own environment, where a variable could steer a program that runs on the host.
        for name, value in common.variables(plan, SYSTEM_PATH).items():
            yield from ("--setenv", name, value)


def _hold(folder: str, stack: ExitStack) -> Path:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    stack.callback(os.close, descriptor)
    return Path(f"/proc/self/fd/{descriptor}")


def _pipe_of(text: str, stack: ExitStack) -> int:
    read, write = os.pipe()
    stack.callback(os.close, read)
    os.write(write, text.encode())
    os.close(write)
    return read


def _failure(complaint: str, cure: str | None = None) -> BadInput:
    cure = cure or "use version 0.11 or later and allow it user namespaces, or set PATCHTRAIL_SANDBOX=docker"
    return BadInput(f"bubblewrap does not start ({' '.join(complaint.split())}); {cure}.")
