"""The clients that the gateway uses, and the checks of what its operator allows."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from patchtrail_contracts.errors import BadInput, NotFound
from patchtrail_contracts.providers import Credential, ModelKeys
from patchtrail_contracts.report import RunReport, RunsQuery
from patchtrail_contracts.run import Run
from patchtrail_contracts.sandbox import NamedVariables
from patchtrail_contracts.settings import ModelChoice
from patchtrail_forge.port import Forges
from patchtrail_gateway.limits import Limits
from patchtrail_ledger.client import Ledger
from patchtrail_sandbox.client import Sandbox
from patchtrail_workspace.trees import Trees

PRODUCER = "gateway"
RUN_ID_LENGTH = 12


class Forbidden(BadInput):
    """The operator does not allow this."""


@dataclass(frozen=True)
class LocalCredentials:
    """Stores a caller's model keys. Only the local stack can, because its workers share the gateway's process."""

    set_run_key: Callable[[str, str, Credential], None]
    set_server_key: Callable[[str, Credential], None]
    inherit_key: Callable[[str, str, str], None]
    add_variables: Callable[[dict[str, str], NamedVariables | None], NamedVariables]


def by_server(model: ModelChoice | None, keys: ModelKeys | None) -> dict[str, Credential]:
    """The keys that are for one of the model's servers."""
    if not (model and keys):
        return {}
    given = {model.base_url: Credential(keys)} if isinstance(keys, str) else keys
    return {url: given[url] for name in model.names if (url := model.endpoint(name).server.url) in given}


@dataclass
class GatewayContext:
    ledger: Ledger
    trees: Trees
    cache: Path
    token: str
    #: The model of runs that name none.
    model: ModelChoice | None
    #: None where the gateway has no sandbox-runner of its own to ask.
    sandbox: Sandbox | None = None
    local: LocalCredentials | None = None
    #: On a shared gateway, the folders and URL prefixes under which it may read repositories.
    allowed: tuple[str, ...] = ()
    forges: Forges | None = None
    limits: Limits = field(default_factory=Limits)
    #: The keys and tokens that this process holds.
    held_secrets: Callable[[], set[str]] = set
    #: Loads the provider's library for a run that is about to start.
    preload_model: Callable[[ModelChoice], None] = lambda _: None

    def may_read(self, path: Path) -> bool:
        folders = [Path(place).resolve() for place in self.allowed if place.startswith("/")]
        return bool(self.local) or any(Path(os.path.realpath(path)).is_relative_to(folder) for folder in folders)

    def require_local(self, what: str) -> LocalCredentials:
        if not self.local:
            raise Forbidden(f"Only the operator of a shared gateway may {what}; leave it out.")
        return self.local

    def model_for_child(self, parent: Run, chosen: ModelChoice | None) -> ModelChoice | None:
        """On a shared gateway it is always the operator's present one."""
        if chosen:
            self.require_local("choose the model")
        return chosen or (parent.started.model if self.local else self.model)

    def set_run_keys(self, run_id: str, model: ModelChoice | None, keys: ModelKeys | None) -> None:
        if keys:
            local = self.require_local("supply a model key")
            for url, credential in by_server(model, keys).items():
                local.set_run_key(run_id, url, credential)

    async def run(self, name: str) -> Run:
        """A run by its id, or by a start of it that only one run has."""
        if not (name.isascii() and name.isalnum()):
            raise NotFound("That is not a run id; `patchtrail runs` lists them.")
        if len(name) < RUN_ID_LENGTH:
            matches = await self.ledger.query("runs", RunsQuery(prefix=name, limit=2), list[RunReport])
            if len(matches) > 1:
                raise NotFound(f"More than one run starts with {name}; give more of its id.")
            name = matches[0].run_id if matches else name
        return await self.ledger.run(name)
