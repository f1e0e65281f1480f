"""`patchtrail down`: stop the local stack. Its data stays, and unfinished runs go on at the next start."""

import argparse
import json

from patchtrail.local.client import stop


def run(arguments: argparse.Namespace) -> int:
    stopped = stop()
    if arguments.json:
        print(json.dumps({"stopped": stopped}))
    else:
        print("The local stack has stopped." if stopped else "The local stack was not running.")
    return 0
