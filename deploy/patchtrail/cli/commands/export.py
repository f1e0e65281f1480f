import argparse
from pathlib import Path

from patchtrail.cli.connection import open_gateway
from patchtrail.cli.json_output import print_json
from patchtrail_contracts.errors import BadInput


def run(arguments: argparse.Namespace) -> int:
    bundle = open_gateway().get(f"/runs/{arguments.run}/bundle", bytes)
    try:
        Path(arguments.file).write_bytes(bundle)
    except OSError as error:
        raise BadInput(f"Cannot write {arguments.file} ({error.strerror}); choose another place.") from None
    if arguments.json:
        print_json({"file": arguments.file, "bytes": len(bundle)})
    else:
        print(f"Wrote {arguments.file} ({len(bundle):,} bytes). It holds the repository's files; share it with care.")
    return 0
