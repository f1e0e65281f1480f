"""`patchtrail up`: start the local stack, and keep it running until `down`."""

import argparse
import json

from patchtrail.cli.connection import send_forge_to_stack, send_model_to_stack
from patchtrail.local.client import connect


def run(arguments: argparse.Namespace) -> int:
    connection = connect(pinned=True)
    send_model_to_stack(connection)
    send_forge_to_stack(connection)
    print(json.dumps({"url": connection.url, "token": connection.token}, indent=None if arguments.json else 2))
    return 0
