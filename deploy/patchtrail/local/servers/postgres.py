"""A private Postgres, reached only through a unix socket in a folder that no other user can enter."""

import os
import shutil
import signal
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from patchtrail.home import write_private
from patchtrail.local.servers import programs
from patchtrail.local.servers.addresses import socket_folder
from patchtrail.local.servers.server import Server
from patchtrail_contracts.errors import BadInput

NOBODY = 65534
USER = "patchtrail"
PORT = 5432
SETTINGS = {
    "listen_addresses": "",
    "port": PORT,
    "fsync": "on",
    "synchronous_commit": "on",
    "max_wal_size": "256MB",
    "min_wal_size": "32MB",
    "jit": "off",
    "log_checkpoints": "off",
    # A failed statement may hold users' text.
    "log_min_error_statement": "panic",
}


class Postgres(Server):
    """`url` is a psycopg conninfo. As root the server runs as `nobody`, because Postgres refuses root."""

    name = "Postgres"
    stop_signal = signal.SIGINT
    abort_signal = signal.SIGQUIT

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._uid = os.geteuid() or NOBODY
        self._data = self.folder / "data"
        self._sockets: Path | None = None

    def stop(self) -> None:
        super().stop()
        if self._sockets is not None:
            with suppress(OSError):
                self._sockets.rmdir()
            self._sockets = None

    def _prepare(self) -> Sequence[str | Path]:
        program = programs.postgres(*wanted_program(self.folder))
        write_private(self.folder / "program", str(program))
        if not self._data.exists():
            self._create_cluster(program.with_name("initdb"))
        self._sockets = socket_folder(self.folder)
        # No earlier server is alive, but Postgres would believe these files if their pid had been reused.
        (self._data / "postmaster.pid").unlink(missing_ok=True)
        (self._sockets / f".s.PGSQL.{PORT}.lock").unlink(missing_ok=True)
        self.url = f"host={self._sockets} port={PORT} user={USER} dbname=postgres"
        settings = (f"--{name}={value}" for name, value in SETTINGS.items())
        return [program, "-D", self._data, "-k", self._sockets, *settings]

    def _create_cluster(self, initdb: Path) -> None:
        """Build it aside, so that an interrupted first start leaves nothing half made."""
        draft = self.folder / "data.new"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        if self._uid != os.geteuid():
            try:
                os.chown(draft, self._uid, self._uid)
            except OSError as error:
                raise BadInput(
                    f"Postgres refuses root, and {draft} cannot be given to `nobody` ({error.strerror}); "
                    "run as an ordinary user."
                ) from error
        options = ["--username", USER, "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-instructions"]
        if self._spawn([initdb, "-D", draft.name, *options]).wait() != 0:
            raise self._failure()
        draft.rename(self._data)

    def _is_ready(self) -> bool:
        # The last line of this file is the status that pg_ctl waits for.
        with suppress(FileNotFoundError):
            return (self._data / "postmaster.pid").read_bytes().split()[-1:] == [b"ready"]
        return False


def wanted_program(folder: Path) -> tuple[int | None, Path | None]:
    """The major version that made the data in this folder, and the program that last opened it."""
    version, last = folder / "data" / "PG_VERSION", folder / "program"
    return (
        int(version.read_text()) if version.exists() else None,
        Path(last.read_text("utf-8")) if last.exists() else None,
    )
