"""Find a suitable Postgres, NATS or bubblewrap on this machine, or else fetch one."""

import glob
import logging
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from patchtrail.home import programs_folder
from patchtrail.local.servers.fetch import fetch, unfinished_marker
from patchtrail_contracts.errors import BadInput

OLDEST_POSTGRES = 14
OLDEST_NATS = (2, 9)
# Where packages put programs that are often not on PATH.
USUAL_FOLDERS = (
    "/usr/lib/postgresql/*/bin",
    "/usr/pgsql-*/bin",
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",
    "/opt/homebrew/bin",
    "/usr/local/bin",
    "/usr/bin",
    "/usr/sbin",
)


def find_postgres(major: int | None = None, preferred: Path | None = None) -> Path | None:
    def suits(program: Path) -> bool:
        found = version(program)[:1]
        right_version = found == (major,) if major else found >= (OLDEST_POSTGRES,)
        return right_version and program.with_name("initdb").exists()

    return preferred if preferred and suits(preferred) else _find("postgres", suits)


def find_nats_server() -> Path | None:
    return _find("nats-server", lambda program: version(program) >= OLDEST_NATS)


def find_bubblewrap() -> Path | None:
    return _find("bwrap", lambda program: "--overlay" in _output_of(program, "--help"))


def postgres(major: int | None = None, preferred: Path | None = None) -> Path:
    """A `postgres` with `initdb` beside it, of the given major version if there is one."""
    return find_postgres(major, preferred) or fetch("postgres", major)


def nats_server() -> Path:
    return find_nats_server() or fetch("nats-server")


def bubblewrap() -> Path | None:
    """A `bwrap` with overlays, or None where there can be none and Docker has to serve."""
    if sys.platform != "linux":
        return None
    try:
        return find_bubblewrap() or fetch("bwrap")
    except BadInput as error:
        logging.getLogger(__name__).warning("%s", error)
        return None


def version(program: Path) -> tuple[int, ...]:
    """Empty for a program that does not run."""
    found = re.search(r"\d+(\.\d+)*", _output_of(program, "--version"))
    return tuple(map(int, found[0].split("."))) if found else ()


def _find(name: str, suits: Callable[[Path], bool]) -> Path | None:
    programs = dict.fromkeys(Path(folder, name).resolve() for folder in _folders())
    return next((program for program in programs if os.access(program, os.X_OK) and suits(program)), None)


def _folders() -> Iterable[str]:
    # A relative entry of PATH would let the current folder supply a server.
    yield from filter(os.path.isabs, os.get_exec_path())
    for pattern in (*USUAL_FOLDERS, f"{glob.escape(str(programs_folder()))}/*/bin"):
        for folder in sorted(glob.glob(pattern), reverse=True):
            if not unfinished_marker(Path(folder).parent).exists():
                yield folder


def _output_of(program: Path, option: str) -> str:
    try:
        answer = subprocess.run([program, option], stdin=subprocess.DEVNULL, capture_output=True, timeout=20)
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return answer.stdout.decode(errors="replace") if answer.returncode == 0 else ""
