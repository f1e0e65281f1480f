import argparse

from patchtrail.cli.connection import open_gateway
from patchtrail.cli.follow_run import Follower
from patchtrail.cli.run_report import print_report
from patchtrail_contracts.report import RunReport


def run(arguments: argparse.Namespace) -> int:
    gateway = open_gateway()
    accepted = gateway.send("POST", f"/runs/{arguments.run}/cancel", RunReport)
    print_report(Follower(gateway).follow(accepted.run_id, accepted.version), arguments)
    return 0
