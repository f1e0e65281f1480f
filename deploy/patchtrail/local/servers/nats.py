"""A private NATS with JetStream, on loopback, behind a generated token."""

import json
import secrets
import signal
import socket
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from patchtrail.home import write_private
from patchtrail.local.servers import programs
from patchtrail.local.servers.addresses import LOOPBACK, bind_loopback
from patchtrail.local.servers.server import Server

SERVER_NAME = "patchtrail"


class Nats(Server):
    """`url` carries the token. Streams are kept in the folder's `data`, which may be wiped."""

    name = "NATS"
    stop_signal = signal.SIGINT
    abort_signal = signal.SIGKILL

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._config: dict[str, Any] = {}

    def _prepare(self) -> Sequence[str | Path]:
        program = programs.nats_server()
        file = self.folder / "nats.conf"
        self._config = self._config or _configure(file)
        write_private(file, json.dumps(self._config, indent=2) + "\n")
        self.url = f"nats://{self._config['authorization']['token']}@{LOOPBACK}:{self._config['port']}"
        return [program, "--config", file.name]

    def _is_ready(self) -> bool:
        # NATS greets clients only once JetStream has recovered its streams.
        try:
            with socket.create_connection((LOOPBACK, self._config["port"]), timeout=1) as connection:
                return f'"server_name":"{SERVER_NAME}"'.encode() in connection.recv(4096)
        except OSError:
            return False


def _configure(file: Path) -> dict[str, Any]:
    """Keep the token of an earlier start, and its port unless something else has taken it."""
    try:
        earlier = json.loads(file.read_bytes())
    except (FileNotFoundError, ValueError):
        earlier = {}
    with bind_loopback(earlier.get("port")) as probe:
        port = probe.getsockname()[1]
    return {
        "server_name": SERVER_NAME,
        "host": LOOPBACK,
        "port": port,
        "authorization": earlier.get("authorization") or {"token": f"t{secrets.token_hex(24)}"},
        "jetstream": {"store_dir": "data"},
    }
