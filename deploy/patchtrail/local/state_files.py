"""The files in the home through which commands and the stack's process talk to each other."""

import json
from pathlib import Path
from typing import Literal, NamedTuple

from patchtrail.home import write_private
from patchtrail.local.servers.locks import open_lock, try_lock


class State(NamedTuple):
    """`stack.json`. It outlives the process, so that the next one keeps the token and the port."""

    status: Literal["starting", "ready", "stopping", "stopped"] = "stopped"
    pid: int | None = None
    port: int | None = None
    token: str = ""
    fingerprint: str = ""
    #: What a waiting command should tell the user.
    notices: tuple[str, ...] = ()
    error: str | None = None


class StackFiles:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.state = home / "stack.json"
        self.log = home / "stack.log"
        self.postgres = home / "postgres"
        self.nats = home / "nats"
        #: Held by the process for as long as it lives.
        self.process_lock = home / "stack.lock"
        #: Held by whoever is deciding to start, use or end the stack. Its time is that of the last use.
        self.control_lock = home / "turn.lock"
        #: While it exists, the stack does not exit when idle.
        self.pin = home / "stack.pinned"

    def is_alive(self) -> bool:
        with open_lock(self.process_lock) as lock:
            return not try_lock(lock, shared=True)

    def read(self) -> State:
        try:
            fields = json.loads(self.state.read_bytes())
        except (FileNotFoundError, ValueError):
            return State()
        # Another version of Patchtrail may have written it.
        return State(**{name: fields[name] for name in State._fields if name in fields})

    def write(self, state: State) -> None:
        write_private(self.state, json.dumps(state._asdict(), indent=2) + "\n")
