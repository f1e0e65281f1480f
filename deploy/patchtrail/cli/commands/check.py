import argparse
from pathlib import Path

from patchtrail.cli.connection import open_gateway
from patchtrail.cli.start_run import chosen_settings, repo_fields, start_and_follow
from patchtrail_gateway.input_files import read_bytes
from patchtrail_workspace.checkout import Checkout

MAX_PATCH = 16 * 2**20


def run(arguments: argparse.Namespace) -> int:
    patch = read_bytes(arguments.patch, "patch", MAX_PATCH)
    body = {"patch": patch, "name": Path(arguments.patch).name, "against": arguments.against, "test": arguments.test}
    body["settings"] = chosen_settings(allow=arguments.allow)
    with Checkout(Path(arguments.repo)) as checkout:
        gateway = open_gateway()
        body |= repo_fields(gateway, checkout)
    return start_and_follow(gateway, "/checks", body, arguments)
