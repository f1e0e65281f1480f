"""Child processes that do not outlive this one."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import BinaryIO

LAUNCHER = Path(__file__).with_name("launcher.py")


def spawn(
    command: Sequence[str | Path], *, folder: Path, output: BinaryIO, lock: BinaryIO, uid: int, death: signal.Signals
) -> subprocess.Popen[bytes]:
    """Start a program as `uid`. It holds `lock` while it lives, and is sent `death` when this process ends."""
    spawned: Future[subprocess.Popen[bytes]] = Future()

    # The parent-death signal follows the spawning thread, so each child has a thread that lasts as long as it does.
    def keep() -> None:
        try:
            process = subprocess.Popen(
                [sys.executable, "-I", "-S", LAUNCHER, str(os.getpid()), str(death.value), str(uid), *command],
                cwd=folder,
                # PGPORT and its like must not steer a server, and no server needs the user's keys.
                env={"LC_ALL": "C"}
                | {key: os.environ[key] for key in ("PATH", "LD_LIBRARY_PATH") if key in os.environ},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )
        except Exception as error:
            spawned.set_exception(error)
        else:
            spawned.set_result(process)
            process.wait()

    threading.Thread(target=keep, name=f"keeper of {Path(command[0]).name}", daemon=True).start()
    return spawned.result()
