import argparse

from patchtrail.cli.connection import key_for, open_gateway
from patchtrail.cli.out_folder import prepare_out
from patchtrail.cli.start_run import start_and_follow


def run(arguments: argparse.Namespace) -> int:
    prepare_out(arguments)
    gateway = open_gateway()
    key = key_for(gateway, arguments.run)
    objection = {"artifact": arguments.artifact, "reason": arguments.reason, "key": key}
    return start_and_follow(gateway, f"/runs/{arguments.run}/send-back", objection, arguments)
