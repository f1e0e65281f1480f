import argparse

from patchtrail.cli.connection import open_gateway
from patchtrail.cli.run_report import finish_command
from patchtrail_contracts.report import RunReport


def run(arguments: argparse.Namespace) -> int:
    gateway = open_gateway()
    return finish_command(gateway, gateway.send("POST", f"/runs/{arguments.run}/accept", RunReport), arguments)
