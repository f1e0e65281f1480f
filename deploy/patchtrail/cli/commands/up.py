"""`patchtrail up`: start the local stack, and keep it running until `down`."""

import argparse
import json

from patchtrail.cli.connection import hand_over_forge, hand_over_model
from patchtrail.local.client import connect


def run(arguments: argparse.Namespace) -> int:
    connection = connect(pinned=True)
    hand_over_model(connection)
    hand_over_forge(connection)
    print(json.dumps({"url": connection.url, "token": connection.token}, indent=None if arguments.json else 2))
    return 0
