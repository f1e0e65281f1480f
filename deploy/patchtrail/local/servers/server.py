"""The life cycle that Postgres and NATS share."""

import os
import signal
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import BinaryIO, ClassVar, Self

from patchtrail.home import cap_log, open_private, private_folder
from patchtrail.local.servers.child import spawn
from patchtrail.local.servers.locks import open_lock, try_lock, wait_until
from patchtrail_contracts.errors import BadInput

START_SECONDS = 120
STOP_SECONDS = 10


class Server(ABC):
    """One server, with everything that it stores in one folder. `start` and `stop` block."""

    name: ClassVar[str]
    stop_signal: ClassVar[signal.Signals]
    abort_signal: ClassVar[signal.Signals]

    url: str
    """Known once the server has started, and the same after a restart."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.log = self.folder / "server.log"
        self._uid = os.geteuid()
        self._process: subprocess.Popen[bytes] | None = None
        self._held = ExitStack()

    @abstractmethod
    def _prepare(self) -> Sequence[str | Path]:
        """Set up the folder and `url`, and give the server's command."""

    @abstractmethod
    def _is_ready(self) -> bool: ...

    @property
    def pid(self) -> int:
        if self._process is None:
            raise RuntimeError(f"{self.name} has not been started")
        return self._process.pid

    @property
    def alive(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        """Start the server, in place of any earlier one, and wait until it takes connections."""
        self.stop()
        try:
            self._claim_folder()
            self._spawn(self._prepare())
            if not wait_until(lambda: not self.alive or self._is_ready(), START_SECONDS) or not self.alive:
                raise self._failure()
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        if self._process is not None:
            self._process.send_signal(self.stop_signal)
            if not wait_until(lambda: not self.alive, STOP_SECONDS):
                self._process.kill()
                self._process.wait()
        self._held.close()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _claim_folder(self) -> None:
        """This process and the server hold separate locks, which tells an orphaned server from one that is in use."""
        private_folder(self.folder)
        owner = self._held.enter_context(open_lock(self.folder / "owner.lock"))
        if not wait_until(lambda: try_lock(owner), 1):
            raise BadInput(f"Another process runs {self.name} in {self.folder}; stop it with `patchtrail down`.")
        self._lock = self._held.enter_context(open_lock(self.folder / "server.lock"))
        if not wait_until(lambda: try_lock(self._lock), 1):
            self._end_orphan(self._lock)
        cap_log(self.log)

    def _end_orphan(self, lock: BinaryIO) -> None:
        for ending in (self.abort_signal, signal.SIGKILL):
            with suppress(ProcessLookupError, ValueError):
                os.kill(int(os.pread(lock.fileno(), 20, 0)), ending)
            if wait_until(lambda: try_lock(lock), STOP_SECONDS / 2):
                return
        raise BadInput(f"Processes of an earlier {self.name} still use {self.folder}; end them and try again.")

    def _spawn(self, command: Sequence[str | Path]) -> subprocess.Popen[bytes]:
        with open(self.log, "ab", opener=open_private) as log:
            self._log_start = log.tell()
            self._process = spawn(
                command, folder=self.folder, output=log, lock=self._lock, uid=self._uid, death=self.abort_signal
            )
        self._lock.truncate(0)
        self._lock.write(b"%d" % self.pid)
        return self._process

    def _failure(self) -> BadInput:
        lines = self.log.read_bytes()[self._log_start :].decode(errors="replace").strip().splitlines()
        errors = [line for line in lines if any(word in line for word in ("FATAL", "PANIC", "[FTL]", "error:"))]
        cause = (errors or lines or ["it gave no reason"])[-1]
        return BadInput(f"{self.name} did not start ({cause.strip()}); see {self.log}.")
