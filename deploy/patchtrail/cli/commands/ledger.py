import argparse

from patchtrail.cli.connection import open_gateway
from patchtrail.cli.json_output import print_json
from patchtrail_contracts.errors import BadInput
from patchtrail_contracts.report import Pruned


def run(arguments: argparse.Namespace) -> int:
    if (arguments.action == "prune") == (arguments.days is None):
        raise BadInput("Use `patchtrail ledger rebuild` or `patchtrail ledger prune --days N`.")
    if arguments.action == "rebuild":
        open_gateway().send("POST", "/ledger/rebuild", bytes)
        print_json({"rebuilt": True}) if arguments.json else print("Every view was built again from the log.")
        return 0
    pruned = open_gateway().send("POST", "/ledger/prune", Pruned, {"days": arguments.days})
    print_json(pruned) if arguments.json else print(f"Dropped {pruned.artifacts} artifacts ({pruned.size:,} bytes).")
    return 0
