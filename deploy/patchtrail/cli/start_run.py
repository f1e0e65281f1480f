"""Builds the request that starts a run, sends it, and follows the run."""

import argparse
import os
import sys
from collections.abc import Callable
from typing import Any

from patchtrail.cli.connection import remote_gateway
from patchtrail.cli.follow_run import Follower
from patchtrail.cli.gateway_client import Gateway
from patchtrail.cli.named_variables import variable_fields
from patchtrail.cli.run_report import finish_command, page_link
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.report import RunReport
from patchtrail_forge.account import account_in
from patchtrail_gateway.model_settings import keys_in, model_in, no_model
from patchtrail_gateway.settings import misspelt_in, overrides_in
from patchtrail_workspace.checkout import Checkout

# A request may have 4 MiB.
_LARGEST_HISTORY = 2 * 2**20


def repo_fields(
    gateway: Gateway, checkout: Checkout, *, in_place: bool = False, commit: str | None = None
) -> dict[str, Any]:
    """The local stack reads the checkout itself; any other gateway is sent what it lacks of it."""
    repo = str(checkout.root)
    fields: dict[str, Any] = {"repo": repo, "search_path": os.environ.get("PATH")}
    if not gateway.local:
        snapshot = checkout.snapshot(in_place, commit)
        found = gateway.get(f"/snapshots/{snapshot.tree}", dict[str, Any], repo=repo)
        if not found["stored"]:
            pack, basis = checkout.pack(snapshot.tree, found["basis"])
            gateway.send("PUT", f"/snapshots/{snapshot.tree}", bytes, pack, query={"repo": repo, "basis": basis})
        history = checkout.history(snapshot.commit)
        sent = history if len(history) <= _LARGEST_HISTORY else None
        fields["uploaded"] = {"snapshot": snapshot, "author": checkout.author(), "history": sent}
    return fields


def chosen_settings(**flags: object) -> dict[str, Any]:
    """The settings from the environment, overridden by the flags that were given."""
    for wrong, right in misspelt_in(os.environ).items():
        print(f"{wrong} is not a setting, and is ignored; the nearest is {right}.", file=sys.stderr)
    return overrides_in(os.environ) | {name: value for name, value in flags.items() if value}


def command_flags(arguments: argparse.Namespace) -> dict[str, str]:
    """Those of --test, --setup and --build that were given. An empty one counts, since it turns its step off."""
    return {name: given for name in ("test", "setup", "build") if (given := getattr(arguments, name)) is not None}


def credentials(for_a_forge: bool) -> dict[str, Any]:
    """A remote gateway uses its operator's model and forge, and is never sent this user's key or token."""
    if remote_gateway():
        return {}
    model = model_in(os.environ)
    if model is None:
        raise BadInput(no_model(os.environ))
    forge = account_in(os.environ) if for_a_forge else None
    return {"model": model, "key": keys_in(os.environ, model), "forge": forge}


def start_and_follow(
    gateway: Gateway,
    path: str,
    body: dict[str, Any],
    arguments: argparse.Namespace,
    when_settled: Callable[[RunReport], None] | None = None,
) -> int:
    if "env" in arguments:
        body = body | variable_fields(gateway, arguments.env)
    follower = Follower(gateway, key=body.get("key"))
    with follower.cancelling_on_interrupt():
        run_id = gateway.send("POST", path, dict[str, str], body)["run_id"]
        print(f"Run {run_id}\n  {page_link(gateway, run_id, sys.stderr)}", file=sys.stderr, flush=True)
        report = follower.follow(run_id)
    if when_settled:
        when_settled(report)
    return finish_command(follower.gateway, report, arguments)
