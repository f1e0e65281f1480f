"""Reach, start and stop the local stack. The CLI imports this on every command, so it stays light."""

import fcntl
import os
import signal
import sys
from contextlib import suppress
from typing import NamedTuple

from patchtrail.home import home_folder, open_private
from patchtrail.local.fingerprint import fingerprint
from patchtrail.local.servers.locks import locked, open_lock, wait_until
from patchtrail.local.state_files import StackFiles, State
from patchtrail_contracts.errors import BadInput

# A first start downloads the servers.
START_SECONDS = 900
STOP_SECONDS = 30


class Connection(NamedTuple):
    url: str
    token: str


def connect(*, pinned: bool = False) -> Connection:
    """The stack of this home, started or replaced if need be. A pinned one does not exit when idle."""
    files = StackFiles(home_folder())
    installed = fingerprint()
    with locked(files.control_lock):
        state = files.read() if files.is_alive() else None
        if state is None or state.status not in ("starting", "ready"):
            _end(files)
            files.pin.unlink(missing_ok=True)
            _launch(files, installed)
        elif state.fingerprint != installed:
            _print_notice("Restarting the local stack, because Patchtrail's code has changed")
            _end(files)
            _launch(files, installed)
        if pinned:
            files.pin.touch()
        files.control_lock.touch()
    return _await_ready(files)


def running() -> Connection | None:
    """The stack of this home if it is up, whatever its version. Starts nothing."""
    files = StackFiles(home_folder())
    if files.is_alive() and (state := files.read()).status == "ready":
        return _connection(state)
    return None


def stop() -> bool:
    """Stop the stack and its servers, and say whether it was running."""
    files = StackFiles(home_folder())
    with locked(files.control_lock):
        was_alive = files.is_alive()
        _end(files)
        files.pin.unlink(missing_ok=True)
        if files.state.exists():
            files.write(files.read()._replace(status="stopped", pid=None))
    return was_alive


def _launch(files: StackFiles, installed: str) -> None:
    import secrets
    import subprocess

    earlier = files.read()
    token = earlier.token or secrets.token_hex(32)
    files.write(State("starting", port=earlier.port, token=token, fingerprint=installed))
    # The process inherits the lock, so it counts as alive from now on, even if this command is killed.
    with open_lock(files.process_lock) as process_lock, open(files.log, "ab", opener=open_private) as log:
        fcntl.flock(process_lock, fcntl.LOCK_EX)
        subprocess.run(
            [sys.executable, "-P", "-Xutf8", "-m", "patchtrail.local.process", str(process_lock.fileno())],
            cwd="/",
            env=os.environ | {"PATCHTRAIL_HOME": str(files.home)},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[process_lock.fileno()],
            start_new_session=True,
        )


def _await_ready(files: StackFiles) -> Connection:
    state = State()
    told: set[str] = set()

    def settled() -> bool:
        nonlocal state
        alive, state = files.is_alive(), files.read()
        if state.status == "starting":
            for notice in sorted(set(state.notices) - told):
                told.add(notice)
                _print_notice(notice)
        if alive:
            return state.status == "ready"
        # Another command may be replacing the stack; it releases the control lock once the new one is alive.
        with locked(files.control_lock):
            if files.is_alive():
                return False
            error = files.read().error
        raise BadInput(error or f"The local stack ended before it was ready; see {files.log}.")

    if not wait_until(settled, START_SECONDS):
        raise BadInput(f"The local stack is still not ready; see {files.log}, and stop it with `patchtrail down`.")
    return _connection(state)


def _end(files: StackFiles) -> None:
    """The pid is trusted only while the process lock is held, so a reused one is never signalled."""
    wait_until(lambda: not files.is_alive() or files.read().pid, 5)
    for ending in (signal.SIGTERM, signal.SIGKILL):
        if files.is_alive() and (pid := files.read().pid):
            with suppress(ProcessLookupError):
                os.kill(pid, ending)
            wait_until(lambda: not files.is_alive(), STOP_SECONDS)
    if files.is_alive():
        raise BadInput(f"The local stack does not stop; end the process that holds {files.process_lock}.")


def _connection(state: State) -> Connection:
    return Connection(f"http://127.0.0.1:{state.port}", state.token)


def _print_notice(notice: str) -> None:
    print(notice, file=sys.stderr, flush=True)
