import argparse
import os
from typing import Any

from patchtrail.cli.connection import key_for, open_gateway
from patchtrail.cli.named_variables import variable_fields_of_run
from patchtrail.cli.out_folder import prepare_out
from patchtrail.cli.start_run import chosen_settings, credentials, start_and_follow
from patchtrail_forge.account import account_in
from patchtrail_gateway.limits import CAPPED


def run(arguments: argparse.Namespace) -> int:
    prepare_out(arguments)
    settings = chosen_settings(budget_usd=arguments.budget)
    body: dict[str, Any] = {"settings": {name: value for name, value in settings.items() if name in CAPPED}}
    gateway = open_gateway()
    body |= variable_fields_of_run(gateway, arguments.run)
    if os.environ.get("PATCHTRAIL_MODEL", "").strip():
        body |= credentials(for_a_forge=True)
    elif gateway.local:
        body |= {"key": key_for(gateway, arguments.run), "forge": account_in(os.environ)}
    return start_and_follow(gateway, f"/runs/{arguments.run}/retry", body, arguments)
