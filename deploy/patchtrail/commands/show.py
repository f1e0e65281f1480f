import argparse

from patchtrail.commands.common import conclude, open_gateway
from patchtrail_contracts.report import RunReport


def run(arguments: argparse.Namespace) -> int:
    gateway = open_gateway()
    conclude(gateway, gateway.get(f"/runs/{arguments.run}", RunReport), arguments)
    return 0
