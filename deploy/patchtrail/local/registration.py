"""Publishes the running stack's state to the files in its home, where commands read it."""

import logging
import os
import time
from pathlib import Path
from typing import Any

from patchtrail.local.servers.locks import open_lock, try_lock
from patchtrail.local.state_files import StackFiles


class Registration:
    def __init__(self, home: Path, process_lock: int) -> None:
        self.files = StackFiles(home)
        self.state = self.files.read()
        # No child may keep the lock, or a dead stack would pass for a live one.
        self._process_lock = os.fdopen(process_lock, "rb", buffering=0)
        os.set_inheritable(process_lock, False)
        os.register_at_fork(after_in_child=self._process_lock.close)
        logging.getLogger("patchtrail.local.servers.fetch").addHandler(_Notices(self))
        self.publish(pid=os.getpid())

    def publish(self, **changes: Any) -> None:
        self.state = self.state._replace(**changes)
        if self.has_home():
            self.files.write(self.state)

    def has_home(self) -> bool:
        """False once the home is deleted, even if a new one has been made in its place."""
        try:
            return os.path.samestat(os.fstat(self._process_lock.fileno()), self.files.process_lock.stat())
        except OSError:
            return False

    def stop_if_unused(self, seconds: float) -> bool:
        """Decide under the commands' own lock, so that none is handed a stack that is about to exit."""
        with open_lock(self.files.control_lock) as control_lock:
            if not try_lock(control_lock) or self.files.pin.exists():
                return False
            if time.time() - os.fstat(control_lock.fileno()).st_mtime < seconds:
                return False
            self.publish(status="stopping")
            return True


class _Notices(logging.Handler):
    """Passes log messages on to the commands that wait for the start."""

    def __init__(self, registration: Registration) -> None:
        super().__init__(logging.INFO)
        self._registration = registration

    def emit(self, record: logging.LogRecord) -> None:
        self._registration.publish(notices=(*self._registration.state.notices, record.getMessage()))
