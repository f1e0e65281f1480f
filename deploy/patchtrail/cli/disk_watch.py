"""A ledger on a full disk cannot record even a failure, so the command that follows a local run explains the stall."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from patchtrail.home import home_folder

CHECK_S = 2
FULL_BYTES = 2**20


@contextmanager
def warning_of_a_full_disk() -> Iterator[None]:
    home, done = home_folder(), threading.Event()

    def watch() -> None:
        with suppress(OSError):
            while not done.wait(CHECK_S):
                disk = os.statvfs(home)
                if disk.f_blocks and disk.f_bavail * disk.f_frsize < FULL_BYTES:
                    print(f"The disk that holds {home} is full. Free some space, and the run goes on.", file=sys.stderr)
                    return

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        done.set()
