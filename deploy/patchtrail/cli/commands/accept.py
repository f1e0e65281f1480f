import argparse

from patchtrail.cli.common import conclude, open_gateway
from patchtrail_contracts.report import RunReport


def run(arguments: argparse.Namespace) -> int:
    gateway = open_gateway()
    return conclude(gateway, gateway.send("POST", f"/runs/{arguments.run}/accept", RunReport), arguments)
