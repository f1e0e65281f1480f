import argparse
import os

from patchtrail.commands.common import open_gateway, prepare_out
from patchtrail.commands.starting import start_and_follow
from patchtrail_gateway.settings import key_in


def run(arguments: argparse.Namespace) -> int:
    prepare_out(arguments)
    gateway = open_gateway()
    key = key_in(os.environ) if gateway.local else None
    objection = {"artifact": arguments.artifact, "reason": arguments.reason, "key": key}
    return start_and_follow(gateway, f"/runs/{arguments.run}/send-back", objection, arguments)
