"""Chooses the gateway that a command talks to, and passes this shell's credentials to the local stack."""

import os

from patchtrail.cli.gateway_client import Gateway
from patchtrail.local.client import Connection, connect
from patchtrail_contracts.base import Value
from patchtrail_contracts.variables import read_variables
from patchtrail_forge.account import account_in
from patchtrail_gateway.settings import base_url_in, key_in, model_in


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
        Gateway(*connection, local=True).send("PUT", "/model", bytes, {"model": model, "key": key_in(os.environ)})


def send_forge_to_stack(connection: Connection) -> None:
    """Make this shell's forge the one that the local stack's webhooks and REST runs use."""
    if (account := account_in(os.environ)).token or account.webhook_secret:
        Gateway(*connection, local=True).send("PUT", "/forge", bytes, {"forge": account})


def key_for(gateway: Gateway, run_id: str) -> str | None:
    """This shell's model key, but only for a local run that uses this shell's model server."""
    if not (gateway.local and (key := key_in(os.environ))):
        return None
    model = next(gateway.events(run_id, 0))["event"]["model"]
    return key if model and model["base_url"] == base_url_in(os.environ) else None
