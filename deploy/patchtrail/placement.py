"""Where one process finds the other parts, and what it offers them."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path

from patchtrail_contracts.stages import SERVICES
from patchtrail_gateway.limits import Limits
from patchtrail_ledger.rpc import Endpoint

LEDGER, SANDBOX, GATEWAY = "ledger-store", "sandbox-runner", "gateway"
PARTS = (LEDGER, SANDBOX, *SERVICES, GATEWAY)


@dataclass(frozen=True)
class Placement:
    #: Of the process, in logs and traces.
    name: str
    parts: tuple[str, ...]
    ledger: Endpoint
    sandbox: Endpoint
    cache: Path
    database_url: str = field(default="", repr=False)
    nats_url: str = field(default="", repr=False)
    nats_tls: ssl.SSLContext | None = None
    #: The gateway's.
    token: str = field(default="", repr=False)
    allowed: tuple[str, ...] = ()
    limits: Limits = field(default_factory=Limits)
    bwrap: Path | None = None
    #: How many requests each service works on at once, if not its default.
    slots: int | None = None
    drain_s: float = 0
    #: The local stack: every part is here, and its one user owns the host.
    local: bool = False

    @property
    def services(self) -> list[str]:
        return [part for part in self.parts if part in SERVICES]
