"""The variables of this shell that the user passes to a run's commands."""

import os
from collections.abc import Iterable
from typing import Any

from patchtrail.cli.gateway_client import Gateway
from patchtrail_contracts.errors import BadInput


def variable_fields(gateway: Gateway, flags: Iterable[str] | None) -> dict[str, Any]:
    """Those named by --env, or else by PATCHTRAIL_ENV."""
    names = " ".join(flags or [os.environ.get("PATCHTRAIL_ENV", "")]).replace(",", " ").split()
    if any("=" in name for name in names):
        raise BadInput("--env and PATCHTRAIL_ENV take names alone; export the variable, and give its name.")
    if unset := [name for name in names if name not in os.environ]:
        raise BadInput(f"{unset[0]} is not set, so it cannot be passed to the tests; export it.")
    if names and not gateway.local:
        raise BadInput("A shared gateway takes no variables; its operator names them in PATCHTRAIL_SANDBOX_VARIABLES.")
    return {"variables": {name: os.environ[name] for name in names}} if names else {}


def variable_fields_of_run(gateway: Gateway, run_id: str) -> dict[str, Any]:
    """Those that a run was started with, for a stack that has forgotten them."""
    named = next(gateway.events(run_id, 0))["event"]["environment"].get("variables") if gateway.local else None
    return {"variables": {name: os.environ[name] for name in named["names"] if name in os.environ}} if named else {}
