"""Chooses the gateway that a command talks to, and passes this shell's credentials to the local stack."""

import os
from typing import Any

import msgspec

from patchtrail.cli.gateway_client import Gateway
from patchtrail.cli.named_variables import variable_fields_of_run
from patchtrail.local.client import Connection, connect
from patchtrail_contracts.base import Value
from patchtrail_contracts.providers import ModelKeys
from patchtrail_contracts.settings import ModelChoice
from patchtrail_contracts.variables import read_variables
from patchtrail_forge.account import account_in
from patchtrail_gateway.model_settings import keys_in, model_in


class RemoteGateway(Value):
    url: str = ""
    token: str = ""


def remote_gateway() -> RemoteGateway | None:
    """The gateway that PATCHTRAIL_URL and PATCHTRAIL_TOKEN name, if there is one."""
    return read_variables(RemoteGateway, os.environ) if os.environ.get("PATCHTRAIL_URL") else None


def open_gateway(*, local: bool = False) -> Gateway:
    if not local and (remote := remote_gateway()):
        return Gateway(remote.url, remote.token, local=False)
    return Gateway(*connect(), local=True)


def send_model_to_stack(connection: Connection) -> None:
    """Make this shell's model the one that the local stack's REST runs use."""
    if model := model_in(os.environ):
        body = {"model": model, "key": keys_in(os.environ, model)}
        Gateway(*connection, local=True).send("PUT", "/model", bytes, body)


def send_forge_to_stack(connection: Connection) -> None:
    """Make this shell's forge the one that the local stack's webhooks and REST runs use."""
    if (account := account_in(os.environ)).has_credentials or account.webhook_secret:
        Gateway(*connection, local=True).send("PUT", "/forge", bytes, {"forge": account})


def key_for(gateway: Gateway, run_id: str) -> ModelKeys | None:
    """This shell's model keys, but only for a local run, and only for the servers that both use."""
    model = next(gateway.events(run_id, 0))["event"]["model"] if gateway.local else None
    return keys_in(os.environ, msgspec.convert(model, ModelChoice)) if model else None


def secret_fields(gateway: Gateway, run_id: str, key: ModelKeys | None = None) -> dict[str, Any]:
    """What the local stack holds of a run only in memory, and so needs again after a restart."""
    if not gateway.local:
        return {}
    keys = {"key": key or key_for(gateway, run_id), "forge": account_in(os.environ)}
    return keys | variable_fields_of_run(gateway, run_id)
