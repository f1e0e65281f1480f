import argparse

from patchtrail.cli.connection import open_gateway
from patchtrail.cli.run_report import conclude
from patchtrail_contracts.report import RunReport


def run(arguments: argparse.Namespace) -> int:
    gateway = open_gateway()
    return conclude(gateway, gateway.send("POST", f"/runs/{arguments.run}/accept", RunReport), arguments)
