"""Addresses that stay the same when a server starts again."""

import hashlib
import os
import random
import socket
import stat
from pathlib import Path

from patchtrail.home import private_folder
from patchtrail_contracts.errors import BadInput

LOOPBACK = "127.0.0.1"
# Below the range that systems give to outgoing connections, so that none takes the port of a stopped server.
PORTS = range(20000, 32000)
# A socket's whole path must fit in 104 bytes on macOS and 108 on Linux.
LONGEST_SOCKET_FOLDER = 72


def bind_loopback(preferred_port: int | None = None) -> socket.socket:
    """A listening socket, on the preferred port if that is free."""
    for port in filter(None, [preferred_port, *random.SystemRandom().sample(PORTS, 50)]):
        try:
            return socket.create_server((LOOPBACK, port))
        except OSError as error:
            failure = error
    raise BadInput(f"Cannot listen on {LOOPBACK} ({failure.strerror}); check that the loopback interface is up.")


def socket_folder(owner: Path) -> Path:
    """A private folder for unix sockets: inside `owner` if that path is short and needs no quoting, else in /tmp."""
    folder = owner / "sockets"
    plain = all(letter.isascii() and (letter.isalnum() or letter in "/._-") for letter in str(folder))
    if not plain or len(str(folder)) > LONGEST_SOCKET_FOLDER:
        folder = Path("/tmp", f"patchtrail-{os.geteuid()}-{hashlib.sha256(bytes(owner)).hexdigest()[:16]}")
    private_folder(folder)
    found = folder.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o077:
        raise BadInput(f"The socket folder {folder} is not private to you; remove it, or set another PATCHTRAIL_HOME.")
    return folder
