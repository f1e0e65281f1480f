import argparse
import os
from typing import Any

from patchtrail.cli.connection import open_gateway, secret_fields
from patchtrail.cli.named_variables import variable_fields_of_run
from patchtrail.cli.out_folder import prepare_out
from patchtrail.cli.start_run import chosen_settings, credentials, start_and_follow
from patchtrail_gateway.limits import CAPPED


def run(arguments: argparse.Namespace) -> int:
    prepare_out(arguments)
    settings = chosen_settings(budget_usd=arguments.budget)
    body: dict[str, Any] = {"settings": {name: value for name, value in settings.items() if name in CAPPED}}
    gateway = open_gateway()
    if os.environ.get("PATCHTRAIL_MODEL", "").strip():
        body |= variable_fields_of_run(gateway, arguments.run) | credentials(for_a_forge=True)
    else:
        body |= secret_fields(gateway, arguments.run)
    return start_and_follow(gateway, f"/runs/{arguments.run}/retry", body, arguments)
