"""The running stack's side of the files in its home."""

import logging
import os
import time
from pathlib import Path
from typing import Any

from patchtrail.local.files import StackFiles
from patchtrail.local.servers.locks import open_lock, try_lock


class Registration:
    def __init__(self, home: Path, life_lock: int) -> None:
        self.files = StackFiles(home)
        self.state = self.files.read()
        # No child may keep the lock, or a dead stack would pass for a live one.
        self._life_lock = os.fdopen(life_lock, "rb", buffering=0)
        os.set_inheritable(life_lock, False)
        os.register_at_fork(after_in_child=self._life_lock.close)
        logging.getLogger("patchtrail.local.servers.fetch").addHandler(_Notices(self))
        self.publish(pid=os.getpid())

    def publish(self, **changes: Any) -> None:
        self.state = self.state._replace(**changes)
        if self.has_home():
            self.files.write(self.state)

    def has_home(self) -> bool:
        """False once the home is deleted, even if a new one has been made in its place."""
        try:
            return os.path.samestat(os.fstat(self._life_lock.fileno()), self.files.life_lock.stat())
        except OSError:
            return False

    def leave_if_unused(self, seconds: float) -> bool:
        """Decide under the commands' own lock, so that none is handed a stack that is about to exit."""
        with open_lock(self.files.turn_lock) as turn:
            if not try_lock(turn) or self.files.pin.exists():
                return False
            if time.time() - os.fstat(turn.fileno()).st_mtime < seconds:
                return False
            self.publish(status="stopping")
            return True


class _Notices(logging.Handler):
    """Passes log messages on to the commands that wait for the start."""

    def __init__(self, presence: Registration) -> None:
        super().__init__(logging.INFO)
        self._presence = presence

    def emit(self, record: logging.LogRecord) -> None:
        self._presence.publish(notices=(*self._presence.state.notices, record.getMessage()))
