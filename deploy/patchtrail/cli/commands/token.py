import argparse
import sys
from urllib.parse import quote

from patchtrail.cli.connection import open_gateway, remote_gateway
from patchtrail.cli.json_output import print_json
from patchtrail.cli.terminal import plain
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.report import NamedToken


def run(arguments: argparse.Namespace) -> int:
    if (arguments.action == "list") == bool(arguments.name) or (arguments.read_only and arguments.action != "add"):
        raise BadInput("Use `patchtrail token`, `token add NAME [--read-only]` or `token revoke NAME`.")
    if not remote_gateway():
        raise BadInput("Named tokens are for a shared gateway; set PATCHTRAIL_URL, and PATCHTRAIL_TOKEN to its own.")
    gateway = open_gateway()
    if arguments.action == "add":
        body = {"name": arguments.name, "read_only": arguments.read_only}
        issued = gateway.send("POST", "/tokens", dict[str, str], body)
        print(f"This is {arguments.name}'s PATCHTRAIL_TOKEN. It cannot be shown again.", file=sys.stderr)
        print_json(issued) if arguments.json else print(issued["token"])
        return 0
    if arguments.action == "revoke":
        gateway.send("DELETE", f"/tokens/{quote(arguments.name, safe='')}", bytes)
    tokens = gateway.get("/tokens", list[NamedToken])
    rows = [f"{it.issued_at:%Y-%m-%d}  {'read-only' if it.read_only else 'full':<9}  {it.name}" for it in tokens]
    print_json(tokens) if arguments.json else print(plain("\n".join(rows)) or "There are no named tokens.")
    return 0
